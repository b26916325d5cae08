"""Reductions."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import reduce as problems
from .dispatch import dispatch
from .tensor import Tensor


def reduce(
    x: Any,
    alg: str,
    axes: int | Sequence[int] | None = None,
    keepdims: bool = False,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Fold x over `axes`, by default all, with `alg`, such as "sum", "norm_l2" or "argmax"."""
    return dispatch(problems.reduce, (alg, axes, keepdims), (x,), post_ops, dtype, layout, out)[0]
