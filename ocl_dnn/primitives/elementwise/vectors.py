"""Walking dst in its own order, a vector at a time."""

from ...codegen.access import GPU_ACCESS_BYTES, Access
from ...codegen.flat import FlatAccess
from ...codegen.kernel import Kernel
from ...codegen.space import Space
from ...codegen.walk import Axis, Walk, down_short_rows, group_size, memory_axes, patch_axes
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.elementwise import Elementwise
from .. import lanes
from .shared import render

_MAX_REPEATS = 8
_LINE_BYTES = 128


def flat(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    """dst as one line of whole vectors, whatever the length of its rows."""
    along, width = space.innermost("dst"), lanes.widest(space, device, space.tensors)
    if not problem.dst.is_dense:
        raise Unsupported("dst has gaps")
    if not device.is_cpu and problem.dst.offset_alignment % width:
        raise Unsupported("dst is not aligned")
    if _regrouped_dim(space) is not None:
        raise Unsupported("an input is blocked otherwise than dst")
    access = FlatAccess(Kernel(f"{problem.name}_flat_{width}", device, space, group_size(device)), along, width)
    others = [name for name in space.tensors if not access.follows_dst(name) and not access.is_uniform(name)]
    row = access.axes[0].count
    long_row = width // 2 if device.masks_lanes else 8 * width
    if device.is_cpu and (others or space.padded_dims) and (row % (width // 2) == 0 or row > long_row):
        raise Unsupported("a CPU finds an operand's place faster row by row")
    walk = Walk((Axis(along, width, -(-access.total // width)),), width, device)
    return render("vectors", problem, access, walk.groups, walk=walk)


def rows(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    """Vectors along dst's innermost dim. It takes any strides."""
    along, widest = space.innermost("dst"), lanes.widest(space, device, space.tensors)
    width = lanes.aligned(space, device, "dst", along, widest)
    axes = memory_axes(space, {along: width})
    if (across := _regrouped_dim(space)) is not None:
        line = _LINE_BYTES // (GPU_ACCESS_BYTES if not device.is_cpu else width * problem.dst.dtype.itemsize)
        axes = patch_axes(space, {along: width}, {along: max(1, line // 2), across: 16})
    repeats = 1 if device.is_cpu else min(widest // width, _MAX_REPEATS)
    walk = Walk(down_short_rows(axes, device), width, device, repeats)
    kernel = Kernel(f"{problem.name}_rows_{width}", device, space, walk.group_size)
    row = Access(kernel, along, width, walk.overshoots(space, {along: width}))
    return render("vectors", problem, row, walk.groups, walk=walk)


def _regrouped_dim(space: Space) -> int | None:
    """Where an input shares dst's innermost dim but not its block: the dim that follows the smaller block."""
    along = space.innermost("dst")
    orders = [space.memory_order(name)[:2] for name in space.tensors if space.is_large(name)]
    orders = [order for order in orders if len(order) == 2 and order[0].dim == along]
    if len({space.count(order[0]) for order in orders}) < 2:
        return None
    block, following = min(orders, key=lambda order: space.count(order[0]))
    return following.dim if block.size and not following.size and following.dim != along else None
