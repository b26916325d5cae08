"""Tiles in local memory, in standard OpenCL C but for Hopper's float64. It takes any product on any device."""

import math
from typing import NamedTuple

from ...core import dtypes
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .gemm import Gemm
from .grid import Grid, launch

_MIN_SHARE = 192  # of the depth, per split


class Tile(NamedTuple):
    rows: int
    columns: int
    depth: int
    item_rows: int
    item_columns: int
    busy_ns: int = 0  # a step, among enough other tiles to fill the unit; like all times here, fitted on an H200
    lone_ns: int = 0  # a step, where waiting sets the pace
    idle_steps: int = 0  # what a tile's start and end take, as far as other tiles do not hide them
    on_tensor_cores: bool = False

    @property
    def items(self) -> int:
        return self.rows // self.item_rows * self.columns // self.item_columns

    @property
    def grid(self) -> Grid:
        return Grid(self.rows, self.columns, self.depth)

    @property
    def slice_size(self) -> int:
        """Lines are padded by a vector, against bank conflicts."""
        return self.depth * (self.rows + self.columns + 8)

    def fits(self, device: Abilities, itemsize: int) -> bool:
        """The sums may take half of a work-item's registers."""
        return (
            self.items <= device.max_group_size
            and 2 * self.slice_size * itemsize <= device.local_memory
            and self.item_rows * self.item_columns * itemsize <= 2 * device.item_registers
        )


TILES = (
    Tile(128, 128, 16, 8, 8, 1430, 0, 2),
    Tile(128, 128, 8, 8, 8, 750, 0, 4),
    Tile(64, 64, 16, 8, 8, 388, 790, 2),
    Tile(64, 64, 16, 8, 4, 426, 460, 2),
    Tile(32, 128, 16, 4, 8, 482, 320, 2),
    Tile(32, 32, 16, 4, 4, 164, 380),
)
FLAT_TILE = Tile(16, 64, 16, 4, 4)
LAST_RESORTS = Tile(16, 16, 8, 4, 4), Tile(4, 4, 4, 4, 4)  # for devices that fit no other
# For Hopper's tensor cores, which round as its other units do. The second is for products with enough of it.
FLOAT64_TILES = Tile(64, 64, 8, 4, 8, on_tensor_cores=True), Tile(64, 128, 8, 4, 16, on_tensor_cores=True)
_LARGE_TILES_PER_UNIT = 4
_FLAT_TILES_PER_UNIT = 4  # a flat tile does little with what it loads, so it takes more to keep the memory busy

_SPLITS = 2, 3, 4, 5, 6, 8, 12, 16, 24, 32
_MIN_STEPS = 4  # of a split
_LAUNCH_NS, _SPLIT_NS, _SUM_NS = 8000, 150, 1.25e-3  # what splitting adds: once, by part, and by sum
_SPLIT_GAIN = 0.97  # anything less is not worth the memory of the parts


def plan(gemm: Gemm, device: Abilities) -> Plan:
    choices = _choices(gemm, device)
    if not choices:
        raise Unsupported("the local memory is too small")
    tile, grid = device.pick(choices)
    device = device.holding(2 * tile.item_rows * tile.item_columns)
    return launch(gemm, device, "tiled", grid, tile.items, scratch=(gemm.sum_type(), 2 * tile.slice_size), tile=tile)


def _choices(gemm: Gemm, device: Abilities) -> list[tuple[Tile, Grid]]:
    """The likeliest first."""
    itemsize, units = gemm.accumulator.itemsize, device.compute_units

    def filling(tile: Tile, enough: int) -> tuple[Tile, Grid]:
        grid = tile.grid
        return tile, grid.filling(gemm, 4 * enough, _MIN_SHARE) if grid.tiles(gemm) < enough else grid

    def nanoseconds(choice: tuple[Tile, Grid]) -> float:
        return _nanoseconds(gemm, device, *choice)

    splits = [count for count in _SPLITS if gemm.length >= count * _MIN_STEPS * TILES[0].depth]
    best = (min(((t, t.grid.split(gemm, count)) for count in (1, *splits)), key=nanoseconds) for t in TILES)
    choices = sorted(best, key=nanoseconds) + [filling(tile, units) for tile in LAST_RESORTS]
    if gemm.rows <= FLAT_TILE.rows and 2 * gemm.columns > FLAT_TILE.columns:
        choices.insert(0, filling(FLAT_TILE, _FLAT_TILES_PER_UNIT * units))
    small, large = FLOAT64_TILES
    if device.is_hopper and gemm.accumulator == dtypes.F64 and 2 * min(gemm.rows, gemm.columns) > small.rows:
        is_large = gemm.columns > 2 * large.columns and large.grid.tiles(gemm) >= _LARGE_TILES_PER_UNIT * units
        if not all(side.is_aligned for side in gemm.sides):  # loads of single values want longer runs
            small = small._replace(depth=2 * small.depth)
        choices[:0] = (filling(tile, units) for tile in ((large, small) if is_large else (small, large)))
    return [choice for choice in choices if choice[0].fits(device, itemsize)]


def _nanoseconds(gemm: Gemm, device: Abilities, tile: Tile, grid: Grid) -> float:
    """A unit takes about the longer of two times: that of all its tiles' work, and that of one tile's waits."""
    steps, tiles = grid.depth_share(gemm) // grid.depth, -(-grid.tiles(gemm) // device.compute_units)
    working, waiting = tiles * (steps + tile.idle_steps) * tile.busy_ns, steps * tile.lone_ns
    total = math.cbrt(working**3 + waiting**3)
    if grid.splits == 1:
        return total
    part = _SPLIT_NS + _SUM_NS * gemm.batches * gemm.rows * gemm.columns
    return total / _SPLIT_GAIN + _LAUNCH_NS + grid.splits * part
