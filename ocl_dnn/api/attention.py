"""Scaled dot-product attention."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import attention as problems
from .dispatch import dispatch
from .tensor import Tensor


def attention(
    q: Any,
    k: Any,
    v: Any,
    mask: Any = None,
    causal: bool = False,
    scale: float | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """softmax(scale * q @ kᵀ + mask) @ v, on tensors of shape (batch, heads, length, width).

    `scale` defaults to 1 / sqrt(width). A bool mask's True attends, and a query that sees no key gives 0. With
    `causal`, the last query lines up with the last key. k and v may have fewer heads than q.
    """
    return dispatch(problems.attention, (causal, scale), (q, k, v, mask), post_ops, dtype, layout, out)[0]
