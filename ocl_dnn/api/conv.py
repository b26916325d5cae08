"""Convolution and its transpose."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import conv as problems
from .dispatch import dispatch
from .tensor import Tensor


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
) -> Tensor:
    """Convolve x (N, C, ...) with w (O, C / groups, ...) over 1 to 3 spatial dims.

    `bias`, `scale` and `w_zero_point` are numbers, or one per output channel. Dtypes and `math` are as in `matmul`.
    """
    inputs = problems.call_inputs(x, w, bias, scale, x_zero_point, w_zero_point)
    parameters = stride, padding, dilation, groups, math
    return dispatch(problems.conv, parameters, inputs, post_ops, dtype, layout, out, numbers_from=2)[0]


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
) -> Tensor:
    """The gradient of `conv` by its input, for w of shape (C, O / groups, ...). Strides enlarge the result."""
    inputs = problems.call_inputs(x, w, bias, scale, x_zero_point, w_zero_point)
    parameters = stride, padding, dilation, groups, output_padding, math
    return dispatch(problems.conv_transpose, parameters, inputs, post_ops, dtype, layout, out, numbers_from=2)[0]
