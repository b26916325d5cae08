"""PyTorch, eager and compiled."""

import ctypes
import functools
import math
import sys
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import torch
from torch.nn import functional

import ocl_dnn as dnn
from ocl_dnn.cli.job import Job

from ..harness import Contender
from . import full_arguments, lrn_window, source, stages
from .pytorch_layers import LAYERS

if sys.platform == "linux":
    # Let malloc keep freed memory, as our pool does; else each large result would pay for page faults.
    M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
    ctypes.CDLL(None).mallopt(M_MMAP_MAX, 0)
    ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 2**31 - 1)

_SLACKS = {"random_normal": math.inf, "accumulate": 100}  # another generator; sums that are rounded as they run
aten = torch.ops.aten
ELTWISE = {
    "clip": torch.clamp,
    "gelu_erf": functional.gelu,
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
    "hardswish": lambda x, alpha, beta: functional.hardswish(x),
    "linear": lambda x, alpha, beta: torch.add(torch.tensor(beta), x, alpha=alpha),
    "logistic": torch.sigmoid,
    "mish": functional.mish,
    "relu": lambda x, alpha: torch.relu(x),
    "soft_relu": functional.softplus,
    "swish": lambda x, alpha: functional.silu(x),
    "tanh": torch.tanh,
}
GRADIENT = {
    "elu": lambda dy, x, alpha: aten.elu_backward(dy, alpha, 1, 1, False, x),
    "gelu_erf": aten.gelu_backward,
    "relu": lambda dy, x, alpha: aten.threshold_backward(dy, x, 0),
    "swish": lambda dy, x, alpha: aten.silu_backward(dy, x),
}
BINARY = {
    "add": lambda a, b: (a.short() + b).clamp_(-128, 127).char() if a.dtype == torch.int8 else a + b,
    "sub": torch.sub,
    "mul": torch.mul,
    "gt": torch.gt,
    "max": torch.clamp_min,
    "prelu": lambda x, slope: functional.prelu(x, slope.flatten()),
}


def contenders(job: Job, dst: dnn.Tensor, start: int, device: str, compiled: bool) -> dict[str, Contender]:
    src = source(job)
    moves = src.ndim == dst.ndim and src.layout != dst.layout and job.primitive not in LAYERS
    if moves and src.layout.blocks and dst.layout.blocks:
        return {}
    dtype = getattr(torch, dst.dtype.name)

    def operand(value: object) -> object:
        if not isinstance(value, dnn.Tensor):
            return value
        tensor = as_torch(value, device)
        # An operand wider than the data would widen every later stage.
        return tensor.to(dtype) if dtype.is_floating_point and value.size < dst.size else tensor

    x = _blocked(operand(src), src.layout) if moves and src.layout.blocks else operand(src)
    steps = [(stage, [operand(value) for value in operands]) for stage, operands in stages(job)]
    old = operand(job.arguments.get("out"))
    first = _lrn(job, x, operand) if job.primitive.startswith("lrn") else lambda: x
    if job.primitive in LAYERS:
        given = SimpleNamespace(**full_arguments(job.with_tensors(lambda tensor: as_torch(tensor, device))))
        first = functools.partial(LAYERS[job.primitive], given)

    def call() -> torch.Tensor:
        v = _unblocked(first(), src) if moves and src.layout.blocks else first()
        for stage, operands in steps:
            v = _stage(stage, v, operands, old)
        if v.dtype.is_floating_point and dtype == torch.int8:
            v = v.round_().clamp_(-128, 127)
        return _blocked(v, dst.layout, dtype) if moves else v.to(dtype)

    def sample(result: torch.Tensor) -> np.ndarray:
        return as_numpy((_unblocked(result, dst) if moves else result)[start:], dst.dtype)

    calls = {"PyTorch": call} | (
        {"torch.compile": torch.compile(call)} if compiled and "src" not in job.arguments else {}
    )
    slack = _SLACKS.get(job.primitive, 8)
    return {name: Contender(function, wait_for(device), sample, slack) for name, function in calls.items()}


def as_torch(tensor: dnn.Tensor | np.ndarray, device: str) -> torch.Tensor:
    bits = torch.from_numpy(np.asarray(tensor).view(f"i{tensor.dtype.itemsize}"))
    return bits.view(getattr(torch, tensor.dtype.name)).to(device, copy=True)


def wait_for(device: str) -> Callable[[], None]:
    return torch.cuda.synchronize if device == "cuda" else lambda: None


def as_numpy(tensor: torch.Tensor, dtype: np.dtype) -> np.ndarray:
    return tensor.detach().double().cpu().numpy().astype(dtype)


def _stage(stage, v: torch.Tensor, operands: list, old: torch.Tensor) -> torch.Tensor:
    if stage.kind in ("eltwise", "gradient"):
        return (ELTWISE if stage.kind == "eltwise" else GRADIENT)[stage.alg](v, *operands, *stage.parameters)
    if stage.kind == "binary":
        return BINARY[stage.alg](v, *operands)
    scale, zero_point = operands
    if stage.kind == "sum":
        return torch.add(v, old, alpha=scale)
    if stage.kind == "dequantize":
        return (v - float(zero_point) if zero_point else v) * scale
    return v / scale + zero_point if zero_point else v / scale


def _lrn(job: Job, first: torch.Tensor, operand):
    window = lrn_window(job)

    def forward(x: torch.Tensor) -> torch.Tensor:
        if window.dims == (1,):
            # PyTorch's CPU pooling has no float16.
            wide = x.float() if x.device.type == "cpu" and x.element_size() == 2 else x
            return functional.local_response_norm(wide, window.size, window.alpha, window.beta, window.k)
        mean = functional.avg_pool2d(x * x, window.size, 1, window.before)
        return x * mean.mul(window.alpha).add(window.k).pow(-window.beta)

    if job.primitive == "lrn":
        return lambda: forward(first)
    x = operand(job.arguments["src"]).requires_grad_()
    y = forward(x)
    dy = first.to(y.dtype)
    return lambda: torch.autograd.grad(y, x, dy, retain_graph=True)[0]


def _digits(layout: dnn.Layout, shape: tuple[int, ...]) -> tuple[list[int], list[int]]:
    """The padded shape with each dim split at its blocks, and the order of those parts in memory."""
    parts = []
    for dim, padded in enumerate(layout.padded(shape)):
        parts.append((layout.order.index(dim), padded // layout.block(dim)))
        parts += [(len(shape) + place, size) for place, (size, blocked) in enumerate(layout.blocks) if blocked == dim]
    return [size for _, size in parts], sorted(range(len(parts)), key=lambda part: parts[part][0])


def _blocked(v: torch.Tensor, layout: dnn.Layout, dtype: torch.dtype | None = None) -> torch.Tensor:
    """A contiguous tensor in the layout's memory order."""
    sizes, order = _digits(layout, tuple(v.shape))
    widths = [w for padded, extent in zip(layout.padded(v.shape), v.shape, strict=True) for w in (padded - extent, 0)]
    view = (functional.pad(v, widths[::-1]) if any(widths) else v).reshape(sizes).permute(order)
    return view.to(dtype or v.dtype, memory_format=torch.contiguous_format).contiguous()


def _unblocked(memory: torch.Tensor, like: dnn.Tensor) -> torch.Tensor:
    _, order = _digits(like.layout, like.shape)
    padded = memory.permute(np.argsort(order).tolist()).reshape(like.layout.padded(like.shape))
    return padded[tuple(map(slice, like.shape))]
