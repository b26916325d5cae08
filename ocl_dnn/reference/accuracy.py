"""How far a result lies from another, and how far rounding explains."""

import numpy as np

from ..core import dtypes
from ..core.problems.attention import Attention
from ..core.problems.base import Problem
from ..core.problems.product import Product
from ..core.problems.rnn import Rnn, RnnBackward

_TOLERANCES = {dtypes.F64: 1e-10, dtypes.F32: 1e-4, dtypes.F16: 2e-3, dtypes.BF16: 1.6e-2}
_TF32_TOLERANCE = 8e-3
_RECURRENT_SLACK = 4  # each step of a recurrent network inherits the roundings of those before it
_RECURRENT_STEPS = 2.01  # a code at a tie may round either way, and later steps follow it
# Tensor cores round attention's weights. That error follows the size of v, of which the result is a far smaller mean.
ROUNDED_WEIGHTS_SLACK = 8


def disagreement(
    got: np.ndarray, want: np.ndarray, problem: Problem | None = None, step: float = 0, floor: float = 0
) -> tuple[float, float]:
    """The largest error, and the largest that rounding explains: in want's dtype, and on the way through `problem`.

    For floats it is relative to |want| plus want's typical size, or `floor` if that is more. For integers it is in
    steps, as it is for floats that come from integers `step` apart.
    """
    if got.shape != want.shape:
        return np.inf, 0
    is_float, dtype = dtypes.is_float(want.dtype), want.dtype
    got, want = got.astype(dtypes.F64), want.astype(dtypes.F64)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    with np.errstate(all="ignore"):
        errors = abs(got[differs] - want[differs])
        if is_float and errors.size:
            finite = np.isfinite(want)
            errors /= step or abs(want[differs]) + max(floor, np.sum(abs(want), where=finite) / finite.sum())
    largest = float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))
    return largest, _tolerance(dtype, problem)


def _tolerance(dtype: np.dtype, problem: Problem | None) -> float:
    if isinstance(problem, Rnn | RnnBackward):
        network = problem.network
        if network.is_quantized:
            return _RECURRENT_STEPS
        narrowest = max(_TOLERANCES[dtype], _TOLERANCES[network.dtype])
        return max(_RECURRENT_SLACK * narrowest, _TF32_TOLERANCE * (network.math == "tf32"))
    if isinstance(problem, Attention) and problem.q.dtype.itemsize == 2 and dtypes.is_float(dtype):
        return max(_TOLERANCES[dtype], ROUNDED_WEIGHTS_SLACK * _TOLERANCES[problem.q.dtype])
    if not dtypes.is_float(dtype):
        return 0 if dtype == dtypes.BOOL or (problem and problem.chain.last.bounds) else 1
    if isinstance(problem, Product) and problem.accumulator == dtypes.F32:
        return max(_TOLERANCES[dtype], _TF32_TOLERANCE if problem.math == "tf32" else _TOLERANCES[dtypes.F32])
    return _TOLERANCES[dtype]
