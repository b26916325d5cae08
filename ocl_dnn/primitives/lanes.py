"""How wide the vectors of a memory-bound kernel should be."""

import math
from collections.abc import Iterable

from ..codegen.access import GPU_ACCESS_BYTES
from ..codegen.space import Space
from ..core.abilities import Abilities
from ..core.desc import MAX_LANES


def widest(space: Space, device: Abilities, names: Iterable[str]) -> int:
    """A CPU's registers, or one GPU access of the widest of these tensors that is large."""
    if device.is_cpu:
        return MAX_LANES
    return GPU_ACCESS_BYTES // max((space.tensors[n].dtype.itemsize for n in names if space.is_large(n)), default=4)


def fitted(space: Space, name: str, dim: int, width: int) -> int:
    """The width, cut to a tensor's block along a dim, and to the dim itself."""
    width = min(width, power_of_two_above(space.padded[dim]))
    return space.run(name, dim, width) if len(space.placements[name][dim]) > 1 else width


def aligned(space: Space, device: Abilities, name: str, dim: int, width: int) -> int:
    """As `fitted`, and on a GPU cut to the alignment of the tensor's rows: a split vector costs more than scalars."""
    width = fitted(space, name, dim, width)
    return width if device.is_cpu else math.gcd(space.run(name, dim, width), space.alignment(name, dim))


def power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()
