"""The supported dtypes, their promotion, and how a value is rounded into one."""

import functools
from typing import Any

import ml_dtypes
import numpy as np

from .errors import InvalidArgument

F16, F32, F64 = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.float64)
BF16 = np.dtype(ml_dtypes.bfloat16)
S8, U8, S32, S64 = np.dtype(np.int8), np.dtype(np.uint8), np.dtype(np.int32), np.dtype(np.int64)
BOOL = np.dtype(np.bool_)

FLOATS = (F32, F16, BF16, F64)
ALL = (*FLOATS, S8, U8, S32, S64, BOOL)
_SUPPORTED = {dtype: dtype for dtype in ALL}


def as_dtype(value: Any, name: str = "dtype") -> np.dtype:
    """The supported, native-endian dtype that `value` names."""
    if isinstance(value, np.dtype) and value in _SUPPORTED:
        return _SUPPORTED[value]
    try:
        dtype = np.dtype(value).newbyteorder("=")
    except (TypeError, ValueError, SyntaxError):
        pass
    else:
        if dtype in _SUPPORTED:
            return _SUPPORTED[dtype]
    raise InvalidArgument(f"{name} is {value}; it must be one of {', '.join(dtype.name for dtype in ALL)}")


def is_float(dtype: np.dtype) -> bool:
    return dtype in FLOATS


@functools.cache
def integer_range(dtype: np.dtype) -> tuple[int, int]:
    return (0, 1) if dtype == BOOL else (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))


def float_for(*dtypes: np.dtype) -> np.dtype:
    """The float type in which data of these dtypes is computed."""
    return F64 if F64 in dtypes else F32


def promote(a: np.dtype, b: np.dtype) -> np.dtype:
    """NumPy's promotion, with bfloat16 ranked like float16 and int16 widened to int32."""
    if {a, b} == {F16, BF16}:
        return F32
    result = np.promote_types(F16 if a == BF16 else a, F16 if b == BF16 else b)
    if result == F16 and BF16 in (a, b):
        return BF16
    return result if result in ALL else S32


def host_array(value: Any, name: str) -> np.ndarray:
    """Anything that NumPy reads as an array of real numbers."""
    if isinstance(value, np.ma.MaskedArray):
        raise InvalidArgument(f"{name} is a masked array; pass its .filled(value)")
    try:
        array = np.asarray(value)
    except InvalidArgument:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        raise InvalidArgument(f"{name} is not an array: {error}") from error
    if array.dtype.kind not in "biuf" and array.dtype != BF16:
        raise InvalidArgument(f"{name} must hold real numbers; it is a {type(value).__name__} of {array.dtype}")
    return array


def convert(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert as a kernel's store does: round to nearest even, saturate integers, and turn NaN into integer 0."""
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        if is_float(dtype) or dtype == BOOL or np.can_cast(values.dtype, dtype):
            return values.astype(dtype, copy=False)
        low, high = integer_range(dtype)
        if values.dtype.kind not in "iu":
            values = np.rint(values.astype(F64))
        inside = np.where((values > low) & (values < high), values, 0).astype(dtype)
        return np.where(values >= high, dtype.type(high), np.where(values <= low, dtype.type(low), inside))
