"""cuDNN's LRN, called directly, from the library that PyTorch has loaded."""

import ctypes

import torch

from ocl_dnn.cli.job import Job

from ..harness import Contender
from . import lrn_window, source
from .pytorch import as_numpy, as_torch

_DATA_TYPES = {"float32": 0, "float64": 1, "float16": 2}
_CROSS_CHANNEL = 0


def contenders(job: Job, start: int) -> dict[str, Contender]:
    src = source(job)
    plain_lrn = job.primitive.startswith("lrn") and not src.layout.blocks and "post_ops" not in job.arguments
    if not plain_lrn or src.dtype.name not in _DATA_TYPES or (window := lrn_window(job)).dims != (1,):
        return {}
    library = ctypes.CDLL(f"libcudnn.so.{torch.backends.cudnn.version() // 10000}")

    def call(name: str, *arguments: object) -> None:
        pointers = (ctypes.c_void_p(a.data_ptr()) if isinstance(a, torch.Tensor) else a for a in arguments)
        if status := getattr(library, f"cudnn{name}")(*pointers):
            raise RuntimeError(f"cudnn{name} failed with status {status}")

    x = as_torch(job.arguments.get("src", src), "cuda")
    y = torch.empty_like(x)
    handle, lrn, tensor = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    for name, created in (("Create", handle), ("CreateLRNDescriptor", lrn), ("CreateTensorDescriptor", tensor)):
        call(name, ctypes.byref(created))
    call("SetLRNDescriptor", lrn, window.size, *map(ctypes.c_double, (window.alpha, window.beta, window.k)))
    call("SetTensor4dDescriptorEx", tensor, _DATA_TYPES[src.dtype.name], *x.shape, *x.stride())
    factor = ctypes.c_double if x.dtype == torch.float64 else ctypes.c_float
    common, zero = (handle, lrn, _CROSS_CHANNEL, ctypes.byref(factor(1))), ctypes.byref(factor(0))

    def forward() -> torch.Tensor:
        call("LRNCrossChannelForward", *common, tensor, x, zero, tensor, y)
        return y

    def backward() -> torch.Tensor:
        call("LRNCrossChannelBackward", *common, tensor, y, tensor, dy, tensor, x, zero, tensor, dx)
        return dx

    if job.primitive == "lrn_backward":
        dy, dx = as_torch(src, "cuda"), torch.empty_like(forward())
    run = forward if job.primitive == "lrn" else backward
    return {"cuDNN": Contender(run, torch.cuda.synchronize, lambda result: as_numpy(result[start:], src.dtype))}
