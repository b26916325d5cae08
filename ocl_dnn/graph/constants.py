"""The snapshots of what a compiled function captures, shared by all its recordings."""

import hashlib
import uuid
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyopencl as cl

from ..primitives.choice import PlanMemory
from ..runtime.engine import Engine
from ..runtime.guard import driver_call
from ..runtime.memory import Frozen, Storage
from .model import Constant


@dataclass
class _HostCapture:
    owner: "weakref.ref[np.ndarray]"
    window: SimpleNamespace  # looks at the array's memory without keeping it alive
    digest: bytes | None  # None if the array cannot change
    constant: Constant


class Constants:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._host: dict[tuple[Any, ...], _HostCapture] = {}
        self._by_content: weakref.WeakValueDictionary[bytes, Constant] = weakref.WeakValueDictionary()
        self._device: dict[int, tuple[Storage, Constant]] = {}
        # By memory: the captured tensors that any recording writes. They are no constants in the others either.
        self.live: dict[int, Storage] = {}
        # By key: the uploads that are in use, and what kernels have made of constants alone, such as packed weights.
        self.on_device: weakref.WeakValueDictionary[bytes, Storage] = weakref.WeakValueDictionary()
        self.plans = PlanMemory()

    def begin_recording(self) -> None:
        """Overlook what the caller did to captured arrays since their snapshot. What fn does to them will show."""
        for key, capture in list(self._host.items()):
            owner = capture.owner()
            if owner is None:
                del self._host[key]
            elif capture.digest:
                capture.digest = _digest(np.asarray(capture.window))

    def keep_live(self, storages: Iterable[Storage]) -> bool:
        """Note captured storages as written. True if that outdates a snapshot."""
        new = {memory: storage for storage in storages if (memory := storage.origin()[0]) not in self.live}
        self.live |= new
        return any(original.origin()[0] in new for original, _ in self._device.values())

    def of_array(self, data: Callable[[], np.ndarray], source: np.ndarray, dtype: np.dtype) -> Constant:
        """The snapshot of `source`, whose values as `dtype` are the bytes that `data` gives.

        It stays on the host, so that the device need not keep weights beside their packed form.
        """
        key = (source.ctypes.data, source.shape, source.strides, source.dtype, dtype)
        owner = source.base if isinstance(source.base, np.ndarray) else source
        is_immutable = isinstance(owner.base, bytes) and not owner.flags.writeable  # as weights read from a file are
        digest, capture = None if is_immutable else _digest(source), self._host.get(key)
        if capture and capture.owner() is not None and capture.digest == digest:
            return capture.constant
        contents = data()
        is_view = np.may_share_memory(contents, source)
        content = digest if digest and is_view and source.flags.c_contiguous else _digest(contents)
        constant = self._by_content.get(content)
        if constant is None:
            contents = contents.copy() if is_view and not is_immutable else contents
            constant = self._by_content[content] = Constant(contents.size, content, contents)
        window = SimpleNamespace(__array_interface__=source.__array_interface__)
        self._host[key] = _HostCapture(weakref.ref(owner), window, digest, constant)
        return constant

    def of_storage(self, storage: Storage) -> Storage:
        """The copy of a captured buffer, made when it was first seen."""
        if isinstance(storage, Frozen):
            return storage
        engine, buffer = self._engine, storage.buffer
        if buffer.int_ptr not in self._device:
            with engine.lock, driver_call("copy a captured tensor"):
                copy = engine.pool.allocate(buffer.size)
                cl.enqueue_copy(engine.queue, copy.buffer, buffer, wait_for=storage.events).wait()
            # Holding the original keeps its handle from coming to mean another.
            self._device[buffer.int_ptr] = storage, Constant(buffer.size, uuid.uuid4().bytes, copy)
        return self._device[buffer.int_ptr][1]

    def load(self, snapshot: Storage) -> Storage:
        """Device memory with a snapshot's contents."""
        if not isinstance(snapshot, Constant):
            return snapshot
        if isinstance(snapshot.contents, Storage):
            return snapshot.contents
        storage = self.on_device.get(snapshot.key)
        if storage is None:
            storage = self.on_device[snapshot.key] = self._engine.upload(snapshot.contents)
        return storage


def _digest(array: np.ndarray) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data).digest()
