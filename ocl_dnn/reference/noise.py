"""The twin of random_normal."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import noise as problems
from .evaluation import Evaluation

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def random_normal(
    seed: Any,
    shape: int | Sequence[int],
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.random_normal, (shape,), (seed,), post_ops, dtype, layout, out)
    dst, start = evaluation.problem.dst, _mixed(evaluation.operands["src"].reshape(1).astype(np.uint64))
    bits = _mixed(start + np.arange(1, dst.size + 1, dtype=np.uint64) * _GOLDEN)
    radius, turns = np.sqrt(-2 * np.log(((bits >> 40) + 1) / 2**24)), (bits & 0xFFFFFF) / 2**24
    return evaluation.finish((radius * np.cos(2 * np.pi * turns)).reshape(dst.shape))


def _mixed(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's output function."""
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return bits ^ bits >> 31
