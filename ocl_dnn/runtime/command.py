"""Queueing a bound kernel without asking for an event.

pyopencl always asks for one, and NVIDIA's devices then idle 2 µs longer between kernels.
"""

import ctypes
import functools
from collections.abc import Callable

import pyopencl as cl


@functools.cache
def _entry_point() -> Callable[..., int] | None:
    """From the very library that pyopencl uses. Windows cannot look a symbol up through a module that imports it."""
    try:
        return ctypes.CDLL(cl._cl.__file__).clEnqueueNDRangeKernel
    except (AttributeError, OSError):
        return None


class Command:
    __slots__ = ("_direct", "_usual")

    def __init__(self, queue: cl.CommandQueue, kernel: cl.Kernel, groups: int, group_size: int) -> None:
        self._usual = (queue, kernel, (groups * group_size,), (group_size,))
        self._direct = None
        if enqueue := _entry_point():
            handles = [ctypes.c_void_p(handle.int_ptr) for handle in (queue, kernel)]
            sizes = [ctypes.byref(ctypes.c_size_t(size)) for size in (groups * group_size, group_size)]
            self._direct = functools.partial(enqueue, *handles, 1, None, *sizes, 0, None, None)

    def enqueue(self) -> None:
        """A launch that fails has queued nothing, so pyopencl can repeat it and raise the error."""
        if self._direct is None or self._direct():
            cl.enqueue_nd_range_kernel(*self._usual)

    def enqueue_on(self, queue: cl.CommandQueue) -> cl.Event:
        return cl.enqueue_nd_range_kernel(queue, *self._usual[1:])
