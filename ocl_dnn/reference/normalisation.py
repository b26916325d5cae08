"""The twins of softmax and the norms."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import normalisation as problems
from .evaluation import Evaluation


def softmax(
    x: Any,
    axis: int = -1,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _normalised(Evaluation(problems.softmax, ("softmax", axis), (x,), post_ops, dtype, layout, out))


def log_softmax(
    x: Any,
    axis: int = -1,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _normalised(Evaluation(problems.softmax, ("log_softmax", axis), (x,), post_ops, dtype, layout, out))


def layer_norm(
    x: Any,
    scale: Any = None,
    shift: Any = None,
    axis: int = -1,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    inputs = x, scale, shift
    return _normalised(
        Evaluation(problems.layer_norm, ("layer_norm", axis, eps), inputs, post_ops, dtype, layout, out, 1)
    )


def rms_norm(
    x: Any,
    scale: Any = None,
    axis: int = -1,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    inputs = x, scale, None
    return _normalised(
        Evaluation(problems.layer_norm, ("rms_norm", axis, eps), inputs, post_ops, dtype, layout, out, 1)
    )


def group_norm(
    x: Any,
    groups: int,
    scale: Any = None,
    shift: Any = None,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _normalised(Evaluation(problems.group_norm, (groups, eps), (x, scale, shift), post_ops, dtype, layout, out))


def batch_norm(
    x: Any,
    mean: Any,
    var: Any,
    scale: Any = None,
    shift: Any = None,
    eps: float = 1e-5,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    evaluation = Evaluation(problems.batch_norm, (eps,), (x, mean, var, scale, shift), post_ops, dtype, layout, out)
    src, mean, var = map(evaluation.floats, ("src", "mean", "var"))
    with np.errstate(all="ignore"):
        y = (src - mean) / np.sqrt(var + evaluation.problem.eps)
        return evaluation.finish(y if scale is None else y * evaluation.floats("scale"))


def _normalised(evaluation: Evaluation[problems.Normalisation]) -> np.ndarray:
    problem, x = evaluation.problem, evaluation.floats("src")
    if not x.size:
        return evaluation.finish(x)
    x, dims = (x.reshape(len(x), problem.groups, -1), (2,)) if problem.groups else (x, problem.dims)
    with np.errstate(all="ignore"):
        if problem.name.endswith("softmax"):
            x = x - x.max(dims, keepdims=True)
            total = np.exp(x).sum(dims, keepdims=True)
            y = np.exp(x) / total if problem.name == "softmax" else x - np.log(total)
        else:
            x = x if problem.name == "rms_norm" else x - x.mean(dims, keepdims=True)
            y = x / np.sqrt((x * x).mean(dims, keepdims=True) + problem.eps)
    return evaluation.finish(y.reshape(problem.src.shape))
