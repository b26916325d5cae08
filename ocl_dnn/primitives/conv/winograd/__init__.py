"""Winograd's F(2x2, 3x3): a tile of four results takes 16 products for each pair of channels, in place of 36.

Larger tiles would save more, but let a value disturb results whose windows do not hold it.
"""

import math
from dataclasses import replace

import numpy as np

from ....core import dtypes, views
from ....core.abilities import Abilities
from ....core.chain import Chain, Value
from ....core.desc import NumberDesc, TensorDesc, laid_out
from ....core.errors import Unsupported
from ....core.layout import make_layout
from ....core.plan import Loop, Plan
from ....core.problems.conv import Conv
from ....core.problems.matmul import Matmul
from ... import matmul
from ...choice import first_plan
from ..copies import copied, has_channels_innermost
from ..task import Task
from . import transforms
from .transforms import PLACES, TAPS, Dim, Tiling

_MAX_PRODUCTS_KEPT = 0.6  # tiles overhang an odd extent
_MIN_CPU_VECTORS, _MIN_GPU_CHANNELS = 3, 128  # with fewer channels, the transforms cost what is saved
_MIN_TILES = 64  # to earn the time and the memory of the transformed w
_MIN_PRODUCTS_PER_UNIT = 1 << 23  # to earn two further launches
_CPU_SLAB_BYTES, _GPU_SLAB_BYTES = 8 << 20, 256 << 20
_MIN_SLAB_TILES = 144  # each slab reads all of w again


def accepting(problem: Conv, device: Abilities) -> Abilities:
    """The abilities to plan with. Where a gain is unlikely, only the tuner's later guesses get a plan."""
    if [(slide.size, slide.stride, slide.dilation) for slide in problem.slides] != [(TAPS, 1, 1)] * 2:
        raise Unsupported("it takes a 3x3 window with a stride and dilation of 1")
    if not (dtypes.is_float(problem.a.dtype) and dtypes.is_float(problem.b.dtype)):
        raise Unsupported("it takes floats")
    if min(problem.a.shape[1], problem.dst.shape[1]) <= problem.groups:
        raise Unsupported("the groups are too narrow")
    if max(problem.dst.size, 2 * problem.b.size) * problem.accumulator.itemsize > device.max_allocation:
        raise Unsupported("its temporaries might not fit")
    if _is_likely_to_gain(problem, device):
        return device
    if not device.guess:
        raise Unsupported("there are too few channels or pixels")
    return replace(device, guess=device.guess - 1)


def _is_likely_to_gain(problem: Conv, device: Abilities) -> bool:
    images, outputs, *extents = problem.dst.shape
    inputs, tiles = problem.a.shape[1], Tiling.of(images, *extents).tiles
    channels = 2 * inputs * outputs / (inputs + outputs) / problem.groups
    return (
        channels >= (_MIN_CPU_VECTORS * device.vector_bytes // 4 if device.is_cpu else _MIN_GPU_CHANNELS)
        and tiles >= _MIN_TILES
        and PLACES * tiles <= _MAX_PRODUCTS_KEPT * TAPS**2 * images * math.prod(extents)
        and problem.products >= _MIN_PRODUCTS_PER_UNIT * device.compute_units
    )


def plan(task: Task, device: Abilities) -> Plan:
    x, tiling = task.tensor("a"), _tiling(task, device)
    preparation, x_name = Plan(), "a"
    if not has_channels_innermost(x, Dim.INPUT):
        x_name, ordered = "ordered_a", _dense(x.shape, x.dtype)
        preparation, x = copied("a", x, x_name, ordered, device), ordered
    tiled = _tiled_tensors(task, tiling)
    preparation += transforms.of_w(task, tiled["w_tiles"], device).renamed(src="b", dst="w_tiles")
    packing, product = _product(task, tiled, tiling, device).parted({"w_tiles"})
    step = (
        transforms.of_x(task, x, tiled["x_tiles"], tiling, device).renamed(src=x_name, dst="x_tiles")
        + product
        + transforms.of_y(task, x, tiled["y_tiles"], tiling, device).renamed(src="y_tiles", x=x_name, w="b")
    )
    step = step.looped(Loop("slabs", tiling.turns)) if tiling.turns > 1 else step
    return preparation + packing + step + Plan(temporaries=tiled)


def _tiling(task: Task, device: Abilities) -> Tiling:
    w, whole = task.tensor("b"), Tiling.of(task.tensor("dst").shape[Dim.IMAGE], *task.extents("dst"))
    tile_bytes = w.shape[Dim.GROUP] * PLACES * sum(w.shape[Dim.OUTPUT :]) * task.problem.accumulator.itemsize
    room = min(_CPU_SLAB_BYTES if device.is_cpu else _GPU_SLAB_BYTES, device.max_allocation // 8)
    return whole._replace(turns=-(-whole.tiles // max(room // tile_bytes, _MIN_SLAB_TILES)))


def _dense(shape: tuple[int, ...], dtype: np.dtype, inner: tuple[int, int] = (Dim.OUTPUT, Dim.INPUT)) -> TensorDesc:
    return views.without_idle_strides(laid_out(shape, dtype, make_layout((*range(Dim.OUTPUT), *map(int, inner)))))


def _tiled_tensors(task: Task, tiling: Tiling) -> dict[str, TensorDesc]:
    (groups, *_, outputs, inputs), dtype = task.tensor("b").shape, task.problem.accumulator
    room = tiling.slab | 1  # odd, or the places would share their sets of a cache
    # Products prefer w with its outputs innermost, but it is transformed faster along the inputs.
    inner = (Dim.INPUT, Dim.OUTPUT) if "b" in task.problem.constants else (Dim.OUTPUT, Dim.INPUT)
    return {
        "x_tiles": _dense((groups, PLACES, 1, room, 1, 1, 1, inputs), dtype),
        "w_tiles": _dense((groups, PLACES, 1, 1, 1, 1, outputs, inputs), dtype, inner),
        "y_tiles": _dense((groups, PLACES, 1, room, 1, 1, outputs, 1), dtype),
    }


def _product(task: Task, tiled: dict[str, TensorDesc], tiling: Tiling, device: Abilities) -> Plan:
    """One for each group and place, with a row for each tile of a slab."""

    def matrices(name: str, *dims: int) -> TensorDesc:
        desc, kept = tiled[name], (Dim.GROUP, Dim.PLACE, *dims)
        extents = (tiling.slab if dim == Dim.IMAGE else desc.shape[dim] for dim in kept)
        return views.rearranged(desc, [(dim, n, desc.strides[dim]) for dim, n in zip(kept, extents, strict=True)])

    dtype = task.problem.accumulator
    problem = Matmul(
        Chain(Value.of(NumberDesc(dtype), dtype), dtype),
        matrices("y_tiles", Dim.IMAGE, Dim.OUTPUT),
        matrices("x_tiles", Dim.IMAGE, Dim.INPUT),
        matrices("w_tiles", Dim.INPUT, Dim.OUTPUT),
    ).with_constants({"b"} & set(task.problem.constants))
    return first_plan(matmul.APART, problem, device).renamed(a="x_tiles", b="w_tiles", dst="y_tiles")
