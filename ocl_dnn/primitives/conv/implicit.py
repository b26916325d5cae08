"""A convolution as a product on matmul's kernels: a row for each pixel of the result, and a column for each channel."""

import math
from dataclasses import replace

from ...codegen.access import GPU_ACCESS_BYTES
from ...core import views
from ...core.abilities import Abilities
from ...core.desc import OperandDesc, TensorDesc, laid_out
from ...core.errors import Unsupported
from ...core.layout import make_layout
from ...core.plan import Plan
from ...core.problems.product import MAX_EXTENT
from ..matmul import GEMMS
from ..matmul.gemm import SKINNY_ROWS, Gemm
from ..matmul.pixels import Pixels, Scattered
from ..windows import Window
from .copies import copied
from .image import Image, Needs, prepared
from .task import Task, is_small

_NAMES = {"a": "lhs", "b": "rhs", "a_zero_point": "lhs_zero_point", "b_zero_point": "rhs_zero_point"}
_MIN_GROUP = 64  # input channels times output channels
_MIN_BATCHED_PIXELS, _MIN_GPU_BATCHED_PIXELS = 40, 512


def plan(kind: str, task: Task, device: Abilities) -> Plan:
    if (kind == "cpu" or not device.is_cpu) and _suits_a_batch(task, device):
        task = _with_images_as_batch(task)
    w, dst, problem = task.tensor("b"), task.tensor("dst"), task.problem
    outputs, inputs = w.shape[task.output :]
    pixels = math.prod(dst.shape[task.image : task.output])
    if problem.groups > 1 and (outputs == 1 or outputs * inputs < _MIN_GROUP):
        raise Unsupported("the groups are too narrow")
    if not w.size:
        raise Unsupported("the sums are empty")
    if max(pixels, w.size) > MAX_EXTENT:
        raise Unsupported(f"the result has more than {MAX_EXTENT} pixels, or w as many elements")
    if kind == "wgmma" and not task.is_alone and is_small(problem):
        raise Unsupported("the phases are so small that they should share a launch")
    image = prepared(task, _needs(kind, task, device), device)
    if image.patches and kind == "skinny":
        raise Unsupported("the window is more than one pixel")
    packing, weights, weights_name = _weights(task, image, device)
    names = {_NAMES.get(name, name): name for name in task.operands} | {"lhs": image.name, "rhs": weights_name}
    depth, scattered = weights.shape[-1], {}
    operands: dict[str, OperandDesc] = {}
    for name, desc in (task.descs | {"a": image.desc}).items():
        own = _NAMES.get(name, name)
        if not isinstance(desc, TensorDesc):
            operands[own] = desc
        elif name == "b":
            operands[own] = weights
        elif name == "a" and image.patches:
            scattered[image.name], matrix = Scattered(desc, ()), _with_pixels_as_rows(task, desc, pixels, ())
            operands[own] = matrix._replace(shape=(*matrix.shape[:-3], pixels, 1, depth))
        else:
            runs = task.pixel_runs(desc)
            operands[own] = _with_pixels_as_rows(task, desc, pixels, runs)
            if len(runs) > 1:
                scattered[names[own]] = Scattered(desc, runs)
    if image.is_centred:
        operands.pop("lhs_zero_point", None)
    gemm = Gemm(
        (*dst.shape[: task.image], pixels, outputs, depth),
        operands,
        names,
        problem.chain,
        problem.accumulator,
        problem.math == "tf32",
        (weights_name,) if "b" in problem.constants else (),
        Pixels("lhs", scattered, image.patches),
    )
    return image.plan + packing + GEMMS[kind](_oriented(kind, gemm), device)


def _oriented(kind: str, gemm: Gemm) -> Gemm:
    if gemm.patches and kind == "cpu":
        return gemm  # it packs rhs, which would be the whole unrolled image
    if gemm.patches and kind == "wgmma" and gemm.rows > SKINNY_ROWS and gemm.columns > 1 and not gemm.runs_down:
        return gemm  # with a few channels as rows, one warp would store the whole tile, value by value
    return gemm.oriented()


def _suits_a_batch(task: Task, device: Abilities) -> bool:
    """Whether each image is a matrix that is worth its own tiles, though all together are none."""
    x = task.tensor("a")
    if not task.is_pointwise or x.layout.blocks or len(task.pixel_runs(x)) < 2:
        return False
    if task.problem.groups > 1 and (task.problem.is_transposed or not device.is_cpu):
        return False
    pixels = math.prod(task.extents("a"))
    if device.is_cpu:
        return pixels >= _MIN_BATCHED_PIXELS
    return pixels >= _MIN_GPU_BATCHED_PIXELS and pixels * x.dtype.itemsize % GPU_ACCESS_BYTES == 0


def _with_images_as_batch(task: Task) -> Task:
    """They take the place of the groups if there is one, and else that of the first phases."""
    order, place = list(range(task.input + 1)), int(task.problem.groups > 1)
    order[place], order[task.image] = task.image, place
    moved = {name: x.transposed(*order) if isinstance(x, Window) else x for name, x in task.operands.items()}
    return replace(task, operands=moved)


def _needs(kind: str, task: Task, device: Abilities) -> Needs:
    dtype = task.problem.a.dtype
    if kind == "cpu":
        return Needs(task.problem.accumulator, 1, is_centred=True, has_filler=True)
    if kind in ("wgmma", "mma"):
        return Needs(dtype, GPU_ACCESS_BYTES // dtype.itemsize, has_filler="a_zero_point" in task.operands)
    return Needs(dtype, 4)


def _weights(task: Task, image: Image, device: Abilities) -> tuple[Plan, TensorDesc, str]:
    """w as matrices whose depth is that of the image's patches. Blocks give it the same gaps, full of zeros."""
    w, name, packing = task.tensor("b"), "b", Plan()
    depth = [*task.spatial, task.input]
    order = (*range(task.image + 1), task.output, *depth)
    ordered = laid_out(w.shape, w.dtype, make_layout(order, image.blocks))
    length = math.prod(ordered.padded_shape[dim] for dim in depth)
    runs = views.runs((w.shape[dim], w.strides[dim]) for dim in depth)
    step = runs[0][1] if runs else 1
    if len(runs) > 1 or ordered.padded_size > w.size:
        name, step = "ordered_b", 1
        packing, w = copied("b", w, name, ordered, device), ordered
    dims = [(None, w.shape[dim], w.strides[dim] * (w.shape[dim] > 1)) for dim in order[: -len(depth)]]
    return packing, views.rearranged(w, [*dims, (None, length, step)]), name


def _with_pixels_as_rows(task: Task, desc: TensorDesc, pixels: int, runs: tuple[tuple[int, int], ...]) -> TensorDesc:
    dims = [(dim, desc.shape[dim], desc.strides[dim]) for dim in range(len(desc.shape))]
    stride = runs[0][1] if runs else 0
    rows = task.spatial[-1], pixels if stride else 1, stride
    return views.rearranged(desc, [*dims[: task.image], rows, *dims[task.output :]])
