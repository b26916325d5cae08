"""Staging a box of one input in a GPU's local memory, so that it is read and dst is written in long runs."""

import math
from dataclasses import dataclass

from ...codegen.access import Access
from ...codegen.kernel import Kernel
from ...codegen.space import Space
from ...codegen.syntax import c_type
from ...codegen.walk import WARP, Axis, group_size
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.elementwise import Elementwise
from .. import lanes
from .shared import crossing_inputs, has_short_rows, render

_GROUP_SIZE = 256
_ITEM_BYTES = 32  # of the input per work-item, which keeps enough of them in flight
_SECTOR_BYTES = 32
_RUN_BYTES = 128  # the least in a row, of the input and of dst
_RAGGED_RUN_BYTES = 512  # of dst, each of whose runs then leaves two sectors half written
_MAX_TURNS = 64
_MAX_EXACT_SIDE = 9  # colours and 3x3 taps are compiled in; a longer dim is cut at a power of two
_BANKS, _BANK_BYTES = 32, 4


@dataclass(frozen=True)
class Box:
    size: int
    corners: tuple[Axis, ...]
    read: tuple[Axis, ...]
    written: tuple[Axis, ...]
    strides: dict[int, int]  # in local memory
    # Every `skew_step` places along `skew_dim`, `skew` unused slots move the writers' reads to other banks.
    skew_dim: int
    skew_step: int
    skew: int
    slots: int


def staged(problem: Elementwise, device: Abilities, space: Space) -> Plan:
    if device.is_cpu:
        raise Unsupported("a CPU has no faster local memory")
    along, (across, held) = space.innermost("dst"), crossing_inputs(space)
    name, dtype, items = held[0], space.tensors[held[0]].dtype, group_size(device, _GROUP_SIZE)
    if len(held) > 1:
        raise Unsupported("several inputs run across dst's rows")
    if any(digit.size.bit_count() > 1 for n in (name, "dst") for digit in space.memory_order(n) if digit.size):
        raise Unsupported("a block size is no power of two")
    height = lanes.aligned(space, device, name, across, lanes.widest(space, device, [name]))
    width = lanes.aligned(space, device, "dst", along, lanes.widest(space, device, space.tensors.keys() - {name}))
    short, stored = has_short_rows(space), problem.dst.dtype.itemsize
    ragged = not short and space.alignment("dst", along) * stored % _SECTOR_BYTES != 0
    wide_reads = height >= 4 and space.count(space.memory_order(name)[0]) > 4
    if dtype.itemsize < (2 if short else 4) and not (ragged and wide_reads):
        raise Unsupported("elements this narrow are turned faster in registers")
    runs = {name: _RUN_BYTES, "dst": _RUN_BYTES}
    if ragged:  # the input's runs make room, and bytes take as many places as 16-bit types
        runs = {name: _SECTOR_BYTES * min(2, dtype.itemsize), "dst": _RAGGED_RUN_BYTES // 2 * min(2, stored)}
    sides = _sides(space, runs, {across: height, along: width}, items * _ITEM_BYTES // dtype.itemsize)
    box = _box(space, name, sides, {across: height}, {along: width})
    if box.slots * dtype.itemsize > device.local_memory or box.size > _MAX_TURNS * items * min(width, height):
        raise Unsupported("the blocks need too large a box")
    kernel = Kernel(f"{problem.name}_staged_{'x'.join(str(side) for side in sides if side > 1)}", device, space, items)
    unsure = frozenset(dim for dim, side in enumerate(sides) if space.padded[dim] % side)
    row, column = Access(kernel, along, width, unsure), Access(kernel, across, height, unsure)
    groups, scratch = math.prod(axis.count for axis in box.corners), (c_type(dtype), box.slots)
    turned = sides[along] if ragged and space.is_contiguous("dst", along) and width == 1 and sides[along] > WARP else 0
    return render("staged", problem, row, groups, held, scratch=scratch, box=box, column=column, turned_side=turned)


def _sides(space: Space, runs: dict[str, int], vectors: dict[int, int], wanted: int) -> list[int]:
    """The box: `runs` bytes of both tensors, then doubled along the shorter run until it has `wanted` elements."""
    while True:
        sides = [vectors.get(dim, 1) for dim in range(space.rank)]
        for tensor, nbytes in runs.items():
            missing = nbytes // space.tensors[tensor].dtype.itemsize
            for digit in space.memory_order(tensor):
                if missing > 1:
                    count = min(lanes.power_of_two_above(space.count(digit)), lanes.power_of_two_above(missing))
                    sides[digit.dim] = max(sides[digit.dim], digit.radix * count)
                    missing = -(-missing // min(count, space.count(digit)))
        for dim, extent in enumerate(space.padded):
            blocked = any(len(space.placements[tensor][dim]) > 1 for tensor in runs)
            if extent < sides[dim] and extent <= _MAX_EXACT_SIDE and not blocked and 0 not in space.origins[dim]:
                sides[dim] = extent + -extent % vectors.get(dim, 1)
        if 3 * math.prod(sides) > 2 * wanted or max(runs.values()) > 8 * wanted:
            return sides
        runs[_grown(space, runs, sides)] *= 2


def _grown(space: Space, runs: dict[str, int], sides: list[int]) -> str:
    """Whose run to double: the shorter, unless its rows would then leave much of a box empty."""

    def cost(tensor: str) -> tuple[bool, int]:
        dim = space.innermost(tensor)
        extent, side = space.padded[dim], 2 * sides[dim]
        return sides[dim] < extent and 8 * (-extent % side) > extent, runs[tensor]

    return min(reversed(runs), key=cost)


def _box(space: Space, name: str, sides: list[int], read_vector: dict[int, int], written_vector: dict[int, int]) -> Box:
    read, written = _inside(space, name, sides, read_vector), _inside(space, "dst", sides, written_vector)
    first, itemsize = written[0], space.tensors[name].dtype.itemsize
    word = max(1, _BANK_BYTES // itemsize)
    strides, slots, skew = {}, 1, 0
    for dim in dict.fromkeys([*read_vector, *(axis.dim for axis in read), *written_vector]):
        strides[dim], slots = slots, slots * sides[dim]
        if dim == first.dim and dim not in read_vector:
            # Leave room between neighbouring writers for the lanes of their warp that follow another dim.
            apart = max(word, _BANKS // lanes.power_of_two_above(first.count))
            skew = (apart - strides[dim] * first.step) % (2 * apart)
            slots += skew * sides[dim] // first.step
    order = dict.fromkeys([*written_vector, *read_vector, *reversed(range(space.rank))])
    corners = tuple(Axis(dim, sides[dim], -(-space.padded[dim] // sides[dim])) for dim in order)
    return Box(math.prod(sides), corners, read, written, strides, first.dim, first.step, skew, slots)


def _inside(space: Space, name: str, sides: list[int], vector: dict[int, int]) -> tuple[Axis, ...]:
    """Axes that visit a box's vectors in the order of a tensor's memory."""
    axes, covered = [], [vector.get(dim, 1) for dim in range(space.rank)]
    reaches = [(digit.dim, digit.size and digit.radix * digit.size) for digit in space.memory_order(name)]
    for dim, reach in [*reaches, *((dim, None) for dim in range(space.rank))]:
        if (count := min(reach or sides[dim], sides[dim]) // covered[dim]) > 1:
            axes.append(Axis(dim, covered[dim], count, fixed=True))
            covered[dim] *= count
    return tuple(axes) or (Axis(0, 1, 1, fixed=True),)
