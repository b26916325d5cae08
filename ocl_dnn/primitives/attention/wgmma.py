"""Hopper's tensor cores through `wgmma`, fed by its copy engine."""

from typing import NamedTuple

from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES, Abilities
from ...core.desc import dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from . import mma, tensor_cores
from .grid import Grid, launch, shared_rows

PANEL = 64  # elements in a row of the copy engine's boxes
_TENSOR_MAP_BYTES = 128
_BOOKKEEPING_BYTES = 1024
_MAX_STAGES = 6
_MIN_SHARE = 256
_MAX_KEYS_OF_A_LEG = 512
# By the number of multiplying warpgroups: the registers of a feeding work-item, and of a multiplying one.
_REGISTERS = {2: (24, 240), 3: (32, 160)}
# Measured on an H100: the time of a step by the number of warpgroups, and that of a merge in the same unit.
_STEP_TIMES, _MERGE_TIME = {1: 0.82, 2: 1.17, 3: 1.48}, 4


class Tile(NamedTuple):
    warpgroups: int
    keys: int
    depth: int  # the width of q and k, in whole instructions
    columns: int

    @property
    def rows(self) -> int:
        return 64 * self.warpgroups

    @property
    def registers(self) -> tuple[int, int] | None:
        return _REGISTERS.get(self.warpgroups)

    @property
    def stage_bytes(self) -> dict[str, int]:
        shapes = {"q": (self.rows, self.depth), "k": (self.keys, self.depth), "v": (self.keys, self.columns)}
        return {name: 2 * lines * (width + -width % PANEL) for name, (lines, width) in shapes.items()}

    @property
    def stages(self) -> dict[str, int]:
        """Two of k and v come first, then a second one of q."""
        q, k, v = self.stage_bytes.values()
        room = HOPPER_LOCAL_BYTES - _BOOKKEEPING_BYTES
        of_q = 2 if 2 * (q + k + v) <= room else 1
        return {"q": of_q, **dict.fromkeys("kv", min((room - of_q * q) // (k + v), _MAX_STAGES))}

    @property
    def local_bytes(self) -> int:
        return sum(self.stages[name] * size for name, size in self.stage_bytes.items()) + _BOOKKEEPING_BYTES


def plan(problem: Attention, device: Abilities) -> Plan:
    if not device.is_hopper:
        raise Unsupported("it needs a Hopper GPU, and portable=False")
    preparation, problem, names = tensor_cores.prepared(problem, device)
    tile, grid = device.pick(sorted(_choices(problem, device), key=lambda choice: _time(device, *choice)))
    is_small = grid.tiles <= device.compute_units and problem.k.shape[2] <= _MAX_KEYS_OF_A_LEG
    if is_small and device.in_relay and all(kernel.leg for kernel in mma.plan(problem, device).kernels):
        raise Unsupported("it is so small that a leg of a relay is done sooner")
    groups, files = min(grid.tiles, device.compute_units), ["tensor_cores.cl", "hopper.cl"]
    maps = dense_desc((3 * groups * _TENSOR_MAP_BYTES,), dtypes.U8)
    items = 128 * (tile.warpgroups + 1)
    attending = launch(grid, device, "wgmma", items, groups=groups, files=files, tile=tile, maps=maps)
    return preparation + attending.renamed(**names) + Plan(temporaries={"tensor_maps": maps})


def tiles(problem: Attention) -> list[Tile]:
    depth, columns = tensor_cores.widths(problem)
    keys = 128 if max(depth, columns) <= 128 else 64
    most = 1 if shared_rows(problem) <= 64 else 3 if columns <= 64 and depth <= 128 else 2
    return [Tile(warpgroups, keys, depth, columns) for warpgroups in range(1, most + 1)]


def _choices(problem: Attention, device: Abilities) -> list[tuple[Tile, Grid]]:
    grids = {tile: Grid(problem, tile.rows, tile.keys, tile.columns) for tile in tiles(problem)}
    return [(tile, grid.filling(device.compute_units, _MIN_SHARE)) for tile, grid in grids.items()]


def _time(device: Abilities, tile: Tile, grid: Grid) -> float:
    """Starting and storing a tile take about one step."""
    waves, steps = -(-grid.tiles // device.compute_units), grid.share / tile.keys
    if grid.problem.causal and waves > 1:
        hidden = min(grid.problem.q.shape[2], grid.share) - grid.queries - grid.queries % tile.keys * 2
        steps -= max(hidden, 0) / 2 / tile.keys
    return waves * (steps + 1) * _STEP_TIMES[tile.warpgroups] + _MERGE_TIME * (grid.splits > 1)
