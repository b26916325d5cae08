"""What stands between the library and the driver: its errors become ours, and a forked child is kept out."""

import os

import pyopencl as cl

from ..core.errors import DeviceError, Error, OutOfMemory

_OUT_OF_MEMORY = (cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, cl.status_code.OUT_OF_HOST_MEMORY)
_owner_pid: int | None = None


def translated(error: cl.Error, action: str) -> Error:
    kind = OutOfMemory if error.code in _OUT_OF_MEMORY else DeviceError
    return kind(f"could not {action}: {error}")


class driver_call:
    """Translates the driver's errors in a `with` block. A generator would take a microsecond longer."""

    def __init__(self, action: str) -> None:
        self._action = action

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, cl.Error):
            raise translated(error, self._action) from error


def claim_driver() -> None:
    """A driver's threads do not survive a fork, so a child that used it would hang."""
    global _owner_pid
    if _owner_pid is None:
        _owner_pid = os.getpid()
    elif _owner_pid != os.getpid():
        raise DeviceError(
            "this process was forked after OpenCL had started; fork before the first use of ocl_dnn, "
            "or use multiprocessing's 'spawn' method"
        )


class ForkedLock:
    """Takes the place of an engine's lock in a forked child, so that the check costs a launch nothing."""

    def acquire(self) -> None:
        claim_driver()

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        pass
