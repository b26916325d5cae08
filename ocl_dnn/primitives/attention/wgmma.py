"""Hopper's tensor cores through `wgmma`, fed by its copy engine."""

from dataclasses import replace
from typing import NamedTuple

from ...codegen.access import GPU_ACCESS_BYTES
from ...core import dtypes
from ...core.abilities import HOPPER_LOCAL_BYTES, Abilities
from ...core.desc import TensorDesc, dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ...core.problems.elementwise import copy
from ...core.problems.matmul import MAX_EXTENT
from .. import elementwise
from .grid import Grid, launch, shared_rows

PANEL = 64  # elements in a row of the copy engine's boxes
_MAX_WIDTH = 256
_UNIT = GPU_ACCESS_BYTES // 2
_TENSOR_MAP_BYTES = 128
_BOOKKEEPING_BYTES = 1024
_MAX_STAGES = 6
_MIN_SHARE = 256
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
    if problem.q.dtype.itemsize != 2 or problem.chain.real != dtypes.F32:
        raise Unsupported("it takes float16 and bfloat16, and sums in float32")
    if not problem.k.size or max(problem.q.shape[3], problem.v.shape[3]) > _MAX_WIDTH:
        raise Unsupported(f"it needs a key, and widths from 1 to {_MAX_WIDTH}")
    if max(*problem.q.shape, *problem.k.shape) > MAX_EXTENT:
        raise Unsupported("the copy engine counts in 32 bits")
    preparation, names = Plan(), {}
    for name, desc in {"q": problem.q, "k": problem.k, "v": problem.v}.items():
        if not _is_aligned(desc):
            names[name] = f"packed_{name}"
            buffer = dense_desc((*desc.shape[:3], desc.shape[3] + -desc.shape[3] % _UNIT), desc.dtype)
            packed = buffer._replace(shape=desc.shape)
            preparation += elementwise.fastest(copy(desc, packed), device).renamed(src=name, dst=names[name])
            preparation += Plan(temporaries={names[name]: buffer})
            problem = replace(problem, **{name: packed})  # type: ignore[arg-type]
    tile, grid = min(_choices(problem, device), key=lambda choice: _time(device, *choice))
    groups, files = min(grid.tiles, device.compute_units), ["tensor_cores.cl", "hopper.cl"]
    maps = dense_desc((3 * groups * _TENSOR_MAP_BYTES,), dtypes.U8)
    items = 128 * (tile.warpgroups + 1)
    attending = launch(grid, device, "wgmma", items, groups=groups, files=files, tile=tile, maps=maps)
    return preparation + attending.renamed(**names) + Plan(temporaries={"tensor_maps": maps})


def _is_aligned(desc: TensorDesc) -> bool:
    """Whether the copy engine can read it: rows that start on 16 bytes, with positive strides."""
    strides = (stride for extent, stride in zip(desc.shape[:3], desc.strides, strict=False) if extent > 1)
    has_rows = not desc.layout.blocks and desc.strides[3] == 1 and desc.offset_alignment % _UNIT == 0
    return has_rows and all(stride > 0 and stride % _UNIT == 0 for stride in strides)


def tiles(problem: Attention) -> list[Tile]:
    depth, columns = (desc.shape[3] + -desc.shape[3] % 16 for desc in (problem.q, problem.v))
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
