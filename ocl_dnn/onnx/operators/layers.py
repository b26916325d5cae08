"""Products, convolutions and pools."""

import math
from collections.abc import Sequence
from typing import Any

import ocl_dnn as dnn

from ... import post
from ...core import dtypes
from ...core.errors import Unsupported
from ...core.problems.sliding import Slide, slides
from .. import calls
from ..calls import Value
from ..context import Context
from .arithmetic import converted
from .registry import operator

Ints = Sequence[int] | None
AUTO_PADS = {"auto_pad": ("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")}


def window(
    x: Value, kernel: Sequence[int], strides: Ints, pads: Ints, dilations: Ints, auto_pad: str
) -> dict[str, Any]:
    """ONNX's attributes as the stride, padding and dilation that conv and pool take."""
    rank, padding = x.ndim - 2, [(0, 0)] * (x.ndim - 2)
    if auto_pad.startswith("SAME"):
        same = slides(x.shape[2:], kernel, strides or 1, "same", dilations or 1)
        padding = [(s.before, s.after) if auto_pad == "SAME_UPPER" else (s.after, s.before) for s in same]
    elif pads and auto_pad == "NOTSET":
        padding = list(zip(pads[:rank], pads[rank:], strict=True))
    ones = (1,) * rank
    return {"stride": tuple(strides or ones), "padding": tuple(padding), "dilation": tuple(dilations or ones)}


@operator("MatMul")
def mat_mul(node: Context, a: Value, b: Value) -> Value:
    return dnn.matmul(a, b)


@operator("Gemm")
def gemm(
    node: Context,
    a: Value,
    b: Value,
    c: Value = None,
    *,
    alpha: float = 1,
    beta: float = 1,
    transA: int = 0,
    transB: int = 0,
) -> Value:
    if transA and a.ndim > 1:
        a = a.transpose(*range(a.ndim - 2), -1, -2)
    bias = None if c is None or not beta else c if beta == 1 else calls.binary(c, beta, "mul")
    if alpha == 1 or dtypes.is_float(a.dtype):
        return converted(dnn.matmul(a, b.T if transB else b, bias, scale=None if alpha == 1 else alpha), a.dtype)
    stages = [post.binary("mul", alpha), post.binary("add", 0 if bias is None else bias), post.eltwise("trunc")]
    return dnn.matmul(a, b.T if transB else b, post_ops=stages, dtype=a.dtype)


@operator("Conv", only=AUTO_PADS)
def conv(
    node: Context,
    x: Value,
    w: Value,
    bias: Value = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    return dnn.conv(x, w, bias, groups=group, **window(x, w.shape[2:], strides, pads, dilations, auto_pad))


@operator("ConvTranspose", only=AUTO_PADS)
def conv_transpose(
    node: Context,
    x: Value,
    w: Value,
    bias: Value = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    output_padding: Ints = None,
    output_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    options = window(x, w.shape[2:], strides, pads, dilations, auto_pad)
    extra = list(output_padding or [0] * (x.ndim - 2))
    if output_shape or auto_pad.startswith("SAME"):
        options["padding"] = []
        for dim, slide in enumerate(slides(x.shape[2:], w.shape[2:], options["stride"], 0, options["dilation"])):
            wanted = output_shape[dim - len(extra)] if output_shape else x.shape[2 + dim] * slide.stride
            excess = (x.shape[2 + dim] - 1) * slide.stride + slide.span + extra[dim] - wanted
            extra[dim], excess = extra[dim] + max(-excess, 0), max(excess, 0)
            options["padding"].append((excess // 2, excess - excess // 2)[:: 1 if auto_pad == "SAME_UPPER" else -1])
    return dnn.conv_transpose(x, w, bias, groups=group, output_padding=tuple(extra), **options)


@operator("MaxPool", only=AUTO_PADS, max_outputs=1, note="no indices")
def max_pool(
    node: Context,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    storage_order: int = 0,
    strides: Ints = None,
) -> Value:
    options = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    return dnn.pool(x, "max", tuple(kernel_shape), ceil_mode=bool(ceil_mode), **options)


@operator(
    "AveragePool", only=AUTO_PADS, note="no `count_include_pad` where `ceil_mode` makes a dilated window overhang"
)
def average_pool(
    node: Context,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    count_include_pad: int = 0,
    dilations: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    options = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    dims = zip(slides(x.shape[2:], kernel_shape, **options), x.shape[2:], strict=True)
    if count_include_pad and any(s.dilation > 1 and _reach_past(s, n, ceil_mode) > s.after for s, n in dims):
        raise Unsupported("ONNX's tests and onnxruntime disagree on count_include_pad where a dilated window overhangs")
    return dnn.pool(
        x, "avg", tuple(kernel_shape), ceil_mode=bool(ceil_mode), count_include_pad=bool(count_include_pad), **options
    )


@operator("LpPool", only=AUTO_PADS)
def lp_pool(
    node: Context,
    x: Value,
    *,
    kernel_shape: Sequence[int],
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
    dilations: Ints = None,
    p: int = 2,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    """An average over windows that are all whole, since the zeros are written out."""
    options = window(x, kernel_shape, strides, pads, dilations, auto_pad)
    dims = zip(slides(x.shape[2:], kernel_shape, **options), x.shape[2:], strict=True)
    widths = [(0, 0), (0, 0), *((slide.before, _reach_past(slide, extent, ceil_mode)) for slide, extent in dims)]
    powers = calls.pad(
        x, widths, post_ops=[post.eltwise("abs"), post.eltwise("pow", 1, p)], dtype=dtypes.float_for(x.dtype)
    )
    options["padding"] = 0
    root = [post.binary("mul", math.prod(kernel_shape)), post.eltwise("pow", 1, 1 / p)]
    return dnn.pool(powers, "avg", tuple(kernel_shape), post_ops=root, dtype=x.dtype, **options)


def _reach_past(slide: Slide, extent: int, ceil_mode: int) -> int:
    return max(0, (slide.results(extent, bool(ceil_mode)) - 1) * slide.stride + slide.span - slide.before - extent)
