"""The twin of matmul."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import matmul as problems
from .evaluation import Evaluation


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
    inputs = problems.call_inputs(a, b, bias, scale, a_zero_point, b_zero_point)
    evaluation = Evaluation(problems.matmul, (math,), inputs, post_ops, dtype, layout, out, numbers_from=2)
    operands, accumulator = evaluation.operands, evaluation.problem.accumulator
    wide = dtypes.F64 if dtypes.is_float(accumulator) else dtypes.S64
    with np.errstate(all="ignore"):
        left, right = (operands[name].astype(wide) - operands.get(f"{name}_zero_point", 0) for name in "ab")
        product = np.asarray(left @ right)
    return evaluation.finish(product if wide == dtypes.F64 else product.astype(accumulator))
