"""Values that follow from attributes and shapes."""

import math
from collections.abc import Sequence

import numpy as np

from ...core import dtypes
from ...core.errors import InvalidArgument
from .. import calls
from ..calls import Value
from ..context import Context
from ..graph import dtype_of
from .registry import operator


@operator("Constant")
def constant(
    node: Context,
    *,
    value: np.ndarray | None = None,
    value_float: float | None = None,
    value_floats: Sequence[float] | None = None,
    value_int: int | None = None,
    value_ints: Sequence[int] | None = None,
) -> Value:
    choices = (value_float, np.float32), (value_floats, np.float32), (value_int, np.int64), (value_ints, np.int64)
    for given, dtype in (value, None), *choices:
        if given is not None:
            return np.asarray(given, dtype)
    raise InvalidArgument("it has no value")


@operator("ConstantOfShape")
def constant_of_shape(node: Context, shape: Value, *, value: np.ndarray | None = None) -> Value:
    return np.broadcast_to(np.float32(0) if value is None else value.reshape(()), node.ints(shape))


@operator("Shape")
def shape(node: Context, x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return np.array(x.shape[start:end], np.int64)


@operator("Size")
def size(node: Context, x: Value) -> Value:
    return np.array(x.size, np.int64)


@operator("Range")
def arange(node: Context, start: Value, limit: Value, delta: Value, *, stash_type: int = 1) -> Value:
    first, last, step = (node.read(x).reshape(()) for x in (start, limit, delta))
    dtype = dtypes.float_for(start.dtype) if dtypes.is_float(start.dtype) else dtypes.S64
    with np.errstate(all="ignore"):
        steps = float((last.astype(dtype) - first.astype(dtype)) / step.astype(dtype))
    if not math.isfinite(steps):
        raise InvalidArgument(f"there is no range from {first} to {last} in steps of {step}")
    count = max(math.ceil(steps), 0)
    calls.check_fits([count], start.dtype)
    return (first.astype(dtype) + np.arange(count, dtype=dtype) * step.astype(dtype)).astype(start.dtype)


@operator("EyeLike")
def eye_like(node: Context, x: Value, *, dtype: int = 0, k: int = 0) -> Value:
    rows, columns = x.shape
    return calls.binary(
        np.arange(rows)[:, None] + k, np.arange(columns), "eq", dtype=dtype_of(dtype) if dtype else x.dtype
    )
