"""Matrix multiplication."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import matmul as problems
from ..core.problems.product import call_inputs
from .dispatch import dispatch
from .tensor import Tensor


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
) -> Tensor:
    """scale * (a - a_zero_point) @ (b - b_zero_point) + bias, batched as in NumPy.

    Integer inputs give int32, or float32 with a `scale`; an int32 bias is then added before the scale.
    `math="tf32"` lets tensor cores round float32 inputs to TF32.
    """
    inputs = call_inputs(a, b, bias, scale, a_zero_point, b_zero_point)
    return dispatch(problems.matmul, (math,), inputs, post_ops, dtype, layout, out, numbers_from=2)[0]
