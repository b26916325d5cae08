"""Turning tiles in registers, for inputs that run across dst's rows."""

from ...codegen.access import Access
from ...codegen.kernel import Kernel
from ...codegen.space import Space
from ...codegen.walk import WARP, Walk, memory_axes, patch_axes
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.elementwise import Elementwise
from .. import lanes
from .shared import crossing_inputs, has_short_rows, render

_MIN_ROW = 4
_MAX_GPU_TILE = 16  # values that a work-item holds


def transpose(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    along, (across, held) = space.innermost("dst"), crossing_inputs(space)
    row = space.count(space.memory_order("dst")[0])
    if row < _MIN_ROW or (not device.is_cpu and has_short_rows(space) and problem.dst.is_dense):
        raise Unsupported("dst's rows are so short that gathering them is faster")
    height, width = _tile(space, device, held, across, along)
    if height < 2:
        raise Unsupported("the input's blocks leave no tile to turn")
    tile = {along: width, across: height}
    if any(digit.size and digit.dim != along for digit in space.memory_order("dst")):
        axes = memory_axes(space, tile)
    else:
        axes = patch_axes(space, tile, *_patches(space, device, held[0], tile))
    walk = Walk(tuple(axes), width * height, device)
    kernel = Kernel(f"{problem.name}_transpose_{height}x{width}", device, space, walk.group_size)
    unsure, walked = walk.overshoots(space, tile), axes[0].dim if device.is_cpu else None
    rows, columns = (Access(kernel, dim, tile[dim], unsure, streams=dim == walked) for dim in (along, across))
    return render("transpose", problem, rows, walk.groups, held, walk=walk, column=columns)


def _tile(space: Space, device: Abilities, held: list[str], across: int, along: int) -> tuple[int, int]:
    width = lanes.aligned(space, device, "dst", along, lanes.widest(space, device, space.tensors.keys() - held))
    height = lanes.fitted(space, held[0], across, lanes.widest(space, device, held))
    while not device.is_cpu and width * height > _MAX_GPU_TILE:
        width, height = (width // 2, height) if width > height else (width, height // 2)
    return height, width


def _patches(space: Space, device: Abilities, name: str, tile: dict[int, int]) -> list[dict[int, int]]:
    """Tiles to take together, so that dst and the input are both met in whole sectors and cache lines."""
    (along, width), (across, height) = tile.items()
    if device.is_cpu and len(space.placements["dst"][along]) > 1:  # down dst's blocks, and along the input's rows
        return [{across: 1, along: 1}]
    if device.is_cpu:  # down the longer dim, so that the prefetcher has few streams to follow
        return [dict.fromkeys(sorted((across, along), key=lambda dim: -space.padded[dim]), 1)]
    side_by_side = space.run(name, across, 4 * height) // height if width >= _MIN_ROW else 1
    return [{along: WARP // side_by_side, across: side_by_side}, {across: 4}]
