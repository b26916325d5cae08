"""The twins of reductions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import reduce as problems
from .evaluation import Evaluation

_FOLDS: dict[str, Callable[..., np.ndarray]] = {
    "sum": np.sum,
    "mean": lambda rows, axis: rows.sum(axis) / rows.shape[axis],
    "prod": np.prod,
    "norm_l1": lambda rows, axis: abs(rows).sum(axis),
    "norm_l2": lambda rows, axis: np.sqrt((rows * rows).sum(axis)),
    "min": np.min,
    "max": np.max,
    "argmin": np.argmin,
    "argmax": np.argmax,
}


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
) -> np.ndarray:
    evaluation = Evaluation(problems.reduce, (alg, axes, keepdims), (x,), post_ops, dtype, layout, out)
    problem = evaluation.problem
    src = evaluation.operands["src"] if problem.alg.startswith("arg") else evaluation.values("src")
    src = src.astype(dtypes.F64 if dtypes.is_float(src.dtype) else dtypes.S64)
    rows = np.moveaxis(src, problem.dims, range(-len(problem.dims), 0))
    length = math.prod(src.shape[dim] for dim in problem.dims)
    with np.errstate(all="ignore"):
        return evaluation.finish(np.asarray(_FOLDS[problem.alg](rows.reshape(*problem.dst.shape, length), axis=-1)))
