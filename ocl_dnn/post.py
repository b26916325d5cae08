"""Post-ops: stages that a primitive applies to its running value v, in order, before the one store."""

import functools
from typing import Any

from .core import checks
from .core.chain import BINARY_ALGS, PostOp, Stage
from .core.dtypes import as_dtype
from .core.eltwise import as_function

__all__ = ["PostOp", "binary", "dequantize", "eltwise", "prelu", "quantize", "sum"]

_BINARY = {alg: (Stage("binary", alg),) for alg in BINARY_ALGS}
_DEQUANTIZE, _QUANTIZE = (Stage("dequantize"),), (Stage("quantize"),)


def eltwise(alg: str, alpha: float | None = None, beta: float | None = None, scale: Any = 1) -> PostOp:
    """scale * f(v), with any algorithm of `ocl_dnn.eltwise`."""
    try:
        unscaled = _eltwise(alg, alpha, beta)
    except TypeError:
        unscaled = _eltwise.__wrapped__(alg, alpha, beta)
    if isinstance(scale, int | float) and scale == 1:
        return unscaled
    return PostOp(unscaled.stages + _BINARY["mul"], (scale,))


def binary(alg: str, operand: Any) -> PostOp:
    """v combined with a number, an array or a Tensor that broadcasts to the result."""
    return PostOp(_BINARY[checks.choice("alg", alg, _BINARY)], (operand,))


def prelu(slope: Any) -> PostOp:
    """v where it is positive, else slope * v."""
    return binary("prelu", slope)


def sum(scale: Any = 1, zero_point: Any = 0, dtype: Any = None) -> PostOp:
    """v + scale * (old - zero_point), where old is what `out` held, its bits read as `dtype`."""
    stage = Stage("sum", old_dtype=None if dtype is None else as_dtype(dtype))
    return PostOp((stage,), (_whole(scale), _whole(zero_point)))


def dequantize(scale: Any, zero_point: Any = 0) -> PostOp:
    """scale * (v - zero_point)."""
    return PostOp(_DEQUANTIZE, (scale, zero_point))


def quantize(scale: Any, zero_point: Any = 0) -> PostOp:
    """v / scale + zero_point. The store rounds and saturates."""
    return PostOp(_QUANTIZE, (scale, zero_point))


@functools.lru_cache(maxsize=1024)
def _eltwise(alg: str, alpha: float | None, beta: float | None) -> PostOp:
    return PostOp((Stage("eltwise", *as_function(alg, alpha, beta)),))


def _whole(value: Any) -> Any:
    """A whole float as an int, so that a sum with scale 1.0 keeps integers exact."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value
