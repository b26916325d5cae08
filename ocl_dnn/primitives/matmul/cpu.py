"""Register tiles over packed panels, one work-item to a core."""

import math
from typing import NamedTuple

from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .gemm import SKINNY_ROWS, Gemm
from .grid import Grid, launch, require_addressable
from .packing import packed
from .turning import is_better_turned

# By the vectors across a register tile: its rows, and its time for each product of two vectors.
_TILES_OF_32_REGISTERS = {4: (6, 1.0), 3: (8, 1.04), 2: (8, 1.15), 1: (8, 1.6)}
_TILES_OF_16_REGISTERS = {2: (6, 1.0), 1: (8, 1.6)}
_FEW_ROWS = 1, 4
_MAX_BLOCK_ROWS, _MIN_BLOCK_ROWS = 144, 24  # that a work-item takes down a panel
_BLOCKS_PER_CORE = 8, 2, 32  # the first is the default, and the others are for the tuner
_BAND_ROWS = 384
_TURNED_VECTORS = 2  # whatever the batch size, which then sets the columns, so that all share a program
_PANEL_BYTES = 256 << 10  # of rhs at a time, to stay in the second-level cache
_AVX2_PANEL_BYTES = 64 << 10  # as deep, since its tiles are a quarter as wide
_MIN_SHARE = 2048  # of the depth, per split


class Tile(NamedTuple):
    rows: int
    vectors: int
    lanes: int

    @property
    def columns(self) -> int:
        return self.vectors * self.lanes


def plan(gemm: Gemm, device: Abilities) -> Plan:
    if not device.is_cpu:
        raise Unsupported("the device is no CPU")
    require_addressable(gemm)
    if is_better_turned(gemm, device):
        gemm = gemm.transposed()
        tiles = sorted(_tiles(gemm, device), key=lambda tile: tile.vectors != _TURNED_VECTORS)
    else:
        tiles = _tiles(gemm, device)
    best, *others = tiles
    usual = _BLOCKS_PER_CORE[0]
    tile, blocks = device.pick([*((best, n) for n in _BLOCKS_PER_CORE), *((other, usual) for other in others)])
    dtype, lhs = gemm.accumulator, gemm.sides[0]
    preparation, gemm = packed(gemm, device, "rhs", dtype, depth_major=False, panel=tile.columns, subtract=True)
    if lhs.dtype != dtype or not (lhs.is_plain and lhs.is_depth_major) or "lhs_zero_point" in gemm.operands:
        packing, gemm = packed(gemm, device, "lhs", dtype, depth_major=True, subtract=True)
        preparation += packing
    grid = _grid(gemm, tile, blocks * device.compute_units).filling(gemm, device.compute_units, _MIN_SHARE)
    depth_block = (_AVX2_PANEL_BYTES if device.is_avx2 else _PANEL_BYTES) // (tile.columns * dtype.itemsize)
    return preparation + launch(
        gemm, device, "cpu", grid, 1, tile=tile, depth_block=depth_block, most_rows=_MAX_BLOCK_ROWS
    )


def _tiles(gemm: Gemm, device: Abilities) -> list[Tile]:
    """The quickest first, idle sums included."""
    known = _TILES_OF_16_REGISTERS if device.is_avx2 else _TILES_OF_32_REGISTERS
    lanes, few = device.vector_bytes // gemm.accumulator.itemsize, [rows for rows in _FEW_ROWS if rows >= gemm.rows]

    def time(tile: Tile) -> float:
        # Idle rows count only among few, or every other batch size would get another program.
        rows = gemm.rows + (-gemm.rows % tile.rows if gemm.rows <= SKINNY_ROWS else 0)
        return rows * (gemm.columns + -gemm.columns % tile.columns) * known[tile[1]][1]

    return sorted((Tile(few[0] if few else rows, vectors, lanes) for vectors, (rows, _) in known.items()), key=time)


def _grid(gemm: Gemm, tile: Tile, wanted_blocks: int) -> Grid:
    """Even blocks, as tall as leaves enough of them."""
    panels = gemm.batches * -(-gemm.columns // tile.columns)
    down = max(-(-gemm.rows // _MAX_BLOCK_ROWS), min(-(-wanted_blocks // panels), gemm.rows // _MIN_BLOCK_ROWS))
    unit = math.lcm(tile.rows, tile.lanes) if gemm.runs_down else tile.rows
    rows = -(-gemm.rows // (down * unit)) * unit
    # Where the cache holds all of rhs, going across first meets lhs and dst in their own order.
    is_cached = gemm.columns * gemm.length * gemm.accumulator.itemsize <= _PANEL_BYTES and not gemm.runs_down
    return Grid(rows, tile.columns, 1, band=1 if is_cached else _BAND_ROWS // rows, varies=True)
