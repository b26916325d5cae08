"""Tiles in local memory, in standard OpenCL C but for Hopper's float64. It takes any product on any device."""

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
    Tile(128, 128, 16, 8, 8),
    Tile(128, 128, 8, 8, 8),
    Tile(64, 64, 16, 8, 8),
    Tile(64, 64, 16, 8, 4),
    Tile(128, 32, 16, 8, 4),
    Tile(32, 128, 16, 4, 8),
    Tile(16, 64, 16, 4, 4),
    Tile(32, 32, 16, 4, 4),
    Tile(16, 16, 8, 4, 4),
    Tile(4, 4, 4, 4, 4),
)
_FLOAT64_TILE = Tile(64, 64, 16, 4, 8, on_tensor_cores=True)  # Hopper's, which round as its other units do
_SMALLEST_WORTHWHILE = 32  # the tiles below are for devices that fit no other
_MIN_DEPTH_PER_ROW = 8  # of the tallest tiles, too few of which run at once to hide each other's start and end
_MIN_ITEMS_PER_UNIT = 192
_FLAT_TILES_PER_UNIT = 4


def plan(gemm: Gemm, device: Abilities) -> Plan:
    fitting = [tile for tile in TILES if tile.fits(device, gemm.accumulator.itemsize)]
    if not fitting:
        raise Unsupported("the local memory is too small")
    worthwhile = (tile for tile in fitting if max(tile[:2]) <= _SMALLEST_WORTHWHILE or _pays(tile, gemm, device))
    has_cores = device.is_hopper and gemm.accumulator == dtypes.F64 and _is_mostly_used(_FLOAT64_TILE, gemm)
    tile = device.pick(dict.fromkeys([*[_FLOAT64_TILE] * has_cores, next(worthwhile, fitting[-1]), *fitting[:-1]]))
    # A flat tile does little with what it loads, so it takes more of them to keep the memory busy.
    grid, enough = tile.grid, device.compute_units * (_FLAT_TILES_PER_UNIT if tile.rows < tile.columns else 1)
    grid = grid.filling(gemm, 4 * enough, _MIN_SHARE) if grid.tiles(gemm) < enough else grid
    return launch(gemm, device, "tiled", grid, tile.items, scratch=(gemm.sum_type(), 2 * tile.slice_size), tile=tile)


def _pays(tile: Tile, gemm: Gemm, device: Abilities) -> bool:
    if tile.rows != tile.columns and min(tile[:2]) == _SMALLEST_WORTHWHILE:
        return False
    if tile.rows < tile.columns:
        return gemm.rows <= tile.rows and 2 * gemm.columns > tile.columns
    is_deep_enough = tile.rows < TILES[0].rows or gemm.length >= _MIN_DEPTH_PER_ROW * tile.rows
    groups_per_unit = max(1.5, _MIN_ITEMS_PER_UNIT / tile.items)
    fills = tile.grid.tiles(gemm) >= groups_per_unit * device.compute_units
    return _is_mostly_used(tile, gemm) and is_deep_enough and fills


def _is_mostly_used(tile: Tile, gemm: Gemm) -> bool:
    return 2 * gemm.rows > tile.rows and 2 * gemm.columns > tile.columns
