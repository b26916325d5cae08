"""When a CPU takes a product with few rows the other way round, so that it is the small operand that is packed."""

from ...core.abilities import Abilities
from .gemm import SKINNY_ROWS, Gemm

_MIN_SIZE = 4096  # of rhs; with less, the packing's launch costs more than it saves
_DOT_ROWS = 1, 4  # for which `skinny` is faster, given depth enough to pay for adding up its lanes
_MIN_DEPTH = 64  # for more than a few rows; with less, transposing the result costs what packing rhs would
_MAX_ROWS = 128  # with more, packing rhs costs little beside the products


def is_better_turned(gemm: Gemm, device: Abilities) -> bool:
    most_rows = min(gemm.length, _MAX_ROWS) if gemm.length >= _MIN_DEPTH else SKINNY_ROWS
    if gemm.patches or gemm.rows > most_rows or gemm.columns <= max(gemm.rows, SKINNY_ROWS):
        return False
    lanes = device.vector_bytes // gemm.accumulator.itemsize
    is_for_dots = any(gemm.rows <= rows and gemm.length >= 2 * lanes * rows for rows in _DOT_ROWS)
    return not is_for_dots and _is_read_in_place(gemm)


def _is_read_in_place(gemm: Gemm) -> bool:
    """Whether register tiles could take rhs as their lhs without a copy, and have no packed one at hand."""
    rhs = gemm.sides[1]
    is_ready = rhs.dtype == gemm.accumulator and rhs.is_plain and "rhs_zero_point" not in gemm.operands
    is_ready &= gemm.columns * gemm.length >= _MIN_SIZE
    return is_ready and rhs.is_depth_major and "lhs" in gemm.operands and gemm.names["rhs"] not in gemm.constants
