"""Softmax and the norms."""

import math
from collections.abc import Callable

import numpy as np

import ocl_dnn as dnn

from ... import post
from ...core import checks, dtypes
from .. import calls
from ..calls import Value
from ..context import Context
from ..graph import dtype_of
from .arithmetic import converted
from .registry import family, operator


def _hardmax(x: Value, axis: int, dtype: np.dtype | None) -> Value:
    places = calls.along(np.arange(x.shape[axis]), axis, x.ndim)
    return calls.binary(calls.reduce(x, "argmax", axis, True), places, "eq", dtype=x.dtype)


def _along_rows(function: Callable[..., Value], node: Context, x: Value, *, axis: int | None = None) -> Value:
    """Before opset 13, a row also takes in the dims after the axis."""
    axis = checks.axis("axis", (-1 if node.opset >= 13 else 1) if axis is None else axis, x.ndim)
    if node.opset >= 13 or axis == x.ndim - 1:
        return function(x, axis, dtype=node.dtype)
    return function(x.reshape(*x.shape[:axis], math.prod(x.shape[axis:])), axis, dtype=node.dtype).reshape(x.shape)


family(_along_rows, {"Softmax": dnn.softmax, "LogSoftmax": dnn.log_softmax, "Hardmax": _hardmax})


@operator("LayerNormalization")
def layer_norm(
    node: Context,
    x: Value,
    scale: Value,
    shift: Value = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    y = dnn.layer_norm(x, scale, shift, axis, epsilon, dtype=node.dtype)
    if node.outputs == 1:
        return y
    mean, variance = _moments(x, tuple(range(axis % x.ndim, x.ndim)))
    inverse = calls.binary(variance, epsilon, "add", post_ops=[post.eltwise("pow", 1, -0.5)])
    return y, *(converted(statistic, dtype_of(stash_type)) for statistic in (mean, inverse))


@operator("RMSNormalization")
def rms_norm(
    node: Context, x: Value, scale: Value, *, axis: int = -1, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    return dnn.rms_norm(x, scale, axis, epsilon, dtype=node.dtype or scale.dtype)


@operator("InstanceNormalization")
def instance_norm(node: Context, x: Value, scale: Value, shift: Value, *, epsilon: float = 1e-5) -> Value:
    return dnn.group_norm(x, x.shape[1], scale, shift, epsilon)


@operator("GroupNormalization")
def group_norm(
    node: Context, x: Value, scale: Value, shift: Value, *, num_groups: int, epsilon: float = 1e-5, stash_type: int = 1
) -> Value:
    if node.opset < 21:  # the parameters were per group
        groups = np.arange(x.shape[1]) * num_groups // x.shape[1]
        scale, shift = calls.gather(scale, groups), calls.gather(shift, groups)
    return dnn.group_norm(x, num_groups, scale, shift, epsilon)


@operator("BatchNormalization", only={"training_mode": (0,)}, max_outputs=1, note="no training")
def batch_norm(
    node: Context,
    x: Value,
    scale: Value,
    shift: Value,
    mean: Value,
    variance: Value,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: int = 0,
) -> Value:
    return dnn.batch_norm(x, mean, variance, scale, shift, epsilon)


@operator("LRN")
def local_response(
    node: Context, x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1
) -> Value:
    return dnn.lrn(x, size, alpha, beta, bias)


@operator("LpNormalization", only={"p": (1, 2)})
def lp_norm(node: Context, x: Value, *, axis: int = -1, p: int = 2) -> Value:
    norm = calls.reduce(x, f"norm_l{p}", axis, True, dtype=dtypes.float_for(x.dtype))
    return calls.binary(x, calls.where(calls.binary(norm, 0, "eq"), 1, norm), "div", dtype=x.dtype)


def _moments(x: Value, dims: tuple[int, ...]) -> tuple[Value, Value]:
    mean = calls.reduce(x, "mean", dims, True, dtype=dtypes.float_for(x.dtype))
    return mean, calls.reduce(calls.binary(x, mean, "sub", post_ops=[post.eltwise("square")]), "mean", dims, True)
