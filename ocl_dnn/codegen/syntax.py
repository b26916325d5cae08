"""Small pieces of OpenCL C: type names, literals and vector swizzles."""

import math
from collections.abc import Sequence

import numpy as np

from ..core import dtypes

_NAMES = {
    "float32": "float",
    "float64": "double",
    "float16": "ushort",  # bits: arithmetic on half needs an extension
    "bfloat16": "ushort",
    "bool": "uchar",
    "int8": "char",
    "uint8": "uchar",
    "int32": "int",
    "uint32": "uint",
    "int64": "long",
    "uint64": "ulong",
}
_SIGNED = {1: "char", 2: "short", 4: "int", 8: "long"}


def suffix(width: int) -> str:
    return str(width) if width > 1 else ""


def c_type(dtype: np.dtype, width: int = 1) -> str:
    return _NAMES[dtype.name] + suffix(width)


def signed_type(itemsize: int, width: int = 1) -> str:
    return _SIGNED[itemsize] + suffix(width)


def literal(value: float, dtype: np.dtype) -> str:
    """The shortest text that reads back as exactly `value` rounded to float32, float64, int32 or int64."""
    if not dtypes.is_float(dtype):
        low, high = dtypes.integer_range(dtype)
        number, unit = int(min(max(value, low), high)), "L" if dtype == dtypes.S64 else ""
        return f"({low + 1}{unit} - 1)" if number == low else f"{number}{unit}"
    rounded = dtypes.convert(np.array(value, dtypes.F64), dtype)[()]
    if math.isinf(rounded):
        return f"({c_type(dtype)}){'-' if rounded < 0 else ''}INFINITY"
    return str(rounded) + ("f" if dtype == dtypes.F32 else "")


def plus(expression: str, constant: int) -> str:
    return f"{expression} {'-' if constant < 0 else '+'} {abs(constant)}" if constant else expression


def times(expression: str, factor: int | str) -> str:
    return expression if factor == 1 else f"{expression} * {factor}"


def lanes_of(vector: str, width: int, start: int, count: int) -> str:
    """`count` lanes of a vector from lane `start`; count must be a vector width."""
    return vector if count == width else f"{vector}.s{''.join(f'{lane:x}' for lane in range(start, start + count))}"


def joined(vector_type: str, parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({vector_type})({', '.join(parts)})"


def lane_numbers(itemsize: int, width: int) -> str:
    return joined(signed_type(itemsize, width), [str(lane) for lane in range(width)])


def window(scalar_type: str, width: int, low: str, high: str, shift: int) -> str:
    """The `width` lanes that start at lane `shift` of two vectors side by side."""
    if not shift:
        return low
    parts = []
    for vector, start, stop in ((low, shift, width), (high, 0, shift)):
        while start < stop:
            count = 1 << (stop - start).bit_length() - 1
            parts.append(lanes_of(vector, width, start, count))
            start += count
    return joined(f"{scalar_type}{width}", parts)


def transposed(scalar_type: str, vectors: Sequence[str], width: int, prefix: str) -> tuple[list[str], list[str]]:
    """Statements, and then one expression per lane for the vector of that lane of all `vectors`.

    Each round parts even lanes from odd ones, which a CPU does with one shuffle and a GPU for free.
    """
    statements, height = [], len(vectors)
    for turn in range(width.bit_length() - 1 if height > 1 else 0):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        halves = [f"({scalar_type}{width})({a}.{half}, {b}.{half})" for half in ("even", "odd") for a, b in pairs]
        vectors = [f"{prefix}{turn}_{place}" for place in range(height)]
        statements += [
            f"const {scalar_type}{width} {name} = {half};" for name, half in zip(vectors, halves, strict=True)
        ]
    part = min(width, height)
    parts = [lanes_of(vector, width, start, part) for vector in vectors for start in range(0, width, part)]
    count = height // part
    return statements, [joined(f"{scalar_type}{height}", parts[i : i + count]) for i in range(0, len(parts), count)]
