"""Eltwise, binary and reorder: three ways to walk dst, each of which loads src and runs the chain."""

from collections.abc import Callable, Sequence
from typing import Any

from ..codegen.access import Access
from ..codegen.chain import Epilogue
from ..codegen.flat import FlatAccess
from ..codegen.kernel import Kernel
from ..codegen.space import Space, collapse
from ..codegen.walk import Axis, Walk, group_size, memory_axes, patch_axes
from ..core.abilities import Abilities
from ..core.desc import MAX_LANES
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems.elementwise import Elementwise
from . import lanes
from .choice import Implementations
from .compensation import compensation

_MAX_GPU_TILE = 64  # values that a work-item holds
_MIN_TRANSPOSED_ROW = 4
_LINE_BYTES = 128


def transpose(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    """Tiles that are read along an input's innermost dim, turned in registers, and written along dst's."""
    along = space.memory_order("dst")[0].dim
    crossing = {name: dim for name in space.tensors if (dim := _crossing_dim(space, name, along)) is not None}
    if not crossing:
        raise Unsupported("no large input runs across dst's rows")
    if space.padded[along] < _MIN_TRANSPOSED_ROW:
        raise Unsupported(f"dst's rows are shorter than {_MIN_TRANSPOSED_ROW}")
    lead, across = next(iter(crossing.items()))
    turned = [name for name, dim in crossing.items() if dim == across]
    width = lanes.fitted(space, "dst", along, lanes.widest(space, device, space.tensors.keys() - turned))
    height = lanes.fitted(space, lead, across, lanes.widest(space, device, turned))
    width, height = _transposed_tile(device, width, height)
    if min(width, height) < 2:
        raise Unsupported("the blocks leave no tile to turn")
    tile = {along: width, across: height}
    axes = _crossing_axes(space, device, tile, along, across)
    name = f"transpose_{height}x{width}"
    return _tiled(problem, device, space, name, axes, tile, along, across, turned)


def flat(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    """dst as one line of whole vectors, whatever the length of its rows."""
    if not problem.dst.is_dense:
        raise Unsupported("dst has gaps")
    along, width = space.memory_order("dst")[0].dim, lanes.widest(space, device, space.tensors)
    kernel = Kernel(f"{problem.name}_flat_{width}", device, space, group_size(device))
    access = FlatAccess(kernel, along, width)
    others = [name for name in space.tensors if not access.follows_dst(name) and not access.is_uniform(name)]
    row = access.axes[0].count
    if device.is_cpu and (others or space.padded_dims) and (row % (width // 2) == 0 or row > 8 * width):
        raise Unsupported("a CPU finds an operand's place faster row by row")
    if _regrouped_dim(space, along) is not None:
        raise Unsupported("an input is blocked otherwise than dst")
    walk = Walk((Axis(along, width, -(-access.total // width)),), width, device)
    return _render(problem, access, walk, flat=True)


def rows(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    """Vectors along dst's innermost dim. It takes any strides."""
    along = space.memory_order("dst")[0].dim
    tile = {along: lanes.fitted(space, "dst", along, lanes.widest(space, device, space.tensors))}
    across = _regrouped_dim(space, along)
    axes = memory_axes(space, tile) if across is None else _crossing_axes(space, device, tile, along, across)
    return _tiled(problem, device, space, f"rows_{tile[along]}", axes, tile, along)


def _crossing_dim(space: Space, name: str, along: int) -> int | None:
    """The dim along which a large input is contiguous, if that is not the one that dst's vectors follow."""
    if not space.is_large(name) or not space.placements[name][along]:
        return None
    digit = space.memory_order(name)[0]
    return digit.dim if digit.dim != along and digit.stride == 1 and space.extents[digit.dim] > 1 else None


def _regrouped_dim(space: Space, along: int) -> int | None:
    """Where an input shares dst's innermost dim but not its block: the dim that follows the smaller block."""
    orders = [space.memory_order(name)[:2] for name in space.tensors if space.is_large(name)]
    orders = [order for order in orders if len(order) == 2 and order[0].dim == along]
    if len({space.count(order[0]) for order in orders}) < 2:
        return None
    block, following = min(orders, key=lambda order: space.count(order[0]))
    return following.dim if block.size and not following.size and following.dim != along else None


def _transposed_tile(device: Abilities, width: int, height: int) -> tuple[int, int]:
    while not device.is_cpu and width * height > _MAX_GPU_TILE:
        width, height = (width // 2, height) if width > height else (width, height // 2)
    return width, height


def _crossing_axes(space: Space, device: Abilities, tile: dict[int, int], along: int, across: int) -> list[Axis]:
    """A walk on which both dst, which runs `along`, and an input that runs `across` are met in whole cache lines."""
    blocked = {digit.dim for digit in space.memory_order("dst") if digit.size}
    if blocked - {along}:
        return memory_axes(space, tile)
    counts = {dim: lanes.power_of_two_above(-(-space.padded[dim] // tile.get(dim, 1))) for dim in (along, across)}
    return patch_axes(space, tile, _patch(space, device, tile, along, across, counts))


def _patch(
    space: Space, device: Abilities, tile: dict[int, int], along: int, across: int, counts: dict[int, int]
) -> dict[int, int]:
    line = max(1, _LINE_BYTES // (tile[along] * space.tensors["dst"].dtype.itemsize))
    side = min(counts[along], line if not device.is_cpu else 4)
    return {along: side, across: min(counts[across], (64 if not device.is_cpu else MAX_LANES) // min(side, 8))}


def _tiled(
    problem: Elementwise,
    device: Abilities,
    space: Space,
    name: str,
    axes: list[Axis],
    tile: dict[int, int],
    along: int,
    across: int | None = None,
    turned: Sequence[str] = (),
) -> Plan:
    height = 1 if across is None else tile[across]
    walk = Walk(tuple(axes), tile[along] * height, device)
    kernel = Kernel(f"{problem.name}_{name}", device, space, walk.group_size)
    unsure = walk.overshoots(space, tile)
    column = None if across is None else Access(kernel, across, height, unsure)
    return _render(problem, Access(kernel, along, tile[along], unsure), walk, column=column, turned=turned)


def _render(problem: Elementwise, row: Access, walk: Walk, turned: Sequence[str] = (), **context: Any) -> Plan:
    is_copy = not problem.chain.stages and "src" in row.kernel.space.tensors and problem.src.dtype == problem.dst.dtype
    epilogue = None if is_copy else Epilogue(row, problem.chain, [name for name in turned if name != "src"])
    context = {"flat": False, "column": None, "first": problem.chain.first.dtype} | context
    return row.kernel.plan(
        "elementwise/map.mako", walk.groups, row=row, walk=walk, epilogue=epilogue, turned=turned, **context
    )


def _implementation(
    values: Callable[[Elementwise, Abilities, Space], Plan],
) -> Callable[[Elementwise, Abilities], Plan]:
    def plan(problem: Elementwise, device: Abilities) -> Plan:
        dst = problem.dst
        written = values(problem, device, collapse(dst.shape, problem.operands)) if dst.size else Plan()
        return written + compensation(dst, device) if dst.compensation else written

    return plan


IMPLEMENTATIONS: Implementations = {values.__name__: _implementation(values) for values in (transpose, flat, rows)}
