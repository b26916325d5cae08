"""The twins of concat, pad, gather and scatter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import copies as problems
from .evaluation import Evaluation

_COMBINE: dict[str, Any] = {
    "replace": lambda old, new: new,
    "add": np.add,
    "mul": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
}


def concat(
    tensors: Sequence[Any],
    axis: int = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.concat, (axis,), problems.as_parts(tensors), post_ops, dtype, layout, out)
    problem = evaluation.problem
    return evaluation.finish(np.concatenate([evaluation.values(name) for name in problem.inputs], problem.dim))


def pad(
    x: Any,
    widths: Any,
    mode: str = "constant",
    value: float = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.pad, (widths, mode), (x, value), post_ops, dtype, layout, out, 1)
    problem, src, filler = evaluation.problem, evaluation.values("src"), evaluation.operands["value"]
    if dtypes.is_float(filler.dtype) or dtypes.is_float(problem.src.dtype):
        filler = dtypes.convert(filler, dtypes.float_for(problem.src.dtype))
    constant = {"constant_values": dtypes.convert(filler, problem.src.dtype).astype(src.dtype)}
    options: Any = {"mode": mode} | (constant if mode == "constant" else {})
    return evaluation.finish(np.pad(src, problem.widths, **options) if src.ndim else src)


def gather(
    x: Any,
    indices: Any,
    axis: int = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.gather, (axis,), (x, indices), post_ops, dtype, layout, out)
    src, picks = evaluation.values("src"), evaluation.operands["indices"]
    problems.check_indices(picks, src.shape, axis)
    return evaluation.finish(np.asarray(np.take(src, picks, evaluation.problem.dim)))


def scatter(
    x: Any,
    indices: Any,
    updates: Any,
    axis: int = 0,
    alg: str = "replace",
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.scatter, (axis, alg), (x, indices, updates), post_ops, dtype, layout, out)
    src, places = evaluation.values("src"), evaluation.operands["indices"]
    problems.check_indices(places, src.shape, axis)
    result = np.moveaxis(src, axis, 0).astype(np.result_type(src, np.int64))
    with np.errstate(all="ignore"):
        for place, update in zip(places, np.moveaxis(evaluation.values("updates"), axis, 0), strict=True):
            result[place] = _COMBINE[alg](result[place], update)
    return evaluation.finish(np.moveaxis(result, 0, axis))
