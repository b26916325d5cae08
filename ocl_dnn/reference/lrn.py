"""The twins of LRN."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import lrn as problems
from .evaluation import Evaluation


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
    evaluation = Evaluation(problems.lrn, (size, alpha, beta, k, mode, training), (x,), post_ops, dtype, layout, out)
    problem, src = evaluation.problem, evaluation.floats("src")
    with np.errstate(all="ignore"):
        omega = _omega(src, problem.window)
        y = evaluation.finish(src * omega**-problem.window.beta)
        return (y, omega.astype(problem.workspace.dtype)) if problem.workspace else y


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
) -> np.ndarray:
    parameters, inputs = (size, alpha, beta, k, mode), (diff_dst, src, workspace)
    evaluation = Evaluation(problems.lrn_backward, parameters, inputs, (), dtype, layout, out)
    window, dy, x = evaluation.problem.window, evaluation.floats("diff_dst"), evaluation.floats("src")
    with np.errstate(all="ignore"):
        omega = _omega(x, window)
        spread = _window_sum(dy * x * omega ** (-window.beta - 1), window.dims, window.after, window.before)
        factor = 2 * window.alpha * window.beta / window.summands
        return evaluation.finish(dy * omega**-window.beta - factor * x * spread)


def _omega(x: np.ndarray, window: problems.Window) -> np.ndarray:
    return window.k + window.alpha / window.summands * _window_sum(x * x, window.dims, window.before, window.after)


def _window_sum(values: np.ndarray, dims: tuple[int, ...], before: int, after: int) -> np.ndarray:
    for dim in dims:
        rows = np.moveaxis(values, dim, 0)
        total = rows.copy()
        for distance in range(1, min(before + 1, len(rows))):
            total[distance:] += rows[:-distance]
        for distance in range(1, min(after + 1, len(rows))):
            total[:-distance] += rows[distance:]
        values = np.moveaxis(total, 0, dim)
    return values
