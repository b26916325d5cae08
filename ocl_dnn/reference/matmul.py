"""The twin of matmul."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.chain import PostOp
from ..core.problems import matmul as problems
from ..core.problems.product import call_inputs
from .evaluation import Evaluation
from .product import finish_product


def matmul(
    a: Any,
    b: Any,
    bias: Any = None,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
    scale: Any = None,
    a_zero_point: Any = 0,
    b_zero_point: Any = 0,
    math: str = "strict",
) -> np.ndarray:
    inputs = call_inputs(a, b, bias, scale, a_zero_point, b_zero_point)
    evaluation = Evaluation(problems.matmul, (math,), inputs, post_ops, dtype, layout, out, numbers_from=2)
    return finish_product(evaluation, np.matmul)
