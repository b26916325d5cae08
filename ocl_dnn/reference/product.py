"""What the twins of matmul and convolution share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import dtypes
from .evaluation import Evaluation


def finish_product(evaluation: Evaluation[Any], multiply: Callable[[np.ndarray, np.ndarray], Any]) -> np.ndarray:
    """Multiply a and b, widened and less their zero points, and run the chain."""
    operands, accumulator = evaluation.operands, evaluation.problem.accumulator
    wide = dtypes.F64 if dtypes.is_float(accumulator) else dtypes.S64
    with np.errstate(all="ignore"):
        a, b = (operands[name].astype(wide) - operands.get(f"{name}_zero_point", 0) for name in "ab")
        sums = np.asarray(multiply(a, b))
    return evaluation.finish(sums if wide == dtypes.F64 else sums.astype(accumulator))
