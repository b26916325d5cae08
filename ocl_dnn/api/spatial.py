"""Pooling and resampling."""

from collections.abc import Sequence
from typing import Any

from ..core.chain import PostOp
from ..core.problems import spatial as problems
from .dispatch import dispatch
from .tensor import Tensor


def pool(
    x: Any,
    alg: str,
    kernel: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: Any = 0,
    dilation: int | Sequence[int] = 1,
    ceil_mode: bool = False,
    count_include_pad: bool = False,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """The "max" or "avg" of each window of the spatial dims. The stride is by default the kernel."""
    parameters = alg, kernel, stride, padding, dilation, ceil_mode, count_include_pad
    return dispatch(problems.pool, parameters, (x,), post_ops, dtype, layout, out)[0]


def resample(
    x: Any,
    size: int | Sequence[int],
    mode: str = "nearest",
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Resize the spatial dims to `size`, by "nearest" neighbours or "linear" interpolation."""
    return dispatch(problems.resample, (size, mode), (x,), post_ops, dtype, layout, out)[0]
