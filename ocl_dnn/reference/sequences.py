"""The twins of accumulate and argsort."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import sequences as problems
from .evaluation import Evaluation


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
) -> np.ndarray:
    evaluation = Evaluation(problems.accumulate, (alg, axis, exclusive, reverse), (x,), post_ops, dtype, layout, out)
    values, fold = evaluation.values("src"), np.cumulative_sum if alg == "sum" else np.cumulative_prod
    way = slice(None, None, -1 if reverse else 1)
    rows = np.moveaxis(values, axis, 0)[way]
    with np.errstate(all="ignore"):
        running = fold(rows, axis=0, dtype=np.result_type(values, np.int64), include_initial=True)
    return evaluation.finish(np.moveaxis((running[:-1] if exclusive else running[1:])[way], 0, axis))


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
) -> np.ndarray:
    evaluation = Evaluation(problems.argsort, (axis, descending, count), (x,), post_ops, dtype, layout, out)
    values = evaluation.operands["src"]
    rows = np.moveaxis(values if values.dtype.kind in "biu" else values.astype(np.float64), axis, 0)
    if descending:
        order = len(rows) - 1 - np.argsort(rows[::-1], 0, stable=True)[::-1]
    else:
        order = np.argsort(rows, 0, stable=True)
    return evaluation.finish(np.moveaxis(order[:count], 0, axis))
