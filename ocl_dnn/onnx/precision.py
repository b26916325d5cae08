"""precision="float16": which values of a float32 model are halved, and which would overflow or vanish."""

import math
from collections.abc import Sequence

import numpy as np

from ..api.creation import asarray
from ..api.tensor import Tensor
from ..core.dtypes import F16, F32
from .calls import Value, is_data

# Half precision enters at these, whose first inputs are converted. Other operators pass on what they get.
_HALVED_INPUTS = {
    **dict.fromkeys(("Conv", "ConvTranspose", "Gemm", "MatMul"), 2),
    **dict.fromkeys(("Attention", "RNN", "GRU", "LSTM"), 3),
    "Einsum": math.inf,
}
_BOUNDED = {"Softmax", "LayerNormalization", "RMSNormalization", "DequantizeLinear"}
_UNBOUNDED = {"Pow", "Exp", "CumSum", "CumProd", "ReduceSum", "ReduceSumSquare", "ReduceProd", "ReduceL1", "ReduceL2"}
_SCALING = {"Mul", "Div"}
_MIXING = {"Add", "Sub", "Sum", "Min", "Max", "Clip", "PRelu", "Where", "Concat", *_SCALING}
_LIMITS = np.finfo(F16)


def halved_inputs(operator: str, inputs: Sequence[Value]) -> list[Value]:
    if _is_outer_product(operator, inputs):
        return list(inputs)
    is_embedding = operator == "Gather" and isinstance(inputs[0], np.ndarray) and inputs[0].ndim > 1 and is_data(inputs)
    count = 1 if is_embedding and inputs[0].dtype == F32 and _fits(inputs[0]) else _HALVED_INPUTS.get(operator, 0)
    return [asarray(x, dtype=F16) if place < count and x.dtype == F32 else x for place, x in enumerate(inputs)]


def result_dtype(operator: str, inputs: Sequence[Value]) -> np.dtype | None:
    """None leaves it to the primitive."""
    halves, singles = ([x for x in inputs if x is not None and x.dtype == dtype] for dtype in (F16, F32))
    if operator in _BOUNDED:
        return F16 if singles else None
    if not halves or operator not in _UNBOUNDED | _MIXING:
        return None
    if operator in _UNBOUNDED or (operator == "Mul" and inputs[0] is inputs[1]):
        return F32

    def is_harmless(x: Value) -> bool:
        """A constant within range, or a statistic that rescales the halves, as in a norm."""
        return operator in _SCALING and x.size < halves[0].size if isinstance(x, Tensor) else _fits(x)

    return F16 if all(map(is_harmless, singles)) else F32


def _is_outer_product(operator: str, inputs: Sequence[Value]) -> bool:
    """Halving one saves nothing, and rotary embeddings make their angles so: positions times frequencies."""
    if operator not in ("MatMul", "Einsum") or any(x.dtype != F32 for x in inputs):
        return False
    return inputs[0].shape[-1:] == (1,) if operator == "MatMul" else all(x.ndim == 1 for x in inputs)


def _fits(constant: np.ndarray) -> bool:
    largest = float(np.abs(constant).max(initial=0, where=np.isfinite(constant)))
    return not largest or float(_LIMITS.tiny) <= largest <= float(_LIMITS.max)
