"""What mma and wgmma share: the dtypes that they multiply, and getting operands into them."""

import numpy as np

from ...codegen.access import Access
from ...codegen.kernel import Kernel
from ...core import dtypes
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .gemm import SKINNY_ROWS, Gemm, Side
from .grid import Grid, require_addressable
from .packing import packed, with_line_sums

EXCHANGE_WORDS = 6  # per work-item, for the twins
STAGING_PITCH = 72  # sums from one row of a warp's staging area to the next
STAGING_BYTES = 8 * STAGING_PITCH * 4
_MIN_WORK_TO_ALIGN = 1 << 29  # products, below which a launch that only aligns an operand costs more than it gains

_BYTES, _HALVES = {dtypes.S8, dtypes.U8}, {dtypes.F16, dtypes.BF16}
_PTX_TYPES = {dtypes.F16: "f16", dtypes.BF16: "bf16", dtypes.F32: "tf32", dtypes.S8: "s8", dtypes.U8: "u8"}


def factor_dtypes(gemm: Gemm) -> dict[str, np.dtype]:
    """What each side is multiplied as. Bytes beside a 16-bit float become that float, which holds them exactly."""
    require_addressable(gemm)
    stored = {side.name: side.dtype for side in gemm.sides}
    kinds = set(stored.values())
    if kinds <= _BYTES or (kinds == {dtypes.F32} and gemm.allows_tf32):
        return stored
    if kinds == {dtypes.F32}:
        raise Unsupported("tensor cores would round float32, which only math='tf32' allows")
    floats = kinds - _BYTES
    if len(floats) > 1 or not floats <= _HALVES:
        raise Unsupported(f"tensor cores do not multiply {stored['lhs']} by {stored['rhs']}")
    if any(f"{name}_zero_point" in gemm.operands for name in stored):
        raise Unsupported("a 16-bit float may not hold a byte less its zero point")
    return dict.fromkeys(stored, floats.pop())


def must_pack(gemm: Gemm, side: Side) -> bool:
    """Whether more than its alignment keeps an operand from the tensor cores, which transpose only 16-bit types."""
    dtype = factor_dtypes(gemm)[side.name]
    in_order = side.is_depth_major or dtype.itemsize == 2
    return side.dtype != dtype or not in_order or not (side.is_plain or side.is_aligned)


def require_worthwhile(gemm: Gemm) -> None:
    rhs = gemm.sides[1]
    if (must_pack(gemm, rhs) or not rhs.is_aligned) and gemm.rows <= SKINNY_ROWS:
        raise Unsupported("with so few rows, packing the other operand would cost more than the product")


def pays_to_align(gemm: Gemm) -> bool:
    """A constant is aligned only once."""
    unaligned = [side for side in gemm.sides if not side.is_aligned and not must_pack(gemm, side)]
    if all(gemm.names[side.name] in gemm.constants for side in unaligned):
        return True
    return gemm.batches * gemm.rows * gemm.columns * gemm.length >= _MIN_WORK_TO_ALIGN


def prepared(gemm: Gemm, device: Abilities, *, align: bool) -> tuple[Plan, Gemm]:
    """Pack what needs it, and sum the lines that a zero point multiplies."""
    plan = Plan()
    for side in gemm.sides:
        dtype = factor_dtypes(gemm)[side.name]
        if must_pack(gemm, side) or (not side.is_aligned and align):
            depth_major = side.is_depth_major or dtype.itemsize != 2
            packing, gemm = packed(gemm, device, side.name, dtype, depth_major=depth_major)
            plan += packing
    for name, other in ("lhs", "rhs"), ("rhs", "lhs"):
        if f"{other}_zero_point" in gemm.operands:
            summing, gemm = with_line_sums(gemm, device, name)
            plan += summing
    return plan, gemm


def store_width(kernel: Kernel, gemm: Gemm, grid: Grid) -> int:
    """The widest vector that one aligned instruction stores. A wider one would scatter each of its pieces."""
    name = "partials" if grid.splits > 1 else "dst"
    width = kernel.space.run(name, gemm.column, 8 if kernel.space.tensors[name].dtype.itemsize <= 2 else 4)
    while not Access(kernel, gemm.column, width).is_aligned(name):
        width //= 2
    return width


def ptx_types(accumulator: np.dtype, *factors: np.dtype) -> list[str]:
    return ["f32" if dtypes.is_float(accumulator) else "s32", *(_PTX_TYPES[dtype] for dtype in factors)]


def register_constraint(accumulator: np.dtype) -> str:
    return '"+f"' if dtypes.is_float(accumulator) else '"+r"'
