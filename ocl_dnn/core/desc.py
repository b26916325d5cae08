"""Descriptions of operands: all that a plan may depend on, and none of their data."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import checks, dtypes
from .errors import InvalidArgument
from .layout import MAX_RANK, Layout, as_layout, plain_layout

MAX_LANES = 16  # OpenCL's widest vector, and so the largest alignment worth knowing, in elements


class Compensation(NamedTuple):
    """The int32 arrays that follow int8 convolution weights in their buffer."""

    kinds: tuple[str, ...]
    channel_dims: int  # 1, or 2 with groups


class TensorDesc(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    layout: Layout
    strides: tuple[int, ...]  # in elements; for a blocked dim, from one whole block to the next
    offset_alignment: int = 0  # the power of two that divides the offset, or 0 when there is no offset
    compensation: Compensation | None = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def padded_shape(self) -> tuple[int, ...]:
        return self.layout.padded(self.shape)

    @property
    def padded_size(self) -> int:
        return math.prod(self.padded_shape)

    @property
    def is_dense(self) -> bool:
        dense = self.layout.dense_strides(self.shape)
        if self.strides == dense:
            return True
        counts = self._block_counts()
        return not self.size or all(n == 1 or a == b for n, a, b in zip(counts, self.strides, dense, strict=True))

    @property
    def span(self) -> tuple[int, int]:
        """The range of elements that the tensor reaches, from its offset."""
        if not self.size:
            return 0, 0
        reach = [(count - 1) * stride for count, stride in zip(self._block_counts(), self.strides, strict=True)]
        block = math.prod(size for size, _ in self.layout.blocks)
        return sum(min(step, 0) for step in reach), sum(max(step, 0) for step in reach) + block

    @property
    def compensation_start(self) -> int:
        return self.padded_size + -self.padded_size % 4

    @property
    def nbytes(self) -> int:
        """The size of a buffer that holds the tensor densely."""
        if not self.compensation:
            return self.padded_size * self.dtype.itemsize
        channels = math.prod(self.padded_shape[: self.compensation.channel_dims])
        return self.compensation_start + 4 * channels * len(self.compensation.kinds)

    def at_offset(self, offset: int) -> "TensorDesc":
        return self._replace(offset_alignment=math.gcd(offset, MAX_LANES) if offset else 0)

    def _block_counts(self) -> list[int]:
        return [-(-extent // self.layout.block(dim)) for dim, extent in enumerate(self.shape)]

    def __str__(self) -> str:
        return f"{self.dtype.name}[{'x'.join(map(str, self.shape))}]:{self.layout}"


class NumberDesc(NamedTuple):
    """A Python number. Its value is a kernel argument; an integer's bounds decide how wide exact arithmetic must be."""

    dtype: np.dtype
    bounds: tuple[int, int] | None = None
    shape: tuple[int, ...] = ()

    def __str__(self) -> str:
        return "number"


OperandDesc = TensorDesc | NumberDesc
Number = int | float
NUMBER_TYPES = (int, float, np.integer, np.floating, np.bool_, dtypes.BF16.type)

FLOAT_NUMBER = NumberDesc(dtypes.F64)
_BOOL_NUMBER = NumberDesc(dtypes.BOOL, (0, 1))
_SMALL_NUMBER = NumberDesc(dtypes.S32, (-(2**15), 2**15))
_LARGE_NUMBER = NumberDesc(dtypes.S64, dtypes.integer_range(dtypes.S64))


def describe_number(value: Any) -> tuple[Number, NumberDesc]:
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, int):
        return float(value), FLOAT_NUMBER
    if isinstance(value, bool):
        return value, _BOOL_NUMBER
    if not -(2**63) <= value < 2**63:
        raise InvalidArgument("an integer operand must fit in int64; pass a float")
    return value, _SMALL_NUMBER if abs(value) <= 2**15 else _LARGE_NUMBER


def as_shape(shape: Any, minimum: int = 0) -> tuple[int, ...]:
    extents = shape if np.iterable(shape) else (shape,)
    return tuple(checks.integer("an extent of shape", extent, minimum, 2**62) for extent in extents)


def check_rank(shape: tuple[int, ...]) -> None:
    if len(shape) > MAX_RANK:
        raise InvalidArgument(f"shape {shape} has {len(shape)} dims; the limit is {MAX_RANK}")


def laid_out(shape: tuple[int, ...], dtype: np.dtype, layout: Layout) -> TensorDesc:
    """Dense, and of any rank, as a planner's temporaries are."""
    return TensorDesc(shape, dtype, layout, layout.dense_strides(shape))


def dense_desc(shape: tuple[int, ...], dtype: np.dtype, layout: str | None = None) -> TensorDesc:
    check_rank(shape)
    parsed = plain_layout(len(shape)) if layout is None else as_layout(layout, len(shape))
    return laid_out(shape, dtype, parsed)
