"""Winograd's F(2x2, 3x3): a tile of four results takes 16 products for each pair of channels, in place of 36.

Larger tiles would save more, but let a value disturb results whose windows do not hold it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...codegen.access import Access
from ...codegen.chain import Epilogue
from ...codegen.kernel import Kernel
from ...codegen.walk import Axis, Walk
from ...core import dtypes, views
from ...core.abilities import Abilities
from ...core.chain import Chain, Value
from ...core.desc import NumberDesc, OperandDesc, TensorDesc, laid_out
from ...core.errors import Unsupported
from ...core.layout import make_layout
from ...core.plan import Loop, Plan
from ...core.problems.conv import Conv
from ...core.problems.matmul import Matmul
from .. import lanes, matmul
from ..choice import first_plan
from ..sampling.sampler import mapped_space
from .copies import copied, has_channels_innermost
from .task import Task

# A task's dims. The transformed tensors have the 16 places of a tile for the first phase, and tiles for images.
_DIMS = _GROUP, _PLACE, _, _IMAGE, _ROW, _COLUMN, _OUTPUT, _INPUT = range(8)
_SIDE, _TAPS, _PLACES = 2, 3, 16

_MAX_PRODUCTS_KEPT = 0.6  # tiles overhang an odd extent
_MIN_CPU_VECTORS, _MIN_GPU_CHANNELS = 3, 128  # with fewer channels, the transforms cost what is saved
_MIN_TILES = 64  # to earn the time and the memory of the transformed w
_MIN_PRODUCTS_PER_UNIT = 1 << 23  # to earn two further launches
_CPU_SLAB_BYTES, _GPU_SLAB_BYTES = 8 << 20, 256 << 20
_MIN_SLAB_TILES = 144  # each slab reads all of w again


def accepting(problem: Conv, device: Abilities) -> Abilities:
    """The abilities to plan with. Where a gain is unlikely, only the tuner's later guesses get a plan."""
    if [(slide.size, slide.stride, slide.dilation) for slide in problem.slides] != [(_TAPS, 1, 1)] * 2:
        raise Unsupported("it takes a 3x3 window with a stride and dilation of 1")
    if not (dtypes.is_float(problem.a.dtype) and dtypes.is_float(problem.b.dtype)):
        raise Unsupported("it takes floats")
    if problem.a.shape[1] <= problem.groups or problem.dst.shape[1] <= problem.groups:
        raise Unsupported("the groups are too narrow")
    if _is_likely_to_gain(problem, device):
        return device
    if not device.guess:
        raise Unsupported("there are too few channels or pixels")
    return replace(device, guess=device.guess - 1)


def _is_likely_to_gain(problem: Conv, device: Abilities) -> bool:
    images, outputs, *extents = problem.dst.shape
    inputs, tiles = problem.a.shape[1], images * math.prod(-(-extent // _SIDE) for extent in extents)
    channels = 2 * inputs * outputs / (inputs + outputs) / problem.groups
    return (
        channels >= (_MIN_CPU_VECTORS * device.vector_bytes // 4 if device.is_cpu else _MIN_GPU_CHANNELS)
        and tiles >= _MIN_TILES
        and _PLACES * tiles <= _MAX_PRODUCTS_KEPT * _TAPS**2 * images * math.prod(extents)
        and problem.products >= _MIN_PRODUCTS_PER_UNIT * device.compute_units
    )


@dataclass(frozen=True)
class Tiling:
    """The tiles of all images, in order. They are taken a slab at a time, which bounds the temporaries."""

    images: int
    down: int
    across: int
    turns: int = 1

    @property
    def tiles(self) -> int:
        return self.images * self.down * self.across

    @property
    def slab(self) -> int:
        return -(-self.tiles // self.turns)


def plan(task: Task, device: Abilities) -> Plan:
    x, w, dtype = task.tensor("a"), task.tensor("b"), task.problem.accumulator
    tiling, (outputs, inputs) = _tiling(task, device), w.shape[_OUTPUT:]
    preparation, x_name = Plan(), "a"
    if not has_channels_innermost(x, _INPUT):
        x_name, ordered = "ordered_a", views.without_idle_strides(laid_out(x.shape, x.dtype, make_layout(tuple(_DIMS))))
        preparation, x = copied("a", x, x_name, ordered, device), ordered

    def transformed(tiles: int, outputs: int, inputs: int, inner: tuple[int, int] = (_OUTPUT, _INPUT)) -> TensorDesc:
        shape = (w.shape[_GROUP], _PLACES, 1, tiles, 1, 1, outputs, inputs)
        return views.without_idle_strides(laid_out(shape, dtype, make_layout((*range(_OUTPUT), *inner))))

    is_constant, room = "b" in task.problem.constants, tiling.slab | 1  # odd, or the places would share cache sets
    inner = (_INPUT, _OUTPUT) if is_constant else (_OUTPUT, _INPUT)
    temporaries = {
        "x_tiles": transformed(room, 1, inputs),
        "w_tiles": transformed(1, outputs, inputs, inner),
        "y_tiles": transformed(room, outputs, 1),
    }
    x_tiles, w_tiles, y_tiles = temporaries.values()
    of_w = [(_INPUT, inputs), (_OUTPUT, outputs)][:: -1 if is_constant else 1]
    preparation += _transform("w", {"src": w, "dst": w_tiles}, of_w, task, device).renamed(src="b", dst="w_tiles")
    packing, product = _product(x_tiles, w_tiles, y_tiles, tiling.slab, is_constant, device).parted({"w_tiles"})
    of_x, of_y = [(_INPUT, inputs), (_IMAGE, tiling.slab)], [(_OUTPUT, outputs), (_IMAGE, tiling.slab)]
    step = _transform("x", {"src": x, "dst": x_tiles}, of_x, task, device, tiling=tiling)
    step = step.renamed(src=x_name, dst="x_tiles") + product
    operands = {name: desc for name, desc in task.descs.items() if name not in "ab"} | {"src": y_tiles, "x": x, "w": w}
    step += _transform("y", operands, of_y, task, device, tiling=tiling).renamed(src="y_tiles", x=x_name, w="b")
    step = step.looped(Loop("slabs", tiling.turns)) if tiling.turns > 1 else step
    return preparation + packing + step + Plan(temporaries=temporaries)


def _tiling(task: Task, device: Abilities) -> Tiling:
    w, (height, width) = task.tensor("b"), task.extents("dst")
    whole = Tiling(task.tensor("dst").shape[_IMAGE], -(-height // _SIDE), -(-width // _SIDE))
    tile_bytes = w.shape[_GROUP] * _PLACES * sum(w.shape[_OUTPUT:]) * task.problem.accumulator.itemsize
    room = _CPU_SLAB_BYTES if device.is_cpu else min(_GPU_SLAB_BYTES, device.max_allocation // 8)
    return replace(whole, turns=-(-whole.tiles // max(room // tile_bytes, _MIN_SLAB_TILES)))


def _product(x: TensorDesc, w: TensorDesc, y: TensorDesc, tiles: int, is_constant: bool, device: Abilities) -> Plan:
    def matrices(desc: TensorDesc, *dims: int) -> TensorDesc:
        extents = {_IMAGE: tiles}
        kept = [(dim, extents.get(dim, desc.shape[dim]), desc.strides[dim]) for dim in (_GROUP, _PLACE, *dims)]
        return views.rearranged(desc, kept)

    sums = Chain(Value.of(NumberDesc(y.dtype), y.dtype), y.dtype)
    a, b, dst = matrices(x, _IMAGE, _INPUT), matrices(w, _INPUT, _OUTPUT), matrices(y, _IMAGE, _OUTPUT)
    problem = Matmul(sums, dst, a, b, constants=("b",) * is_constant)
    return first_plan(matmul.APART, problem, device).renamed(a="x_tiles", b="w_tiles", dst="y_tiles")


def _transform(
    of: str,
    operands: Mapping[str, OperandDesc],
    extents: list[tuple[int, int]],
    task: Task,
    device: Abilities,
    **context: Any,
) -> Plan:
    """A work-item takes one tile of a vector of channels. The lanes lie along the first of the `extents`."""
    mapped = [_PLACE, _IMAGE, _ROW, _COLUMN, *[_INPUT] * (of == "y")]
    space = mapped_space(operands, mapped, ("src", "x", "w"), keep=_DIMS)
    dtype, along = task.problem.accumulator, space.dim_of(extents[0][0])
    width = lanes.aligned(space, device, "dst", along, device.vector_bytes // dtype.itemsize)
    others = [Axis(space.dim_of(dim), 1, count) for dim, count in (extents[1], (_GROUP, space.tensors["dst"].shape[0]))]
    walk = Walk((Axis(along, width, -(-space.padded[along] // width)), *others), _PLACES * width, device)
    kernel = Kernel(f"winograd_{of}_{width}", device, space, walk.group_size, 2 * max(task.extents("dst")))
    names = "place", "image", "row", "column", "input"
    dims = dict(zip(names, map(space.dim_of, (_PLACE, _IMAGE, _ROW, _COLUMN, _INPUT)), strict=True))
    access = Access(kernel, along, width)
    source = replace(access, mapped=frozenset(map(space.dim_of, mapped)))
    if of == "y":
        context["epilogue"] = Epilogue(
            replace(access, unsure=frozenset({dims["row"], dims["column"]})), task.problem.chain
        )
    context |= {"task": task, "dims": dims, "dtype": dtype, "walk": walk, "access": access, "source": source}
    return kernel.plan(f"winograd/{of}.mako", walk.groups, **context)
