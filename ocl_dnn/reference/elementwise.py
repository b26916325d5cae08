"""The twins of eltwise, binary, where and reorder."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import elementwise as problems
from .evaluation import Evaluation


def eltwise(
    x: Any,
    alg: str,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _result(Evaluation(problems.eltwise, (alg, alpha, beta), (x,), post_ops, dtype, layout, out))


def eltwise_backward(
    diff_dst: Any,
    alg: str,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    src: Any = None,
    dst: Any = None,
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    inputs = (diff_dst, src, dst)
    return _result(Evaluation(problems.eltwise_backward, (alg, alpha, beta), inputs, (), dtype, layout, out))


def binary(
    a: Any,
    b: Any,
    alg: str,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _result(Evaluation(problems.binary, (alg,), (a, b), post_ops, dtype, layout, out, 0))


def where(
    condition: Any,
    a: Any,
    b: Any,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> np.ndarray:
    return _result(Evaluation(problems.where, (), (a, condition, b), post_ops, dtype, layout, out, 0))


def reorder(
    x: Any,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
    compensation: Sequence[str] = (),
    groups: bool = False,
) -> np.ndarray:
    return _result(Evaluation(problems.reorder, (compensation, groups), (x,), post_ops, dtype, layout, out))


def _result(evaluation: Evaluation[problems.Elementwise]) -> np.ndarray:
    return evaluation.finish(evaluation.values("src"))
