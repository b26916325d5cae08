"""Finding the devices that work, and reading their abilities."""

import functools
import logging
import os
import re
from collections.abc import Iterator

import numpy as np
import pyopencl as cl

from ..core.abilities import Abilities
from ..core.errors import DeviceError, InvalidArgument
from .compiler import Compiler
from .guard import claim_driver

log = logging.getLogger("ocl_dnn.devices")

_INSTALL_HINT = (
    "Install your GPU vendor's OpenCL driver, or PoCL for the CPU "
    "(on Debian and Ubuntu: sudo apt-get install pocl-opencl-icd)."
)
_PROBE = "kernel void probe(global int *answer) { *answer = 42; }"
_OLDEST_PTX_SM = 80
_NVIDIA_AND_AMD = (0x10DE, 0x1002)  # PCI vendor numbers of their GPUs


def devices() -> list[cl.Device]:
    """The usable OpenCL devices of all platforms, best first."""
    return list(_usable())


def choose_device(wanted: cl.Device | int | str | None, name: str = "device") -> cl.Device:
    claim_driver()
    if isinstance(wanted, cl.Device):
        if failure := _failure(wanted):
            raise DeviceError(f"{wanted.name} does not work: {failure}")
        return wanted
    if isinstance(wanted, str) and re.fullmatch("[0-9]{1,2}", wanted):  # a longer number is a name, such as 4090
        wanted = int(wanted)
    if isinstance(wanted, bool) or not isinstance(wanted, int | np.integer | str | None):
        raise InvalidArgument(f"{name} is {wanted!r}; it must be a pyopencl device, an index or part of a name")
    seen = []
    for index, device in enumerate(_usable()):
        title = f"{device.name} ({device.platform.name})"
        if wanted in (None, index) or (isinstance(wanted, str) and wanted.lower() in title.lower()):
            return device
        seen.append(f"{index}: {title}")
    if seen:
        raise InvalidArgument(f"{name} is {wanted!r}, but the devices are {'; '.join(seen)}")
    broken = "".join(f"{device.name} is listed, but {_failure(device)}. " for device in _listed())
    raise DeviceError(f"no working OpenCL device was found. {broken}{_INSTALL_HINT}")


def default_device() -> cl.Device:
    """The one that the environment names, or else the best."""
    if wanted := os.environ.get("OCL_DNN_DEVICE"):
        return choose_device(wanted, "OCL_DNN_DEVICE")
    if (choice := os.environ.get("PYOPENCL_CTX")) and _listed():
        try:
            return choose_device(cl.choose_devices(interactive=False, answers=choice.split(":"))[0])
        except (cl.Error, RuntimeError) as error:
            raise DeviceError(f"PYOPENCL_CTX is {choice!r}, which names no device: {error}") from error
    return choose_device(None)


def read_abilities(device: cl.Device, portable: bool) -> Abilities:
    sm = 0
    if not portable and "cl_nv_device_attribute_query" in device.extensions and "NVIDIA" in device.platform.vendor:
        sm = 10 * device.compute_capability_major_nv + device.compute_capability_minor_nv
    return Abilities(
        is_cpu=_is_cpu(device),
        compute_units=device.max_compute_units,
        max_group_size=min(device.max_work_group_size, device.max_work_item_sizes[0]),
        local_memory=device.local_mem_size,
        max_argument_bytes=device.max_parameter_size,
        max_allocation=device.max_mem_alloc_size,
        cache_size=device.global_mem_cache_size,
        fp64="cl_khr_fp64" in device.extensions,
        vector_bytes=min(max(4 * device.native_vector_width_float, 16), 64),
        item_registers=256 if device.vendor_id in _NVIDIA_AND_AMD else 64,
        nvidia_sm=sm if sm >= _OLDEST_PTX_SM else 0,
        portable=portable,
    )


def _is_cpu(device: cl.Device) -> bool:
    return bool(device.type & cl.device_type.CPU) and not device.type & cl.device_type.GPU


def _usable() -> Iterator[cl.Device]:
    return (device for device in _listed() if not _failure(device))


def _listed() -> list[cl.Device]:
    claim_driver()
    try:
        platforms = cl.get_platforms()
    except cl.Error:
        return []
    found = []
    # A driver that is registered twice lists its platform twice.
    for platform in {(platform.name, platform.version): platform for platform in platforms}.values():
        try:
            found += platform.get_devices()
        except cl.Error as error:
            log.debug("%s lists no devices: %s", platform.name, error)
    return sorted(found, key=_rank)


def _rank(device: cl.Device) -> tuple[bool, bool, int]:
    """GPUs before CPUs, discrete before integrated, then by size."""
    return _is_cpu(device), bool(device.host_unified_memory), -device.max_compute_units * device.max_clock_frequency


@functools.cache
def _failure(device: cl.Device) -> str | None:
    """Why a listed device is of no use. Some build nothing, and some run nothing without a word."""
    if not device.endian_little:
        return "it is big-endian"
    try:
        context = cl.Context([device])
        queue, answer = cl.CommandQueue(context), np.zeros(1, np.int32)
        buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=answer)
        kernel = cl.Kernel(Compiler(context, device).program("probe", _PROBE), "probe")
        kernel.set_arg(0, buffer)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, answer, buffer)
    except (cl.Error, DeviceError) as error:
        log.warning("skipping %s: %s", device.name, error)
        return f"a trivial kernel failed ({error})"
    return None if answer[0] == 42 else "a trivial kernel gave a wrong result"
