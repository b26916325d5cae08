"""The twins of pooling and resampling."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import spatial as problems
from ..core.problems.sliding import Slide
from .evaluation import Evaluation


def pool(
    x: Any,
    alg: str,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: Any = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    parameters = alg, kernel, stride, padding, dilation, ceil_mode, count_include_pad
    evaluation = Evaluation(problems.pool, parameters, (x,), post_ops, dtype, layout, out)
    problem, values = evaluation.problem, evaluation.values("src")
    with np.errstate(all="ignore"):
        for dim, slide in enumerate(problem.slides, 2):
            values = np.moveaxis(_pooled(np.moveaxis(values, dim, -1), problem, slide, problem.dst.shape[dim]), -1, dim)
    return evaluation.finish(values)


def resample(
    x: Any,
    size: int | Sequence[int],
    mode: str = "nearest",
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.resample, (size, mode), (x,), post_ops, dtype, layout, out)
    values = evaluation.values("src")
    for dim, count in enumerate(evaluation.problem.dst.shape[2:], 2):
        values = np.moveaxis(_resampled(np.moveaxis(values, dim, -1), count, mode), -1, dim)
    return evaluation.finish(values)


def _pooled(rows: np.ndarray, problem: problems.Pool, slide: Slide, count: int) -> np.ndarray:
    """Along the last dim. Both the maximum and the average of a box can be taken one dim at a time."""
    extent = rows.shape[-1]
    places = np.arange(count)[:, None] * slide.stride + np.arange(slide.size) * slide.dilation - slide.before
    taps, inside = rows[..., places.clip(0, extent - 1)], (places >= 0) & (places < extent)
    if problem.alg == "max":
        lowest = -np.inf if dtypes.is_float(rows.dtype) else dtypes.integer_range(rows.dtype)[0]
        return taps.max(-1, initial=lowest, where=inside)
    counted = places < extent + slide.after if problem.count_include_pad else inside
    return taps.sum(-1, where=inside) / counted.sum(-1)


def _resampled(rows: np.ndarray, count: int, mode: str) -> np.ndarray:
    """Along the last dim."""
    extent = rows.shape[-1]
    if mode == "nearest" or count == extent:
        return rows[..., np.arange(count) * extent // count]
    low, rest = np.divmod(np.maximum((2 * np.arange(count) + 1) * extent - count, 0), 2 * count)
    weight = rest / (2 * count)
    with np.errstate(all="ignore"):
        return rows[..., low] * (1 - weight) + rows[..., np.minimum(low + 1, extent - 1)] * weight
