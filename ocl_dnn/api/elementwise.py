"""Eltwise, binary, where and reorder."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import elementwise as problems
from .dispatch import dispatch
from .tensor import Tensor


def eltwise(
    x: Any,
    alg: str,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Apply the function `alg`, such as "relu" or "gelu_erf", to each element."""
    return dispatch(problems.eltwise, (alg, alpha, beta), (x,), post_ops, dtype, layout, out)[0]


def eltwise_backward(
    diff_dst: Any,
    alg: str,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    src: Any = None,
    dst: Any = None,
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The gradient with respect to the forward's input, from that input (`src`) or from its result (`dst`)."""
    return dispatch(problems.eltwise_backward, (alg, alpha, beta), (diff_dst, src, dst), (), dtype, layout, out)[0]


def binary(
    a: Any,
    b: Any,
    alg: str,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Combine two operands, which both broadcast, by `alg`, such as "add" or "gt"."""
    return dispatch(problems.binary, (alg,), (a, b), post_ops, dtype, layout, out, 0)[0]


def where(
    condition: Any,
    a: Any,
    b: Any,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """a where the condition holds, and b elsewhere. All three broadcast."""
    return dispatch(problems.where, (), (a, condition, b), post_ops, dtype, layout, out, 0)[0]


def reorder(
    x: Any,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
    compensation: Sequence[str] = (),
    groups: bool = False,
) -> Tensor:
    """Copy into another layout or dtype. `compensation` appends the "s8s8" or "asymmetric" sums to int8 weights."""
    return dispatch(problems.reorder, (compensation, groups), (x,), post_ops, dtype, layout, out)[0]
