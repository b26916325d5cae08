"""Expressions that turn a stored dtype into the running value's, and back."""

import numpy as np

from ..core import dtypes
from .kernel import Kernel
from .syntax import c_type, literal

_NARROW_FLOATS = {dtypes.F16: "F16", dtypes.BF16: "BF16"}


def widened(kernel: Kernel, stored: str, source: np.dtype, target: np.dtype, width: int) -> str:
    """To float32, float64, int32 or int64, which is never an integer if the source is a float."""
    if source == target:
        return stored
    if source in _NARROW_FLOATS:
        return widened(
            kernel, _call(kernel, f"float_from_{_NARROW_FLOATS[source]}", stored, width), dtypes.F32, target, width
        )
    if source.itemsize == 1 and target == dtypes.F32 and width >= 4 and kernel.device.inline_ptx:
        return _call(kernel, f"float_from_{c_type(source)}", stored, width)
    return f"convert_{c_type(target, width)}({stored})"


def narrowed(
    kernel: Kernel, value: str, source: np.dtype, target: np.dtype, width: int, bounds: tuple[int, int] | None = None
) -> str:
    """From float32, float64, int32 or int64: rounded to nearest even and saturated, with NaN as integer 0."""
    if source == target:
        return value
    vector = c_type(target, width)
    if target == dtypes.BOOL:
        return f"(convert_{vector}({value} != 0) & ({vector})1)"
    if target in _NARROW_FLOATS:
        if source == dtypes.F64:
            single = _call(kernel, "float_rounded_to_odd", value, width)
        else:
            single = widened(kernel, value, source, dtypes.F32, width)
        return _call(kernel, f"{_NARROW_FLOATS[target]}_from_float", single, width)
    if dtypes.is_float(target):
        return f"convert_{vector}({value})"
    if not dtypes.is_float(source):
        low, high = dtypes.integer_range(target)
        if target.itemsize < source.itemsize and not (bounds and low <= bounds[0] and bounds[1] <= high):
            value = f"min(max({value}, {literal(low, source)}), {literal(high, source)})"
        return f"convert_{vector}({value})"
    if source == dtypes.F32 and target.itemsize == 1:
        return _call(kernel, f"{c_type(target)}_from_float", value, width)
    return f"convert_{vector}_sat_rte({value} == {value} ? {value} : 0)"


def _call(kernel: Kernel, conversion: str, argument: str, width: int) -> str:
    name = conversion.lower()
    function = kernel.function(
        f"{name}_x{width}", "common/conversions.mako", "instance", macro=name.upper(), width=width
    )
    return f"{function}({argument})"
