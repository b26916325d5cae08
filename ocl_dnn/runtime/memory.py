"""Device memory: pooled buffers, and the views that kernels take."""

from collections.abc import Callable
from functools import partial

import pyopencl as cl
from pyopencl.tools import ImmediateAllocator, MemoryPool, PooledBuffer

from ..core.desc import TensorDesc
from ..core.errors import OutOfMemory
from .guard import translated

_MAX_DISOWNED = 64
_SMALL_BYTES = 64 << 10  # so little adds nothing to the idle memory, and counting that takes time


class Storage:
    """A buffer. `events` is None until pyopencl arrays share it; from then on it is their list of events."""

    __slots__ = ("__weakref__", "buffer", "events")

    def __init__(self, buffer: cl.MemoryObjectHolder, events: list[cl.Event] | None = None) -> None:
        self.buffer, self.events = buffer, events

    def origin(self) -> tuple[int, int]:
        """Which memory this is, and the byte at which it starts there: a caller's buffer may be a sub-buffer."""
        if self.events is not None and (parent := self.buffer.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)):
            return parent.int_ptr, self.buffer.get_info(cl.mem_info.OFFSET)
        return self.buffer.int_ptr, 0


class Frozen(Storage):
    """A buffer whose contents never change, so that what a kernel makes of it alone can be kept in `derived`."""

    __slots__ = ("derived",)

    def __init__(self, buffer: cl.MemoryObjectHolder) -> None:
        super().__init__(buffer)
        self.derived: dict[object, View] = {}


class View:
    """A described tensor that starts `offset` elements into a storage."""

    __slots__ = ("desc", "offset", "storage")

    def __init__(self, desc: TensorDesc, storage: Storage, offset: int = 0) -> None:
        self.desc, self.storage, self.offset = desc, storage, offset

    def byte_range(self) -> tuple[int, int, int]:
        """The memory, and the first and one past the last byte of it that the view reaches."""
        memory, start = self.storage.origin()
        low, high = (start + (self.offset + edge) * self.desc.dtype.itemsize for edge in self.desc.span)
        return memory, low, high


class Pool:
    """Reuses freed buffers at once, which is safe because every use is on one in-order queue."""

    def __init__(self, queue: cl.CommandQueue, max_allocation: int) -> None:
        self.queue = queue
        self._allocator, self._max_allocation = ImmediateAllocator(queue), max_allocation
        self._pool = MemoryPool(self._allocator)
        self._max_pooled = max_allocation * 8 // 9  # the pool rounds sizes up, which larger ones have no room for
        self._max_idle = queue.device.global_mem_size // 4
        self._disowned: list[PooledBuffer] = []

    def allocate(self, nbytes: int) -> Storage:
        pool = self._pool
        try:
            if nbytes > self._max_pooled:
                return self._allocate_exactly(nbytes)
            buffer = pool.allocate((nbytes + 15) & -16 or 16)  # whole words, as NVIDIA kernels read a tail
        except cl.Error as error:
            if not self._disowned:
                raise translated(error, f"allocate {nbytes} bytes") from error
            self.release_idle()
            return self.allocate(nbytes)
        if nbytes > _SMALL_BYTES and pool.managed_bytes - pool.active_bytes > self._max_idle:
            pool.free_held()
        return Storage(buffer)

    def quick_allocator(self, nbytes: int) -> Callable[[], PooledBuffer] | None:
        """For a small size: a function that allocates without running any Python, and raises pyopencl's errors."""
        return partial(self._pool.allocate, nbytes - nbytes % 16 + 16) if nbytes <= _SMALL_BYTES else None

    def disown(self, storage: Storage) -> None:
        """Never reuse a buffer that other queues may get to see: only the driver knows when they are done with it."""
        if isinstance(pooled := storage.buffer, PooledBuffer):
            storage.buffer = cl.Buffer.from_int_ptr(pooled.int_ptr)
            # The pool lets go of a buffer only along with all idle ones, so these wait for company.
            self._disowned.append(pooled)
            waiting = sum(buffer.size for buffer in self._disowned)
            if len(self._disowned) >= _MAX_DISOWNED or waiting > self._max_idle // 4:
                self.release_idle()

    def release_idle(self) -> None:
        while self._disowned:
            self._disowned.pop().release()
        self._pool.free_held()

    def check_size(self, nbytes: int) -> None:
        if nbytes > self._max_allocation:
            raise OutOfMemory(f"{nbytes} bytes exceed the device's largest allocation of {self._max_allocation}")

    def _allocate_exactly(self, nbytes: int) -> Storage:
        self.check_size(nbytes)
        self.release_idle()
        return Storage(self._allocator(nbytes))
