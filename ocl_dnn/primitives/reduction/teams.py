"""How work-items share out the rows of a task."""

import itertools
import math
from dataclasses import dataclass, replace

from ...codegen.access import GPU_ACCESS_BYTES
from ...codegen.space import Space
from ...codegen.walk import GROUP_SIZE, WARP, Axis, Walk, group_size, memory_axes
from ...core.abilities import Abilities
from ...core.desc import MAX_LANES
from ...core.errors import Unsupported
from .. import lanes
from .task import PLACE, WALK, Task

_GROUP_SIZE, _NVIDIA_GROUP_SIZE = 256, 1024  # the usual largest, and the one that saves a second read from memory
_MAX_GPU_WIDTH = 8
_MAX_GPU_SUMMARY = 16  # registers, where each lane has a row of its own
_MAX_DEPTH = 16
_ITEM_BYTES = 64  # that a GPU's work-item keeps in flight
_RUN_VECTORS, _RUN_BYTES = 4, 32  # the least that neighbouring work-items should read side by side
_EXACT_DEPTH = 4  # a greater one is made even, so that more lengths share a kernel
_MERGE_LOADS = 4  # in flight, over all fields
_CPU_DEPTH = 8
_CPU_SHORT_ROW = 12  # elements
_CPU_MAX_ABREAST = 64
_MIN_PART_STEPS = 4
_CPU_MIN_PART_ELEMENTS = 1 << 15
_NO_AXES = (Axis(0, 0, 1),)


@dataclass(frozen=True)
class Teams:
    """A team of work-items takes a row, or with lanes along a kept dim `width` rows.

    In a step, each member takes `depth` vectors of the row, `size` apart. `abreast` teams whose rows are neighbours in
    memory go together: on a GPU their members alternate, and on a CPU one work-item does a step for each in turn.
    """

    device: Abilities
    space: Space
    along: int
    width: int
    row_axes: tuple[Axis, ...]
    kept_axes: tuple[Axis, ...]
    neighbours: int  # rows that lie side by side in memory
    lanes_in_row: bool
    size: int = 1
    depth: int = 1
    sure_depth: int = 0  # of a step's vectors, those that lie inside any row that gets this depth
    abreast: int = 1
    group_size: int = 1

    @property
    def vectors(self) -> int:
        """In a row."""
        return math.prod(axis.count for axis in self.row_axes)

    @property
    def rows(self) -> int:
        return math.prod(axis.count for axis in self.kept_axes)

    @property
    def step(self) -> int:
        return self.size * self.depth

    def steps(self, parts: int = 1) -> int:
        return -(-self.vectors // (self.step * parts))

    def rows_per_group(self, parts: int = 1) -> int:
        if not self.device.is_cpu:
            return self.group_size // self.size
        rows = Walk(self.kept_axes, max(1, self.vectors * self.width // parts), self.device).items_per_group
        return rows + -rows % self.abreast

    def groups(self, parts: int = 1) -> int:
        return -(-self.rows // self.rows_per_group(parts))

    def parts(self, groups_per_unit: int, max_steps: int) -> int:
        """Into how many parts to cut each row, to keep the device busy and running sums short."""
        steps, wanted = self.steps(), -(-groups_per_unit * self.device.compute_units // self.groups())
        shortest = _MIN_PART_STEPS
        if self.device.is_cpu:
            shortest = max(shortest, _CPU_MIN_PART_ELEMENTS // (self.depth * self.width * self.abreast))
        return max(1, min(wanted, steps // shortest), -(-steps // max_steps))


def holding(task: Task, device: Abilities) -> Teams:
    """Teams that take a whole row in one step."""
    teams = _rows(task, device)
    vectors, size, abreast, deepest = teams.vectors, 1, 1, _MAX_DEPTH
    if not device.is_cpu:
        deepest, run = _gpu_depth(task, teams), max(_RUN_VECTORS, _RUN_BYTES // _vector_bytes(task, teams))
        abreast = min(run, lanes.power_of_two_above(teams.neighbours), _largest_group(task, device))
        size = _size_for(vectors, _gpu_depth(task, teams, _ITEM_BYTES))
        fewest = _size_for(vectors, deepest)
        if fewest * abreast <= WARP < size * abreast or size * abreast > _GROUP_SIZE:
            size = fewest  # holding more is worth it to stay within a warp, or within a usual work-group
        size = min(max(size, min(run // abreast, _size_for(vectors, 3))), _largest_group(task, device) // abreast)
    needed = -(-vectors // size)
    if not 0 < needed <= deepest:
        raise Unsupported("a row does not fit in registers" if needed else "the rows are empty")
    is_rounded = needed > _EXACT_DEPTH
    depth = needed + needed % 2 * is_rounded
    teams = replace(teams, size=size, depth=depth, sure_depth=depth - 1 - is_rounded)
    return teams if device.is_cpu else _in_groups(teams, size * abreast)


def looping(task: Task, device: Abilities, parts: int | None = None) -> Teams:
    """Teams that take a row, or one of its parts, in any number of steps."""
    teams = _rows(task, device, parts)
    depth = _CPU_DEPTH if device.is_cpu else _gpu_depth(task, teams, _ITEM_BYTES)
    depth, neighbours = min(depth, _size_for(teams.vectors, 1)), lanes.power_of_two_above(teams.neighbours)
    if device.is_cpu:
        return replace(teams, depth=depth, abreast=min(neighbours, _CPU_MAX_ABREAST))
    largest = _largest_group(task, device) if teams.lanes_in_row else group_size(device, _GROUP_SIZE)
    abreast = min(neighbours, WARP, largest)
    size = min(_size_for(teams.vectors, 2 * depth), largest // abreast)
    return _in_groups(replace(teams, size=size, depth=depth), size * abreast)


def merging(task: Task, device: Abilities) -> Teams:
    """Teams that merge summaries. Those are few, so one plain kernel serves most shapes."""
    teams = _rows(task, device)
    size = group_size(device, WARP if teams.vectors <= _GROUP_SIZE else _GROUP_SIZE)
    depth = 1 if device.is_cpu else _MERGE_LOADS // len(task.statistic.fields)
    return replace(teams, size=size, depth=depth, group_size=max(size, group_size(device)))


def _rows(task: Task, device: Abilities, parts: int | None = None) -> Teams:
    space = task.space(parts)
    reduced = {dim for dim, origin in enumerate(space.origins) if set(origin) & set(task.dims)}
    order = [digit.dim for digit in space.memory_order(WALK)]
    along = order[0]
    if device.is_cpu and math.prod(space.padded[dim] for dim in reduced) <= _CPU_SHORT_ROW:
        # Gathering a lane from each of several rows beats folding the lanes of a vector that is mostly empty.
        along = next((dim for dim in order if dim not in reduced and space.extents[dim] > _CPU_SHORT_ROW), along)
    width = lanes.fitted(space, WALK, along, 1 if task.reads == "part" else MAX_LANES)
    if not device.is_cpu:
        itemsize = max(space.tensors[name].dtype.itemsize for name in (task.lead, "src") if name in space.tensors)
        width = min(width, _MAX_GPU_WIDTH, GPU_ACCESS_BYTES // itemsize)
        if along not in reduced:
            width = min(width, _MAX_GPU_SUMMARY // lanes.power_of_two_above(len(task.statistic.fields)))
        width = lanes.aligned(space, device, task.lead, along, width)
    axes = memory_axes(space, {along: width}, WALK)
    neighbours = math.prod(axis.count for axis in itertools.takewhile(lambda axis: axis.dim not in reduced, axes))
    row_axes, kept_axes = (tuple(axis for axis in axes if (axis.dim in reduced) == side) for side in (True, False))
    places = tuple(digits if dim in reduced else () for dim, digits in enumerate(space.placements[PLACE]))
    space = replace(space, placements={**space.placements, PLACE: places})
    return Teams(device, space, along, width, row_axes or _NO_AXES, kept_axes or _NO_AXES, neighbours, along in reduced)


def _in_groups(teams: Teams, least: int) -> Teams:
    items = max(least, group_size(teams.device, GROUP_SIZE))
    abreast = min(items // teams.size, lanes.power_of_two_above(teams.neighbours))
    return replace(teams, abreast=abreast, group_size=items)


def _largest_group(task: Task, device: Abilities) -> int:
    rereads = task.reads == task.writes == "elements"
    return group_size(device, _NVIDIA_GROUP_SIZE if rereads and device.nvidia_sm else _GROUP_SIZE)


def _size_for(vectors: int, depth: int) -> int:
    return lanes.power_of_two_above(max(1, -(-vectors // depth)))


def _vector_bytes(task: Task, teams: Teams) -> int:
    return teams.width * task.tensors[task.lead].dtype.itemsize


def _gpu_depth(task: Task, teams: Teams, nbytes: float = math.inf) -> int:
    """The vectors that a work-item has the registers for, up to so many bytes as they are stored."""
    held = (32 if teams.device.item_registers > 64 else 16) * 4 // (teams.width * task.dtype.itemsize)
    return int(min(nbytes / _vector_bytes(task, teams), held, _MAX_DEPTH))
