"""Hopper's tensor cores through `wgmma`, fed by its copy engine. A cost model picks the tile and the split."""

import itertools
import math
from typing import NamedTuple

from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES, Abilities
from ...core.desc import dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from . import tensor_cores, wgmma_leg
from .gemm import SKINNY_ROWS, Gemm, Side
from .grid import Grid, launch
from .packing import packed

_DEPTH_BYTES = 128
_TENSOR_MAP_BYTES = 128
_MAX_BATCH_DIMS = 3  # a tensor map has five dims
_MAX_STAGES = 16
_BOOKKEEPING_BYTES = 2 * _TENSOR_MAP_BYTES + 16 * _MAX_STAGES
# By the number of multiplying warpgroups: the registers of a feeding work-item, and of a multiplying one.
_REGISTERS = {2: (40, 232), 4: (32, 112)}
_REGISTERS_WITH_PATCHES = {2: (72, 216), 4: (64, 104)}
_MAX_PATCHES, _MAX_SUMS_WITH_PATCHES = 128, 128  # a tile's, and a work-item's

# The model's constants, in cycles and bytes per cycle, measured on an H200.
_CACHE_RATE, _MEMORY_RATE = 5500, 2300
_RHS_SHARERS = 4  # neighbouring multiprocessors, whose reads of one rhs tile the cache serves as one
_LAUNCH_CYCLES = 3500
_TWO_LAUNCHES_CYCLES = 24000  # what the host takes, however short the kernels
_STORE_CYCLES, _STAGE_CYCLES, _CONTENTION_CYCLES = 0.09, 0.04, 0.2  # per element of a tile
_GATHER_CYCLES = 240  # what a step loses when work-items, and not the copy engine, bring one operand
_LINE_CYCLES, _MIN_STRADDLING_STEPS = 2.2, 8  # the copy engine's time for a cache line, once rows straddle them
_FUNCTION_STAGES = 3  # what an eltwise stage weighs against a binary one


class Tile(NamedTuple):
    rows: int
    columns: int
    warpgroups: int  # per team
    teams: int
    step_cycles: int  # measured, for one stage whose operands come in time
    loaded_rows: int = 0  # if fewer than `rows`; the rest multiply junk that is never stored
    slices: int = 1  # to a stage
    panel: int = 1  # the columns that the copy engine brings at once

    @property
    def lhs_lines(self) -> int:
        return self.loaded_rows or self.rows

    @property
    def rhs_lines(self) -> int:
        return self.columns + -self.columns % self.panel

    @property
    def slice_bytes(self) -> int:
        return (self.lhs_lines + self.rhs_lines) * _DEPTH_BYTES

    @property
    def stages(self) -> int:
        return min(_MAX_STAGES, (HOPPER_LOCAL_BYTES - self._other_bytes) // self.slice_bytes)

    @property
    def local_bytes(self) -> int:
        return self.stages * self.slice_bytes + self._other_bytes

    @property
    def items(self) -> int:
        return 128 * (self.warpgroups * self.teams + 1)

    def registers(self, gemm: Gemm) -> tuple[int, int] | None:
        budgets = _REGISTERS_WITH_PATCHES if gemm.patches else _REGISTERS
        return budgets.get(self.warpgroups * self.teams) if self.rows * self.columns >= 128 * 128 else None

    def patches(self, gemm: Gemm) -> int:
        return self.columns if gemm.sides[1].patches else self.lhs_lines

    def suits(self, gemm: Gemm) -> bool:
        if self.loaded_rows and (gemm.rows > self.loaded_rows or not gemm.sides[0].is_depth_major):
            return False
        sums = self.rows * self.columns // (128 * self.warpgroups)
        return not gemm.patches or (sums <= _MAX_SUMS_WITH_PATCHES and self.patches(gemm) <= _MAX_PATCHES)

    @property
    def _other_bytes(self) -> int:
        return 4 * self.warpgroups * self.teams * tensor_cores.STAGING_BYTES + _BOOKKEEPING_BYTES


TILES = (
    Tile(128, 256, 2, 1, 1040),
    Tile(128, 192, 1, 2, 795),
    Tile(128, 192, 2, 1, 805),
    Tile(128, 160, 2, 1, 700),
    Tile(192, 96, 3, 1, 690),
    Tile(128, 128, 1, 2, 545),
    Tile(128, 128, 2, 2, 580),
    Tile(128, 64, 2, 1, 285),
    Tile(128, 64, 1, 2, 300),
    Tile(64, 256, 1, 2, 540),
    Tile(64, 128, 1, 2, 305),
    Tile(64, 64, 1, 2, 220),
    Tile(64, 128, 1, 1, 280, SKINNY_ROWS),
    Tile(64, 64, 1, 1, 200, SKINNY_ROWS),
)


def plan(gemm: Gemm, device: Abilities) -> Plan:
    if not device.is_hopper:
        raise Unsupported("it needs a Hopper GPU, and portable=False")
    tensor_cores.require_worthwhile(gemm)
    if not tensor_cores.pays_to_align(gemm):
        raise Unsupported("the product is too small to pay for aligning its operands")
    preparation, gemm = tensor_cores.prepared(gemm, device, align=True)
    for side in _worth_realigning(gemm, device):
        packing, gemm = packed(gemm, device, side.name, side.dtype, depth_major=side.is_depth_major)
        preparation += packing
    if any(len(side.batch_dims) > _MAX_BATCH_DIMS for side in gemm.sides):
        raise Unsupported(f"an operand has more than {_MAX_BATCH_DIMS} batch dims that do not merge")
    tile, grid = device.pick(sorted(_choices(gemm, device), key=lambda choice: _cycles(gemm, device, *choice)))
    leg = wgmma_leg.choice(gemm, device)
    # A kernel that leaves a relay costs two launches: its own, and that of the relay's rest.
    if leg and leg.cycles < max(_cycles(gemm, device, tile, grid) + 2 * _LAUNCH_CYCLES, _TWO_LAUNCHES_CYCLES):
        return preparation + wgmma_leg.plan(gemm, device, leg)
    maps = dense_desc((2 * device.compute_units * _TENSOR_MAP_BYTES,), dtypes.U8)
    groups, files = min(grid.tiles(gemm), device.compute_units), ["tensor_cores.cl", "hopper.cl"]
    product = launch(gemm, device, "wgmma", grid, tile.items, groups=groups, files=files, tile=tile, maps=maps)
    return preparation + product + Plan(temporaries={"tensor_maps": maps})


def _lines_per_row(gemm: Gemm, side: Side) -> float:
    """How many cache lines 128 bytes of an operand touch. It matters only to a product of some depth."""
    if side.patches or gemm.length * side.dtype.itemsize < _MIN_STRADDLING_STEPS * _DEPTH_BYTES:
        return 1
    pitch = side.stride(side.line if side.is_depth_major else side.depth) * side.dtype.itemsize
    return 2 - math.gcd(pitch, _DEPTH_BYTES) / _DEPTH_BYTES if pitch > _DEPTH_BYTES else 1


def _worth_realigning(gemm: Gemm, device: Abilities) -> tuple[Side, ...]:
    """The operands whose rows straddle cache lines, if a copy that does not repays its cost. A constant's is free."""

    def cycles(copied: tuple[Side, ...]) -> float:
        total = min(_cycles(gemm, device, *choice, copied) for choice in _choices(gemm, device))
        sizes = [gemm.tensor(side.name).nbytes for side in copied if gemm.names[side.name] not in gemm.constants]
        return max(
            total + sum(_LAUNCH_CYCLES + 2 * size / _MEMORY_RATE for size in sizes), _TWO_LAUNCHES_CYCLES * len(sizes)
        )

    sides = [side for side in gemm.sides if _lines_per_row(gemm, side) > 1]
    return (
        min((copied for count in range(3) for copied in itertools.combinations(sides, count)), key=cycles)
        if sides
        else ()
    )


def _choices(gemm: Gemm, device: Abilities) -> list[tuple[Tile, Grid]]:
    (lhs, rhs), choices = gemm.sides, []
    for tile in TILES:
        if tile.suits(gemm):
            tile = tile if rhs.is_depth_major else tile._replace(panel=_DEPTH_BYTES // rhs.dtype.itemsize)
            whole = Grid(tile.rows, tile.columns, _DEPTH_BYTES // lhs.dtype.itemsize)
            choices += [(tile, whole), (tile, whole.filling(gemm, device.compute_units, 4 * whole.depth))]
    return choices


def _cycles(gemm: Gemm, device: Abilities, tile: Tile, grid: Grid, realigned: tuple[Side, ...] = ()) -> float:
    tiles, steps = grid.tiles(gemm), grid.depth_share(gemm) // grid.depth
    waves = -(-tiles // device.compute_units)
    traffic = (tile.lhs_lines + tile.columns / _RHS_SHARERS) * _DEPTH_BYTES * tiles / waves
    lhs, rhs = (1 if side.name in (x.name for x in realigned) else _lines_per_row(gemm, side) for side in gemm.sides)
    straddling = (tile.lhs_lines * lhs + tile.columns * rhs) * _LINE_CYCLES if lhs + rhs > 2 else 0
    products = steps * (max(tile.step_cycles, traffic / _CACHE_RATE, straddling) + _GATHER_CYCLES * bool(gemm.patches))
    weight = sum(_FUNCTION_STAGES if stage.kind == "eltwise" else 1 for stage in gemm.chain.stages) * (grid.splits == 1)
    area = min(tile.rows, max(gemm.rows, SKINNY_ROWS)) * tile.columns
    epilogue = area * (_STORE_CYCLES + weight * _STAGE_CYCLES) * (1.5 if tile.warpgroups == 1 else 1)
    if tile.teams == 1:
        total = waves * (products + epilogue)
    else:
        hidden = epilogue + area * _CONTENTION_CYCLES
        total = products + (waves - 1) * max(products, (products + hidden) / 2) + epilogue
    streaming = sum(gemm.space.tensors[side.name].nbytes for side in gemm.sides) / _MEMORY_RATE
    total = max(total, streaming) + min(total, streaming) / 16
    if grid.splits == 1:
        return total
    total += _LAUNCH_CYCLES + 8 * grid.splits * gemm.tensor("dst").size / _MEMORY_RATE
    return max(total, _TWO_LAUNCHES_CYCLES + total / 16)
