"""The twins of convolution and its transpose."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import conv as problems
from .evaluation import Evaluation
from .product import finish_product


def conv(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: int | Sequence[int] = 1,
    padding: Any = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
    scale: Any = None,
    x_zero_point: Any = 0,
    w_zero_point: Any = 0,
    math: str = "strict",
) -> np.ndarray:
    inputs = problems.call_inputs(x, w, bias, scale, x_zero_point, w_zero_point)
    parameters = stride, padding, dilation, groups, math
    evaluation = Evaluation(problems.conv, parameters, inputs, post_ops, dtype, layout, out, numbers_from=2)
    return _finish(evaluation)


def conv_transpose(
    x: Any,
    w: Any,
    bias: Any = None,
    stride: int | Sequence[int] = 1,
    padding: Any = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    output_padding: int | Sequence[int] = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
    scale: Any = None,
    x_zero_point: Any = 0,
    w_zero_point: Any = 0,
    math: str = "strict",
) -> np.ndarray:
    inputs = problems.call_inputs(x, w, bias, scale, x_zero_point, w_zero_point)
    parameters = stride, padding, dilation, groups, output_padding, math
    evaluation = Evaluation(problems.conv_transpose, parameters, inputs, post_ops, dtype, layout, out, numbers_from=2)
    return _finish(evaluation)


def _finish(evaluation: Evaluation[problems.Conv]) -> np.ndarray:
    """With w as (groups, O / groups, C / groups, ...), which is how its zero point broadcasts."""
    problem, operands = evaluation.problem, evaluation.operands
    w = operands["b"].reshape(problem.groups, len(operands["b"]) // problem.groups, *problem.b.shape[1:])
    operands["b"] = w.swapaxes(1, 2) if problem.is_transposed else w
    if "b_zero_point" in operands:
        zero_points = np.broadcast_to(operands["b_zero_point"].ravel(), problem.dst.shape[1])
        operands["b_zero_point"] = zero_points.reshape(operands["b"].shape[:2] + (1,) * (w.ndim - 2))
    return finish_product(evaluation, partial(_scattered if problem.is_transposed else _gathered, problem))


def _gathered(problem: problems.Conv, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    padded = np.pad(x, [(0, 0), (0, 0), *((slide.before, slide.after) for slide in problem.slides)])
    result = np.zeros(problem.dst.shape, x.dtype)
    for weights, places in _taps(problem, w, result.shape[2:]):
        result += _mixed(padded[places], weights)
    return result


def _scattered(problem: problems.Conv, x: np.ndarray, w: np.ndarray) -> np.ndarray:
    shape = problem.dst.shape
    kept = [slice(slide.before, slide.before + n) for slide, n in zip(problem.slides, shape[2:], strict=True)]
    padded = np.zeros(shape[:2] + tuple(k.stop + s.after for k, s in zip(kept, problem.slides, strict=True)), x.dtype)
    for weights, places in _taps(problem, w, x.shape[2:]):
        padded[places] += _mixed(x, weights)
    return padded[slice(None), slice(None), *kept]


def _taps(problem: problems.Conv, w: np.ndarray, counts: Sequence[int]) -> Iterator[tuple[np.ndarray, Any]]:
    """Each tap's weights, and its places in the padded image."""
    for tap in np.ndindex(*w.shape[3:]):
        places = (
            slice(t * slide.dilation, t * slide.dilation + (count - 1) * slide.stride + 1, slide.stride)
            for t, slide, count in zip(tap, problem.slides, counts, strict=True)
        )
        yield w[..., *tap], (..., *places)


def _mixed(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A convolution with one tap."""
    groups, outputs, inputs = weights.shape
    sums = weights @ x.reshape(len(x), groups, inputs, np.prod(x.shape[2:]))
    return sums.reshape(len(x), groups * outputs, *x.shape[2:])
