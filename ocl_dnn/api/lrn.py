"""Local response normalisation."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import lrn as problems
from .dispatch import dispatch
from .tensor import Tensor


def lrn(
    x: Any,
    size: int = 5,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    mode: str = "across",
    *,
    training: bool = False,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Any:
    """x * (k + alpha * mean of x^2 over a window) ** -beta, "across" channels or "within" one.

    Returns a Tensor, or with `training=True` the pair (y, workspace).
    """
    outputs = dispatch(problems.lrn, (size, alpha, beta, k, mode, training), (x,), post_ops, dtype, layout, out)
    return tuple(outputs) if training else outputs[0]


def lrn_backward(
    diff_dst: Any,
    src: Any,
    size: int = 5,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    mode: str = "across",
    *,
    workspace: Any = None,
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The gradient of `lrn` with respect to its input."""
    parameters = (size, alpha, beta, k, mode)
    return dispatch(problems.lrn_backward, parameters, (diff_dst, src, workspace), (), dtype, layout, out)[0]
