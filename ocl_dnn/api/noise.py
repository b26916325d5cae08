"""Random numbers."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import noise as problems
from .dispatch import dispatch
from .tensor import Tensor


def random_normal(
    seed: Any,
    shape: int | Sequence[int],
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Standard normal values that depend only on the integer `seed` and on each one's row-major place."""
    return dispatch(problems.random_normal, (shape,), (seed,), post_ops, dtype, layout, out)[0]
