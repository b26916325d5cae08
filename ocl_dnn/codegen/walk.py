"""How work-items share out a space: the order of its tiles, and the launch that covers them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..core.abilities import Abilities
from .kernel import Kernel
from .space import Space

GROUP_SIZE = 128
WARP = 32  # work-items whose accesses a GPU merges, at the least; only speed may depend on it
_CPU_GROUPS_PER_UNIT = 16
_CPU_MIN_ELEMENTS = 1 << 15  # per work-item: below this, waking another core costs more than it saves


@dataclass(frozen=True)
class Axis:
    """`count` steps of `step` along a dim. A fixed count is compiled in; any other is an argument."""

    dim: int
    step: int
    count: int
    fixed: bool = False


@dataclass(frozen=True)
class Walk:
    """On a GPU a work-item takes one item. On a CPU it takes a stretch of them, in a loop."""

    axes: tuple[Axis, ...]  # innermost first
    elements_per_item: int
    device: Abilities
    repeats: int = 1  # items that a GPU's work-item takes at once, a work-group apart, to have more loads in flight
    wanted_group_size: int = GROUP_SIZE

    @property
    def items(self) -> int:
        return math.prod(axis.count for axis in self.axes)

    @property
    def items_per_group(self) -> int:
        if not self.device.is_cpu:
            return self.group_size * self.repeats
        share = -(-self.items // (_CPU_GROUPS_PER_UNIT * self.device.compute_units))
        return max(share, -(-_CPU_MIN_ELEMENTS // self.elements_per_item))

    @property
    def group_size(self) -> int:
        return group_size(self.device, self.wanted_group_size)

    @property
    def groups(self) -> int:
        return -(-self.items // self.items_per_group)

    def overshoots(self, space: Space, tile: Mapping[int, int]) -> frozenset[int]:
        """The dims on which a tile of this walk can reach past dst's padded extent."""
        reach = [tile.get(dim, 1) for dim in range(space.rank)]
        for axis in self.axes:
            reach[axis.dim] += axis.step * (axis.count - 1)
        if self.repeats > 1:
            reach[self.axes[-1].dim] += 1
        return frozenset(dim for dim in range(space.rank) if reach[dim] > space.padded[dim])


def group_size(device: Abilities, wanted: int = GROUP_SIZE) -> int:
    return 1 if device.is_cpu else min(wanted, 1 << device.max_group_size.bit_length() - 1)


def memory_axes(space: Space, tile: Mapping[int, int], lead: str = "dst") -> list[Axis]:
    """Axes that visit the corners of tiles in the order of the memory of the space's lead."""
    axes = []
    for digit in space.memory_order(lead):
        side, digits = tile.get(digit.dim, 1), space.placements[lead][digit.dim]
        if digit.size and digits[0].size and digits[0].size % side == 0:
            step = max(digit.radix, side)
            axes.append(Axis(digit.dim, step, digit.radix * digit.size // step, fixed=True))
        elif not digit.size or not any(d.dim == digit.dim and d.radix > digit.radix for d in space.memory_order(lead)):
            step = digit.radix if digits[0].size and digits[0].size % side == 0 else side
            axes.append(Axis(digit.dim, step, -(-space.padded[digit.dim] // step)))
    return [axis for axis in axes if axis.count > 1 or not axis.fixed] or [Axis(0, 1, 1)]


def down_short_rows(axes: Sequence[Axis], device: Abilities) -> tuple[Axis, ...]:
    """A CPU goes down rows of one vector, so that what follows from the lanes' places is worked out once."""
    first, *others = axes
    return (*others[:1], first, *others[1:]) if device.is_cpu and first.count == 1 else tuple(axes)


def patch_axes(space: Space, tile: Mapping[int, int], *patches: Mapping[int, int]) -> list[Axis]:
    """Axes that visit `patch[dim]` neighbouring tiles along each dim of a patch, in its order, before moving on.

    A further patch does the same with whole patches.
    """
    steps, near = [tile.get(dim, 1) for dim in range(space.rank)], []
    for dim, wanted in (side for patch in patches for side in patch.items()):
        if (count := min(wanted, 1 << (-(-space.padded[dim] // steps[dim]) - 1).bit_length())) > 1:
            near.append(Axis(dim, steps[dim], count, fixed=True))
            steps[dim] *= count
    order = dict.fromkeys([*patches[0], *reversed(range(space.rank))])
    return near + [Axis(dim, steps[dim], -(-space.padded[dim] // steps[dim])) for dim in order]


def locator(kernel: Kernel, axes: Sequence[Axis], suffix: str = "") -> str:
    """The function that turns an item's number into its point. Each further one of a kernel needs a `suffix`."""
    return kernel.function(f"locate{suffix}", "common/walk.mako", "locate", axes=tuple(axes), suffix=suffix)
