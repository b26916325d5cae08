"""An engine: a device with its queue, memory pool and kernel cache."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyopencl as cl
from cachetools import LRUCache

from ..core.errors import InvalidArgument, InvalidIndex
from .compiler import Compiler
from .devices import choose_device, default_device, read_abilities
from .guard import ForkedLock, claim_driver, driver_call
from .memory import Pool, Storage
from .transfers import DirectTransfers, PinnedTransfers


class Engine:
    """A device with its in-order queue, memory pool and kernel cache. Thread-safe.

    `device` is a pyopencl device, an index into `devices()` or part of a name. `queue` adopts the caller's pyopencl
    queue. `portable=True` allows standard OpenCL C only. `with engine:` makes it this thread's default.
    """

    def __init__(
        self,
        device: cl.Device | int | str | None = None,
        *,
        queue: cl.CommandQueue | None = None,
        portable: bool = False,
    ) -> None:
        claim_driver()
        if queue is None:
            chosen = default_device() if device is None else choose_device(device)
            with driver_call(f"open {chosen.name}"):
                context = cl.Context([chosen])  # Intel's runtime forgets a context that only its queue holds
                queue = cl.CommandQueue(context)
        elif not isinstance(queue, cl.CommandQueue):
            raise InvalidArgument(f"queue is {queue!r}; it must be a pyopencl.CommandQueue")
        elif queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise InvalidArgument("queue runs out of order; an engine needs an in-order queue")
        elif device is not None and choose_device(device) != queue.device:
            raise InvalidArgument(f"device is {device!r}, but queue belongs to {queue.device.name}")
        self.queue, self.context, self.device = queue, queue.context, queue.device
        self.abilities = read_abilities(self.device, portable)
        self.compiler = Compiler(self.context, self.device)
        self.pool = Pool(queue, self.abilities.max_allocation)
        self.lock: Any = threading.RLock()  # held for every use of the pool, a kernel or what follows
        self.executables: dict[str, Any] = {}  # by their problems' keys, oldest first
        self.shared_in_use: deque[tuple[cl.Event, Sequence[Storage]]] = deque()
        self._bad_index: Storage | None = None
        _engines.add(self)

    def pretending(self, **abilities: Any) -> "Engine":
        """Another engine on this queue that plans as if the device had these `Abilities`, to test other code paths."""
        other = Engine(queue=self.queue)
        other.abilities = replace(self.abilities, **abilities)
        other.pool = Pool(self.queue, other.abilities.max_allocation)
        return other

    def allocate(self, nbytes: int) -> Storage:
        with self.lock:
            return self.pool.allocate(nbytes)

    def upload(self, data: np.ndarray) -> Storage:
        with self.lock, driver_call("copy to the device"):
            return self._transfers.upload(data)

    def download(self, storage: Storage, start: int, nbytes: int) -> np.ndarray:
        with self.lock, driver_call("copy from the device"):
            data = self._transfers.download(storage, start, nbytes)
            self._report_bad_index()
            return data

    def finish(self) -> None:
        """Wait for all queued work."""
        claim_driver()
        with driver_call("finish the queue"):
            self.queue.finish()
        with self.lock:
            self.forget_finished()
            self._report_bad_index()

    def bad_index_flag(self) -> Storage:
        """What a kernel sets when it meets an index out of range. From now on, each wait looks at it."""
        with self.lock:
            self._bad_index = self._bad_index or self.upload(np.zeros(4, np.uint8))
            return self._bad_index

    def _report_bad_index(self) -> None:
        if not self._bad_index:
            return
        with driver_call("look for an index out of range"):
            if self._transfers.download(self._bad_index, 0, 4).any():
                cl.enqueue_copy(self.queue, self._bad_index.buffer, np.zeros(4, np.uint8))
                raise InvalidIndex("a gather since the last wait met an index outside its axis")

    def forget_finished(self) -> None:
        """Let go of the shared storages that the queue is done with. It needs the lock."""
        in_use = self.shared_in_use
        while in_use and in_use[0][0].command_execution_status <= cl.command_execution_status.COMPLETE:
            in_use.popleft()

    def release_memory(self) -> None:
        """Give the pool's idle buffers back to the driver."""
        with self.lock:
            self.forget_finished()
            self.pool.release_idle()

    @cached_property
    def _transfers(self) -> DirectTransfers:
        return (DirectTransfers if self.device.host_unified_memory else PinnedTransfers)(self.queue, self.pool)

    def __enter__(self) -> Self:
        _thread.entered.append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _thread.entered.pop()

    def __repr__(self) -> str:
        return f"Engine({self.device.name!r})"


class _ThreadState(threading.local):
    def __init__(self) -> None:
        self.entered: list[Engine] = []


_thread = _ThreadState()
_engines: weakref.WeakSet[Engine] = weakref.WeakSet()
_adopted: LRUCache[cl.Context, Engine] = LRUCache(8)
_default: Engine | None = None
_defaults_lock: Any = threading.Lock()


def default_engine() -> Engine:
    """This thread's `with` engine; else one on the best device, or on the one that the environment names."""
    global _default
    if _thread.entered:
        return _thread.entered[-1]
    with _defaults_lock:
        if _default is None:
            _default = Engine()
        return _default


def engine_for_context(context: cl.Context, queue: cl.CommandQueue | None) -> Engine:
    """The engine for a caller's array: the default one if it shares the context, else one on the array's queue."""
    with _defaults_lock:
        for engine in (*reversed(_thread.entered), _default):
            if engine and engine.context == context:
                return engine
        if context not in _adopted:
            _adopted[context] = Engine(queue=queue or cl.CommandQueue(context))
        return _adopted[context]


def _disable_in_child() -> None:
    global _defaults_lock
    _defaults_lock = threading.Lock()
    for engine in _engines:
        engine.lock = ForkedLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disable_in_child)
