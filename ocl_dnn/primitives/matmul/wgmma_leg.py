"""`wgmma` for a product so small that it runs as a leg of a relay: a tile to a work-group, and little else."""

from typing import NamedTuple

from ...core import dtypes
from ...core.abilities import Abilities
from ...core.plan import Plan
from .gemm import Gemm
from .grid import Grid, launch

_SLICE_BYTES = 128
_ITEMS = 384
_BOOKKEEPING_BYTES = 512

# The model's constants, in cycles and bytes per cycle, measured on an H200.
_CACHE_RATE, _UNIT_RATE = 4500, 55
_GATHER_CYCLES = 230  # for a slice of patches
_TILE_CYCLES, _SUM_CYCLES = 3500, 3000  # from the end of one leg to that of the next, without steps
_STORE_CYCLES = 0.15  # per element of a tile
_LATE_CYCLES = 600  # what a leg loses if it takes all compute units, since none is then free to start the next


class Tile(NamedTuple):
    rows: int
    columns: int
    slice_cycles: int  # measured, for 128 bytes of depth
    slices: int = 1  # to a stage; one alone would take a small tile less time than the stage's barriers do
    stages: int = 0
    warpgroups: int = 1

    @property
    def lhs_lines(self) -> int:
        return self.rows

    @property
    def slice_bytes(self) -> int:
        return (self.rows + self.columns) * _SLICE_BYTES


TILES = (Tile(32, 64, 150, 2), Tile(64, 64, 180, 2), Tile(64, 128, 350), Tile(128, 64, 420), Tile(128, 128, 600))


class Choice(NamedTuple):
    cycles: float
    tile: Tile
    grid: Grid


def choice(gemm: Gemm, device: Abilities) -> Choice | None:
    """The fastest that takes at most two waves. Only the copy engine rounds float32."""
    if not (device.in_relay and device.relay) or gemm.sides[0].dtype == dtypes.F32:
        return None
    choices = []
    for tile in TILES:
        tile = tile._replace(stages=(device.relay.local_bytes - _BOOKKEEPING_BYTES) // (tile.slices * tile.slice_bytes))
        whole = Grid(tile.rows, tile.columns, tile.slices * _SLICE_BYTES // gemm.sides[0].dtype.itemsize)
        most = min(device.compute_units // whole.tiles(gemm), gemm.length // whole.depth)
        if whole.tiles(gemm) <= 2 * device.compute_units and (tile.rows >= 64 or gemm.sides[0].is_depth_major):
            grids = dict.fromkeys(whole.split(gemm, splits) for splits in range(most + 1))
            choices += [Choice(_cycles(gemm, device, tile, grid), tile, grid) for grid in grids]
    return device.pick(sorted(choices, key=lambda choice: choice.cycles)) if choices else None


def plan(gemm: Gemm, device: Abilities, chosen: Choice) -> Plan:
    _, tile, grid = chosen
    scratch = "uchar", tile.stages * tile.slices * tile.slice_bytes + _BOOKKEEPING_BYTES
    files = ["tensor_cores.cl", "hopper.cl"]
    return launch(gemm, device, "wgmma_leg", grid, _ITEMS, files=files, scratch=scratch, tile=tile)


def _cycles(gemm: Gemm, device: Abilities, tile: Tile, grid: Grid) -> float:
    tiles, steps = grid.tiles(gemm), grid.depth_share(gemm) // grid.depth
    waves = -(-tiles // device.compute_units)
    slices, held = steps * tile.slices, tile.stages * tile.slices
    pace = max(tile.slice_cycles, _GATHER_CYCLES * bool(gemm.patches), tile.slice_bytes * tiles / waves / _CACHE_RATE)
    # Only a ringful of weights comes early.
    products = min(slices, held) * pace + max(slices - held, 0) * max(pace, tile.slice_bytes / _UNIT_RATE)
    total = waves * (_TILE_CYCLES + products + tile.rows * tile.columns * _STORE_CYCLES)
    total += _LATE_CYCLES * min(max(2 * tiles / device.compute_units - 1, 0), 1)
    return total + (grid.splits > 1) * (_SUM_CYCLES + 8 * grid.splits * gemm.tensor("dst").size / _CACHE_RATE)
