"""Reductions."""

import math

import numpy as np

from ... import post
from ...core import checks, dtypes
from .. import calls
from ..calls import Value
from ..context import Context
from .arithmetic import converted
from .registry import family, operator

_Dims = tuple[int, ...]


def _reduced(x: Value, alg: str, dims: _Dims, keepdims: bool, dtype: np.dtype) -> Value:
    if alg == "sum_square":
        return _reduced(calls.eltwise(x, "square", dtype=dtypes.float_for(x.dtype)), "sum", dims, keepdims, dtype)
    if alg == "log_sum":
        return calls.reduce(x, "sum", dims, keepdims, post_ops=[post.eltwise("log")], dtype=dtype)
    if alg == "log_sum_exp":
        return _log_sum_exp(x, dims, keepdims, dtype)
    if alg in ("min", "max") and not all(x.shape[dim] for dim in dims):
        low, high = (-math.inf, math.inf) if dtypes.is_float(dtype) else dtypes.integer_range(dtype)
        shape = [1 if dim in dims else extent for dim, extent in enumerate(x.shape) if keepdims or dim not in dims]
        return calls.full(shape, low if alg == "max" else high, dtype)
    return calls.reduce(x, alg, dims, keepdims, dtype=dtype)


def _log_sum_exp(x: Value, dims: _Dims, keepdims: bool, dtype: np.dtype) -> Value:
    real = dtypes.float_for(x.dtype)
    largest = float(np.finfo(real).max)
    peak = calls.eltwise(_reduced(x, "max", dims, True, real), "clip", -largest, largest)
    terms = calls.binary(x, peak, "sub", post_ops=[post.eltwise("exp")])
    total = _reduced(terms, "log_sum", dims, keepdims, real)
    return calls.binary(total, peak.reshape(total.shape), "add", dtype=dtype)


def _reduce(
    alg: str, node: Context, x: Value, axes: Value = None, *, keepdims: int = 1, noop_with_empty_axes: int = 0
) -> Value:
    dims = () if axes is None else tuple(node.axes(axes, x.ndim))
    dims = dims if dims or noop_with_empty_axes else tuple(range(x.ndim))
    if dtypes.is_float(x.dtype) or alg in ("sum", "prod", "min", "max"):
        return _reduced(x, alg, dims, bool(keepdims), node.dtype or x.dtype)
    return converted(_reduced(converted(x, dtypes.F64), alg, dims, bool(keepdims), dtypes.F64), x.dtype)


def _arg(alg: str, node: Context, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0) -> Value:
    axis = checks.axis("axis", axis, x.ndim)
    if not select_last_index:
        return calls.reduce(x, alg, axis, bool(keepdims))
    from_the_end = post.eltwise("linear", -1, x.shape[axis] - 1)
    return calls.reduce(calls.sliced(x, axis, None, None, -1), alg, axis, bool(keepdims), post_ops=[from_the_end])


def _global_pool(alg: str, node: Context, x: Value) -> Value:
    return calls.reduce(x, alg, tuple(range(2, x.ndim)), True)


family(_reduce, {"ReduceSum": "sum", "ReduceProd": "prod", "ReduceMin": "min", "ReduceMax": "max"})
family(_reduce, {"ReduceMean": "mean", "ReduceL1": "norm_l1", "ReduceL2": "norm_l2", "ReduceSumSquare": "sum_square"})
family(_reduce, {"ReduceLogSum": "log_sum", "ReduceLogSumExp": "log_sum_exp"})
family(_arg, {"ArgMax": "argmax", "ArgMin": "argmin"})
family(_global_pool, {"GlobalAveragePool": "mean", "GlobalMaxPool": "max"})


@operator("GlobalLpPool")
def global_lp_pool(node: Context, x: Value, *, p: int = 2) -> Value:
    powers = calls.eltwise(x, "abs", post_ops=[post.eltwise("pow", 1, p)], dtype=dtypes.float_for(x.dtype))
    root = post.eltwise("pow", 1, 1 / p)
    return calls.reduce(powers, "sum", tuple(range(2, x.ndim)), True, post_ops=[root], dtype=x.dtype)


def _running(alg: str, node: Context, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
    return calls.accumulate(x, alg, node.number(axis), bool(exclusive), bool(reverse), dtype=node.dtype or x.dtype)


family(_running, {"CumSum": "sum", "CumProd": "prod"})
