"""LRN: the window in registers where it fits, else loops over it."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from ..codegen.access import Access
from ..codegen.chain import Epilogue
from ..codegen.kernel import Kernel
from ..codegen.space import Space, collapse
from ..codegen.syntax import literal
from ..codegen.walk import GROUP_SIZE, Axis, Walk, memory_axes, patch_axes
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import dense_desc
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems.lrn import Lrn, LrnBackward
from . import lanes
from .choice import Implementations

_MAX_LOADS = 192  # vectors that one work-item's unrolled code may fetch
_MAX_UNROLLED_SIZE = 33
_SCALAR_GROUP_SIZE = 512

Offset = tuple[int, ...]


@dataclass(frozen=True)
class Side:
    """One dim of a stencil: `tile` results that lie `step` apart, which is the vector's width along its lanes."""

    dim: int
    step: int
    tile: int
    before: int
    after: int

    def reach(self, before: int, after: int) -> range:
        """The vectors that hold the tile and that many places around it."""
        return range(-before // self.step, self.tile - (-after // self.step))


@dataclass(frozen=True)
class Stencil:
    """The regions that a work-item computes, each as one range of offsets per side."""

    sides: tuple[Side, ...]

    @property
    def tile(self) -> list[range]:
        return [side.reach(0, 0) for side in self.sides]

    @property
    def window(self) -> list[range]:
        """What the tile's omega reads."""
        return [side.reach(side.before, side.after) for side in self.sides]

    @property
    def mirrored(self) -> list[range]:
        """Whose omega reads the tile."""
        return [side.reach(side.after, side.before) for side in self.sides]

    @property
    def mirrored_windows(self) -> list[range]:
        return [side.reach(side.before + side.after, side.before + side.after) for side in self.sides]

    @staticmethod
    def offsets(region: list[range]) -> Iterator[Offset]:
        return itertools.product(*region)


def registers(problem: Lrn | LrnBackward, device: Abilities) -> Plan:
    """A work-item loads a tile and its halo once, and sums the window one dim at a time."""
    window, backward = problem.window, isinstance(problem, LrnBackward)
    space, dims = _space(problem)
    if dims and window.size > _MAX_UNROLLED_SIZE:
        raise Unsupported(f"the window is wider than {_MAX_UNROLLED_SIZE}")
    # Across channels, recomputing omega is faster than reading it.
    reads_omega = backward and problem.workspace is not None and len(dims) > 1
    along, width = _lanes(space, device)
    tiles = _tiles(space, device, dims, along, width, window.size, backward)
    reach = dict.fromkeys(dims, (window.before, window.after))
    stencil = Stencil(tuple(Side(d, width if d == along else 1, n, *reach.get(d, (0, 0))) for d, n in tiles.items()))
    region = stencil.window if not backward else stencil.mirrored if reads_omega else stencil.mirrored_windows
    if math.prod(map(len, region)) > _MAX_LOADS:
        raise Unsupported("the window and its halo do not fit in registers")
    tile = {along: width} | {side.dim: side.tile * side.step for side in stencil.sides}
    # Scalars mean misaligned rows, whose sectors the neighbouring warps of a large work-group share.
    items = _SCALAR_GROUP_SIZE // (2 if backward else 1) if width == 1 else GROUP_SIZE
    walk = Walk(tuple(_axes(space, device, dims, along, tile)), math.prod(tile.values()), device, 1, items)
    name = f"registers_{math.prod(tiles.values())}x{width}"
    return _render(
        problem, space, walk, tile, along, width, name, "lrn/registers", stencil=stencil, reads_omega=reads_omega
    )


def loops(problem: Lrn, device: Abilities) -> Plan:
    """A work-item loops over the window of one vector. It takes any size."""
    return _loops(problem, device, only_omega=False)


def loops_backward(problem: LrnBackward, device: Abilities) -> Plan:
    if problem.workspace:
        return _loops(problem, device, only_omega=False)
    chain = problem.chain
    omega = dense_desc(problem.dst.shape, chain.real, problem.dst.layout)
    forward = Lrn(Chain(chain.first, chain.real), omega, problem.window, problem.src, None)
    return (
        Plan(temporaries={"workspace": omega})
        + _loops(forward, device, only_omega=True).renamed(dst="workspace")
        + _loops(replace(problem, workspace=omega), device, only_omega=False)
    )


def _loops(problem: Lrn | LrnBackward, device: Abilities, only_omega: bool) -> Plan:
    space, dims = _space(problem)
    along, width = _lanes(space, device)
    tile = {along: 1 if along in dims else width}
    walk = Walk(tuple(memory_axes(space, tile)), tile[along] * problem.window.size, device)
    name = f"{'omega' if only_omega else 'loops'}_{tile[along]}"
    return _render(problem, space, walk, tile, along, tile[along], name, "lrn/loops", dims=dims, only_omega=only_omega)


def _space(problem: Lrn | LrnBackward) -> tuple[Space, list[int]]:
    """The space, and its dims along which the window has something to reach."""
    reaching = [dim for dim in problem.window.dims if problem.dst.shape[dim] > 1 and problem.window.size > 1]
    space = collapse(problem.dst.shape, problem.operands, keep=reaching)
    return space, sorted(map(space.dim_of, reaching))


def _lanes(space: Space, device: Abilities) -> tuple[int, int]:
    along, widest = space.innermost("dst"), lanes.widest(space, device, space.tensors.keys() - {"workspace"})
    return along, lanes.aligned(space, device, "dst", along, widest)


def _tiles(
    space: Space, device: Abilities, dims: list[int], along: int, width: int, size: int, backward: bool
) -> dict[int, int]:
    """Results per work-item along each dim: enough to share the halo and to keep loads in flight, and no more."""
    tiles, outer = dict.fromkeys(dims, 1), [dim for dim in dims if dim != along]
    nbytes = width * space.tensors["src"].dtype.itemsize
    if outer:
        if len(dims) > 1 and width > 1:
            tiles[outer[0]] = 4
        elif len(dims) > 1 and along in dims and not device.is_cpu:  # scalars share their halo along the row too
            tiles |= {outer[0]: 4, along: 2}
        else:
            tiles[outer[0]] = 16 if nbytes < 4 or (backward and width == 1) else 8
    elif nbytes < 8 and not device.is_cpu and space.rank > 1:
        tiles[max(dim for dim in range(space.rank) if dim != along)] = 4
    return {dim: min(tile, lanes.power_of_two_above(space.padded[dim])) for dim, tile in sorted(tiles.items())}


def _axes(space: Space, device: Abilities, dims: list[int], along: int, tile: dict[int, int]) -> list[Axis]:
    order = space.memory_order("dst")
    if device.is_cpu or along not in dims or not order[0].size or len(order) < 3 or order[1].size:
        return memory_axes(space, tile)
    # Neighbours in other channel blocks lie far apart in memory, so keep them close in time.
    block = order[0].size // tile[along] or 1
    return patch_axes(space, tile, {along: block, order[1].dim: max(1, 32 // block)})


def _render(
    problem: Lrn | LrnBackward,
    space: Space,
    walk: Walk,
    tile: dict[int, int],
    along: int,
    width: int,
    name: str,
    template: str,
    **context: Any,
) -> Plan:
    window, real = problem.window, problem.chain.real
    kernel = Kernel(f"{problem.title}_{name}", walk.device, space, walk.group_size)
    kernel.defines |= {
        "LOCAL_SIZE": str(window.size),
        "SUMMANDS": f"({' * '.join(['(real)LOCAL_SIZE'] * len(window.dims)) or 1})",
        "LRN_ALPHA": literal(window.alpha, real),
        "LRN_BETA": literal(window.beta, real),
        "LRN_K": literal(window.k, real),
    }
    kernel.files.append("lrn.cl")
    access = Access(kernel, along, width, walk.overshoots(space, tile), streams=True)
    return kernel.plan(
        f"{template}_{'backward' if isinstance(problem, LrnBackward) else 'forward'}.mako",
        walk.groups,
        walk=walk,
        access=access,
        epilogue=Epilogue(access, problem.chain),
        real=real,
        **context,
    )


FORWARD: Implementations = {"registers": registers, "loops": loops}
BACKWARD: Implementations = {"registers": registers, "loops": loops_backward}
