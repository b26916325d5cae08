"""Register tiles over packed panels, one work-item to a core."""

from typing import NamedTuple

from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .gemm import Gemm
from .grid import Grid, launch, require_addressable
from .packing import packed

_ROWS = 1, 4, 6  # of a register tile
_BLOCK_TILES = 8  # register tiles, one below the other, that share a panel
_TALL_BLOCK_TILES = 24  # where that covers all rows, so that rhs leaves memory once
_MIN_TALL_BLOCKS = 4  # per core
_PANEL_BYTES = 256 << 10  # of rhs at a time, to stay in the second-level cache
_MIN_SHARE = 2048  # of the depth, per split
_AVX2_BYTES = 32


class Tile(NamedTuple):
    rows: int
    vectors: int
    lanes: int


def plan(gemm: Gemm, device: Abilities) -> Plan:
    if not device.is_cpu:
        raise Unsupported("the device is no CPU")
    require_addressable(gemm)
    dtype, lhs = gemm.accumulator, gemm.sides[0]
    lanes = device.vector_bytes // dtype.itemsize
    # AVX2 has 16 vector registers; AVX-512 and NEON have 32.
    rows = next((rows for rows in _ROWS if rows >= gemm.rows), _ROWS[-1])
    tile = Tile(rows, min(2 if device.vector_bytes == _AVX2_BYTES else 4, -(-gemm.columns // lanes)), lanes)
    panel = tile.vectors * lanes
    preparation, gemm = packed(gemm, device, "rhs", dtype, depth_major=False, panel=panel, subtract=True)
    if lhs.dtype != dtype or not (lhs.is_plain and lhs.is_depth_major) or "lhs_zero_point" in gemm.operands:
        packing, gemm = packed(gemm, device, "lhs", dtype, depth_major=True, subtract=True)
        preparation += packing
    grid = Grid(_TALL_BLOCK_TILES * tile.rows, panel, 1)
    if grid.rows < gemm.rows or grid.tiles(gemm) < _MIN_TALL_BLOCKS * device.compute_units:
        grid = Grid(_BLOCK_TILES * tile.rows, panel, 1).filling(gemm, device.compute_units, _MIN_SHARE)
    depth_block = _PANEL_BYTES // (panel * dtype.itemsize)
    return preparation + launch(gemm, device, "cpu", grid, 1, tile=tile, depth_block=depth_block)
