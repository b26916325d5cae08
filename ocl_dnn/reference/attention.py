"""The twin of attention."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import attention as problems
from .evaluation import Evaluation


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
) -> np.ndarray:
    evaluation = Evaluation(problems.attention, (causal, scale), (q, k, v, mask), post_ops, dtype, layout, out)
    problem = evaluation.problem
    k, v = (evaluation.floats(name).repeat(problem.heads_per_group, axis=1) for name in "kv")
    with np.errstate(all="ignore"):
        scores = problem.scale * (evaluation.floats("q") @ k.swapaxes(2, 3))
        if problem.mask:
            mask = evaluation.floats("mask")
            scores = np.where(mask, scores, -np.inf) if problem.mask.dtype == dtypes.BOOL else scores + mask
        if problem.causal:
            queries, keys = scores.shape[2:]
            scores = np.where(np.tri(queries, keys, keys - queries), scores, -np.inf)
        weights = np.exp(scores - scores.max(axis=3, keepdims=True, initial=np.finfo(dtypes.F64).min))
        totals = weights.sum(axis=3, keepdims=True)
        return evaluation.finish(weights @ v / np.where(totals == 0, 1, totals))
