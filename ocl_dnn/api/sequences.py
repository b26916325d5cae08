"""Accumulate and argsort."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import sequences as problems
from .dispatch import dispatch
from .tensor import Tensor


def accumulate(
    x: Any,
    alg: str = "sum",
    axis: int = -1,
    exclusive: bool = False,
    reverse: bool = False,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The running "sum" or "prod" along an axis. `exclusive` leaves out each element itself."""
    return dispatch(problems.accumulate, (alg, axis, exclusive, reverse), (x,), post_ops, dtype, layout, out)[0]


def argsort(
    x: Any,
    axis: int = -1,
    descending: bool = False,
    count: int | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The indices that sort each row along an axis, or only the first `count` of them. Ties keep their order."""
    return dispatch(problems.argsort, (axis, descending, count), (x,), post_ops, dtype, layout, out)[0]
