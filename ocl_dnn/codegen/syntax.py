"""Small pieces of OpenCL C: type names, literals and vector swizzles."""

import functools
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
_SIZES = {"float": 4, "double": 8} | {name: size for size, name in _SIGNED.items()}
_SHUFFLE_BYTES = 16


def suffix(width: int) -> str:
    return str(width) if width > 1 else ""


@functools.cache  # a dtype's name is slow to get
def c_type(dtype: np.dtype, width: int = 1) -> str:
    return _NAMES[dtype.name] + suffix(width)


def size_of(name: str) -> int:
    """The bytes of a scalar or vector type."""
    scalar = name.rstrip("0123456789")
    return _SIZES[scalar.removeprefix("u")] * int(name[len(scalar) :] or 1)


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
    return vector if count == width else vector + _swizzle(range(start, start + count))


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


def transposed(dtype: np.dtype, vectors: Sequence[str], width: int, prefix: str) -> tuple[list[str], list[str]]:
    """Statements, and then one expression per lane for the vector of that lane of all `vectors`.

    Rounds interleave two vectors within each 16 bytes, which a CPU does with one instruction and a GPU for free.
    """
    statements, height, vector = [], len(vectors), c_type(dtype, width)
    side = min(_SHUFFLE_BYTES // dtype.itemsize, width, height)
    half = side // 2
    for turn in range(side.bit_length() - 1):
        zipped = _swizzle(tuple(lane // 2 + lane % 2 * width // 2 for lane in range(width)))
        picks = [_swizzle(tuple(lane for lane in range(width) if lane // half % 2 == upper)) for upper in (0, 1)]
        pairs = [(vectors[first], vectors[first + half]) for first in range(height) if first % side < half]
        mixed = [f"(({vector})({a}{pick}, {b}{pick})){zipped}" for a, b in pairs for pick in picks]
        vectors = [f"{prefix}{turn}_{place}" for place in range(height)]
        statements += [f"const {vector} {name} = {value};" for name, value in zip(vectors, mixed, strict=True)]
    return statements, [
        joined(
            c_type(dtype, height), [lanes_of(v, width, lane - lane % side, side) for v in vectors[lane % side :: side]]
        )
        for lane in range(width)
    ]


@functools.cache
def _swizzle(lanes: range | tuple[int, ...]) -> str:
    return f".s{''.join(f'{lane:x}' for lane in lanes)}"
