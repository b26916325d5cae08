"""Arithmetic, logic and casts. ONNX truncates and wraps where our stores round and saturate."""

import functools
import math

import numpy as np

from ... import post
from ...core import dtypes
from .. import calls
from ..calls import Value
from ..context import Context
from ..graph import dtype_of
from .registry import family, operator


def converted(x: Value, dtype: np.dtype) -> Value:
    if x.dtype == dtype:
        return x
    if dtypes.is_float(x.dtype):
        return calls.reorder(x, post_ops=[post.eltwise("trunc")] if dtype.kind in "iu" else [], dtype=dtype)
    return calls.reorder(x, post_ops=[] if np.can_cast(x.dtype, dtype) else _wrapping(dtype), dtype=dtype)


def _wrapping(dtype: np.dtype) -> list[post.PostOp]:
    """The stages that keep an integer's low bits, in two's complement."""
    if dtype.kind not in "iu" or dtype == dtypes.S64:
        return []
    low, high = dtypes.integer_range(dtype)
    return [post.binary("and", high - low), *([post.binary("xor", -low), post.binary("add", low)] if low else [])]


def _arithmetic(alg: str, node: Context, a: Value, b: Value) -> Value:
    return calls.binary(a, b, alg, post_ops=_wrapping(a.dtype), dtype=node.dtype)


def _binary(alg: str, node: Context, a: Value, b: Value) -> Value:
    return calls.binary(a, b, alg, dtype=node.dtype)


def _variadic(alg: str, node: Context, *inputs: Value) -> Value:
    return functools.reduce(functools.partial(_binary, alg, node), inputs)


family(_arithmetic, {"Add": "add", "Sub": "sub", "Mul": "mul"}, note="int64 saturates")
family(_binary, {"Equal": "eq", "Greater": "gt", "GreaterOrEqual": "ge", "Less": "lt", "LessOrEqual": "le"})
family(_binary, {"And": "min", "Or": "max", "Xor": "ne", "PRelu": "prelu"})
family(_binary, {"BitwiseAnd": "and", "BitwiseOr": "or", "BitwiseXor": "xor"})
family(_variadic, {"Sum": "add", "Min": "min", "Max": "max"})


@operator("Div")
def div(node: Context, a: Value, b: Value) -> Value:
    return _binary("div" if dtypes.is_float(a.dtype) else "div_trunc", node, a, b)


@operator("Mod")
def mod(node: Context, a: Value, b: Value, *, fmod: int = 0) -> Value:
    return calls.binary(a, b, "fmod" if fmod else "mod")


@operator("Pow", note="an integer base goes through float64")
def power(node: Context, x: Value, exponent: Value) -> Value:
    if not dtypes.is_float(x.dtype):
        stages = [post.eltwise("trunc")] if dtypes.is_float(exponent.dtype) else []
        return calls.binary(converted(x, dtypes.F64), exponent, "pow", post_ops=stages, dtype=x.dtype)
    number = calls.operand(exponent, x)
    if isinstance(number, int | float) and number and math.isfinite(number):
        return calls.eltwise(x, "pow", 1, number, dtype=node.dtype)
    exponent = exponent if dtypes.is_float(exponent.dtype) else converted(exponent, dtypes.float_for(x.dtype))
    return calls.binary(x, exponent, "pow", dtype=node.dtype or x.dtype)


@operator("Mean")
def mean(node: Context, *inputs: Value) -> Value:
    return calls.binary(_variadic("add", node, *inputs), len(inputs), "div")


@operator("Neg")
def neg(node: Context, x: Value) -> Value:
    return calls.binary(x, -1, "mul", post_ops=_wrapping(x.dtype))


@operator("Abs")
def absolute(node: Context, x: Value) -> Value:
    return calls.eltwise(x, "abs", post_ops=_wrapping(x.dtype), dtype=x.dtype)


@operator("Not")
def logical_not(node: Context, x: Value) -> Value:
    return calls.binary(x, False, "eq")


@operator("BitwiseNot")
def bitwise_not(node: Context, x: Value) -> Value:
    return calls.binary(x, 255 if x.dtype == dtypes.U8 else -1, "xor")


@operator("Where")
def where(node: Context, condition: Value, a: Value, b: Value) -> Value:
    if isinstance(condition, np.ndarray) and condition.any() == condition.all():
        taken = a if condition.any() else b
        is_whole = taken.shape == np.broadcast_shapes(condition.shape, a.shape, b.shape)
        if is_whole and (
            node.dtype is None or node.dtype == taken.dtype
        ):  # so that it hides no pattern from the passes
            return taken
    return calls.where(condition, a, b, dtype=node.dtype)


@operator("Cast")
def cast(node: Context, x: Value, *, to: int, saturate: int = 1, round_mode: str = "up") -> Value:
    """The last two attributes concern only 8-bit floats."""
    return converted(x, dtype_of(to))


@operator("CastLike")
def cast_like(node: Context, x: Value, like: Value, *, saturate: int = 1, round_mode: str = "up") -> Value:
    return converted(x, dtypes.F32 if node.is_half and like.dtype == dtypes.F16 else like.dtype)
