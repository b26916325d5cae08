"""Tiles in local memory, in standard OpenCL C. It takes any product on any device."""

from typing import NamedTuple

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

    @property
    def items(self) -> int:
        return self.rows // self.item_rows * self.columns // self.item_columns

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
    Tile(64, 64, 16, 8, 4),
    Tile(32, 32, 16, 4, 4),
    Tile(16, 16, 8, 4, 4),
    Tile(4, 4, 4, 4, 4),
)
_SMALLEST_WORTHWHILE = 32  # the tiles below are for devices that fit no other


def plan(gemm: Gemm, device: Abilities) -> Plan:
    fitting = [tile for tile in TILES if tile.fits(device, gemm.accumulator.itemsize)]
    if not fitting:
        raise Unsupported("the local memory is too small")
    for tile in fitting:
        grid = Grid(tile.rows, tile.columns, tile.depth)
        mostly_used = 2 * gemm.rows > tile.rows and 2 * gemm.columns > tile.columns
        if tile.rows <= _SMALLEST_WORTHWHILE or (mostly_used and 2 * grid.tiles(gemm) >= 3 * device.compute_units):
            break
    grid = grid.filling(gemm, 4 * device.compute_units, _MIN_SHARE) if grid.tiles(gemm) < device.compute_units else grid
    return launch(gemm, device, "tiled", grid, tile.items, scratch=(gemm.sum_type(), 2 * tile.slice_size), tile=tile)
