"""Quantisation, and products of quantised tensors."""

from typing import Any

import numpy as np

import ocl_dnn as dnn

from ... import post
from ...core import checks, dtypes
from .. import calls
from ..calls import Value
from ..context import Context
from ..graph import dtype_of
from .layers import AUTO_PADS, Ints, window
from .registry import operator


@operator("QuantizeLinear", only={"precision": (0, 1)}, note="divides in float32")
def quantize(
    node: Context,
    x: Value,
    scale: Value,
    zero_point: Value = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: int = 1,
) -> Value:
    dtype = zero_point.dtype if zero_point is not None else dtype_of(output_dtype) if output_dtype else dtypes.U8
    stages = _quantizing(*(_spread(parameter, x, axis, block_size) for parameter in (scale, zero_point)))
    return dnn.reorder(x, post_ops=stages, dtype=dtype)


@operator("DequantizeLinear")
def dequantize(
    node: Context,
    x: Value,
    scale: Value,
    zero_point: Value = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
) -> Value:
    stage = post.dequantize(*(_spread(parameter, x, axis, block_size) for parameter in (scale, zero_point)))
    return dnn.reorder(
        x, post_ops=[stage], dtype=node.dtype or (dtype_of(output_dtype) if output_dtype else scale.dtype)
    )


@operator("DynamicQuantizeLinear")
def dynamic_quantize(node: Context, x: Value) -> Value:
    low = calls.reduce(x, "min", post_ops=[post.binary("min", 0)], dtype=dtypes.F32)
    span = calls.reduce(x, "max", post_ops=[post.binary("max", 0), post.binary("sub", low)], dtype=dtypes.F32)
    scale = calls.where(calls.binary(span, 0, "eq"), 255, span, post_ops=[post.binary("div", 255)])
    zero_point = calls.binary(low, scale, "div", post_ops=[post.binary("mul", -1)], dtype=dtypes.U8)
    return dnn.reorder(x, post_ops=_quantizing(scale, zero_point), dtype=dtypes.U8), scale, zero_point


@operator("MatMulInteger")
def matmul_integer(node: Context, a: Value, b: Value, a_zero_point: Value = None, b_zero_point: Value = None) -> Value:
    return dnn.matmul(a, b, a_zero_point=_per_row(a_zero_point), b_zero_point=_single(b_zero_point))


@operator("QLinearMatMul")
def quantized_matmul(
    node: Context,
    a: Value,
    a_scale: Value,
    a_zero_point: Value,
    b: Value,
    b_scale: Value,
    b_zero_point: Value,
    scale: Value,
    zero_point: Value,
) -> Value:
    return dnn.matmul(
        a,
        b,
        scale=_single(calls.binary(_per_row(a_scale), b_scale, "mul", dtype=dtypes.F32)),
        a_zero_point=_per_row(a_zero_point),
        b_zero_point=_single(b_zero_point),
        post_ops=_quantizing(_per_row(scale), _per_row(zero_point)),
        dtype=zero_point.dtype,
    )


@operator("ConvInteger", only=AUTO_PADS)
def conv_integer(
    node: Context,
    x: Value,
    w: Value,
    x_zero_point: Value = None,
    w_zero_point: Value = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    options = window(x, w.shape[2:], strides, pads, dilations, auto_pad)
    zero_points = {"x_zero_point": _single(x_zero_point), "w_zero_point": _single(w_zero_point)}
    return dnn.conv(x, w, groups=group, **zero_points, **options)


@operator("QLinearConv", only=AUTO_PADS)
def quantized_conv(
    node: Context,
    x: Value,
    x_scale: Value,
    x_zero_point: Value,
    w: Value,
    w_scale: Value,
    w_zero_point: Value,
    scale: Value,
    zero_point: Value,
    bias: Value = None,
    *,
    auto_pad: str = "NOTSET",
    dilations: Ints = None,
    group: int = 1,
    kernel_shape: Ints = None,
    pads: Ints = None,
    strides: Ints = None,
) -> Value:
    return dnn.conv(
        x,
        w,
        bias,
        groups=group,
        scale=_single(calls.binary(x_scale, w_scale, "mul")),
        x_zero_point=_single(x_zero_point),
        w_zero_point=_single(w_zero_point),
        post_ops=_quantizing(_single(scale), _single(zero_point)),
        dtype=zero_point.dtype,
        **window(x, w.shape[2:], strides, pads, dilations, auto_pad),
    )


def _quantizing(scale: Any, zero_point: Any) -> list[post.PostOp]:
    """ONNX rounds before it adds the zero point. An odd one would send a tie the other way if it came first."""
    if isinstance(zero_point, int) and zero_point % 2 == 0:
        return [post.quantize(scale, zero_point)]
    # A scale computed from the data puts values right on ties, where only a true quotient agrees with other runtimes.
    quotient = post.binary("div", scale) if isinstance(scale, dnn.Tensor) else post.quantize(scale)
    return [quotient, post.eltwise("round"), post.binary("add", zero_point)]


def _single(parameter: Value) -> Any:
    """A scale or zero point, as a number if it is a constant that is the same everywhere."""
    if parameter is None:
        return 0
    if isinstance(parameter, np.ndarray) and parameter.size and (parameter == parameter.flat[0]).all():
        return parameter.flat[0].item()
    return parameter.reshape(()) if parameter.size == 1 else parameter


def _per_row(parameter: Value) -> Any:
    parameter = _single(parameter)
    return parameter[:, None] if getattr(parameter, "ndim", 0) == 1 else parameter


def _spread(parameter: Value, x: Value, axis: int, block_size: int) -> Any:
    parameter = _single(parameter)
    if not getattr(parameter, "ndim", 0):
        return parameter
    axis = checks.axis("axis", axis, x.ndim)
    if block_size:
        return calls.gather(parameter, np.arange(x.shape[axis]) // block_size, axis)
    return calls.along(parameter, axis, x.ndim)
