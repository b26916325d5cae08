"""The kernels that take x and w to the 16 places of their tiles, and the sums from there to dst."""

from collections.abc import Mapping
from dataclasses import replace
from enum import IntEnum
from typing import Any, NamedTuple

from ....codegen.access import Access
from ....codegen.kernel import Kernel
from ....codegen.walk import Axis, Walk
from ....core.abilities import Abilities
from ....core.desc import OperandDesc, TensorDesc
from ....core.plan import Plan
from ... import lanes
from ...sampling.sampler import mapped_space
from ..copies import has_channels_innermost
from ..task import Task

SIDE, TAPS, PLACES = 2, 3, 16


class Dim(IntEnum):
    """Those of a task. A tiled tensor has its places for the first phase, and a slab's tiles for the images."""

    GROUP, PLACE, PHASE, IMAGE, ROW, COLUMN, OUTPUT, INPUT = range(8)


class Tiling(NamedTuple):
    """The tiles of all images, in order. They are taken a slab at a time, which bounds the temporaries."""

    images: int
    down: int
    across: int
    turns: int = 1

    @staticmethod
    def of(images: int, height: int, width: int) -> "Tiling":
        return Tiling(images, -(-height // SIDE), -(-width // SIDE))

    @property
    def tiles(self) -> int:
        return self.images * self.down * self.across

    @property
    def slab(self) -> int:
        return -(-self.tiles // self.turns)


def of_w(task: Task, tiled: TensorDesc, device: Abilities) -> Plan:
    along, across = (Dim.INPUT, Dim.OUTPUT) if has_channels_innermost(tiled, Dim.INPUT) else (Dim.OUTPUT, Dim.INPUT)
    return _plan("w", task, {"src": task.tensor("b"), "dst": tiled}, along, {across: tiled.shape[across]}, device)


def of_x(task: Task, x: TensorDesc, tiled: TensorDesc, tiling: Tiling, device: Abilities) -> Plan:
    return _plan("x", task, {"src": x, "dst": tiled}, Dim.INPUT, {Dim.IMAGE: tiling.slab}, device, tiling=tiling)


def of_y(task: Task, x: TensorDesc, tiled: TensorDesc, tiling: Tiling, device: Abilities) -> Plan:
    """It reads x and w only for results that are not finite."""
    operands = task.descs | {"src": tiled, "x": x, "w": task.tensor("b")}
    del operands["a"], operands["b"]
    return _plan("y", task, operands, Dim.OUTPUT, {Dim.IMAGE: tiling.slab}, device, tiling=tiling)


def _plan(
    template: str,
    task: Task,
    operands: Mapping[str, OperandDesc],
    along: Dim,
    counts: Mapping[Dim, int],
    device: Abilities,
    **context: Any,
) -> Plan:
    """A work-item takes one tile of a vector of channels, for each of the `counts` and each group."""
    mapped = [Dim.PLACE, Dim.IMAGE, Dim.ROW, Dim.COLUMN, *[Dim.INPUT] * ("x" in operands)]
    space, dtype = mapped_space(operands, mapped, ("src", "x", "w"), keep=list(Dim)), task.problem.accumulator
    dims = {dim: space.dim_of(dim) for dim in Dim}
    width = lanes.aligned(space, device, "dst", dims[along], device.vector_bytes // dtype.itemsize)
    others = (Axis(dims[dim], 1, count) for dim, count in {**counts, Dim.GROUP: task.problem.groups}.items())
    walk = Walk((Axis(dims[along], width, -(-space.padded[dims[along]] // width)), *others), PLACES * width, device)
    kernel = Kernel(f"winograd_{template}_{width}", device, space, walk.group_size, 2 * max(task.extents("dst")))
    access = Access(kernel, dims[along], width)
    source = replace(access, mapped=frozenset(dims[dim] for dim in mapped))
    context |= {"task": task, "dims": dims, "dtype": dtype, "walk": walk, "access": access, "source": source}
    return kernel.plan(f"winograd/{template}.mako", walk.groups, **context)
