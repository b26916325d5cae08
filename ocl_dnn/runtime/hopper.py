"""Hopper's own instructions. The driver compiles OpenCL C for sm_90 only, but loads PTX that targets sm_90a."""

import re

from ..core.errors import DeviceError

_MARKER = "//SM90A "  # starts a line of PTX that needs sm_90a; see cl_kernels/hopper.cl
_OLDEST_PTX = (8, 5)  # older assemblers read a tensor map's strides in other units


def needs_retargeting(source: str) -> bool:
    return _MARKER in source


def retargeted(binary: bytes) -> bytes:
    """The driver's binary, which is PTX text, with the marked lines in force."""
    version = re.search(rb"^\.version (\d+)\.(\d+)", binary, re.MULTILINE)
    ptx, targets = re.subn(rb"^\.target sm_90a?\b", b".target sm_90a", binary, flags=re.MULTILINE)
    if not version or not targets or _MARKER.encode() not in ptx:
        raise DeviceError("the driver's binary is not PTX for sm_90 with its comments kept")
    if (int(version[1]), int(version[2])) < _OLDEST_PTX:
        raise DeviceError(f"the driver's PTX is older than {_OLDEST_PTX[0]}.{_OLDEST_PTX[1]}")
    return ptx.replace(_MARKER.encode(), b"")
