"""Softmax and the norms."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import normalisation as problems
from .dispatch import dispatch
from .tensor import Tensor


def softmax(
    x: Any,
    axis: int = -1,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """exp(x) divided by its sum along `axis`."""
    return dispatch(problems.softmax, ("softmax", axis), (x,), post_ops, dtype, layout, out)[0]


def log_softmax(
    x: Any,
    axis: int = -1,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The logarithm of `softmax`, without its underflow."""
    return dispatch(problems.softmax, ("log_softmax", axis), (x,), post_ops, dtype, layout, out)[0]


def layer_norm(
    x: Any,
    scale: Any = None,
    shift: Any = None,
    axis: int = -1,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """(x - mean) / sqrt(variance + eps) * scale + shift, over `axis` and all dims after it."""
    inputs = x, scale, shift
    return dispatch(problems.layer_norm, ("layer_norm", axis, eps), inputs, post_ops, dtype, layout, out, 1)[0]


def rms_norm(
    x: Any,
    scale: Any = None,
    axis: int = -1,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """x / sqrt(mean of x^2 + eps) * scale, over `axis` and all dims after it."""
    inputs = x, scale, None
    return dispatch(problems.layer_norm, ("rms_norm", axis, eps), inputs, post_ops, dtype, layout, out, 1)[0]


def group_norm(
    x: Any,
    groups: int,
    scale: Any = None,
    shift: Any = None,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """`layer_norm` over each item's groups of channels, with a scale and a shift per channel."""
    return dispatch(problems.group_norm, (groups, eps), (x, scale, shift), post_ops, dtype, layout, out)[0]


def batch_norm(
    x: Any,
    mean: Any,
    var: Any,
    scale: Any = None,
    shift: Any = None,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """(x - mean) / sqrt(var + eps) * scale + shift, with each parameter given per channel."""
    return dispatch(problems.batch_norm, (eps,), (x, mean, var, scale, shift), post_ops, dtype, layout, out)[0]
