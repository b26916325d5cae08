"""x as matmul's kernels can read it: a matrix for a window of one pixel, and otherwise channels last for patches."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ...core import dtypes, views
from ...core.abilities import Abilities
from ...core.chain import Chain, Value
from ...core.desc import TensorDesc, dense_desc, laid_out
from ...core.errors import Unsupported
from ...core.layout import make_layout
from ...core.plan import Plan
from ...core.problems import elementwise as problems
from ...core.problems.base import Call
from ...core.problems.copies import Pad
from ...core.problems.sliding import Slide
from .. import elementwise, sampling
from ..matmul.pixels import Patches, Sweep
from .task import Task

_MIN_CPU_RUN = 16  # channels that earn back the addresses of a tap


class Needs(NamedTuple):
    """What a kernel asks of its patches."""

    dtype: np.dtype
    chunk: int  # the channels that it loads at once, from an address that is as aligned
    is_centred: bool = False  # with the zero point taken off
    has_filler: bool = False  # it reads something outside the image too


class Image(NamedTuple):
    plan: Plan
    name: str
    desc: TensorDesc
    patches: Patches | None = None
    blocks: tuple[tuple[int, int], ...] = ()  # that give w the patches' gaps
    is_centred: bool = False


def prepared(task: Task, needs: Needs, device: Abilities) -> Image:
    x = task.tensor("a")
    if task.is_pointwise:
        if len(task.pixel_runs(x)) <= 1 and not x.layout.blocks:
            return Image(Plan(), "a", x)
        return _channels_last(task, needs, device)
    if (pitch := _joined_pitch(task, needs)) is not None:
        image = _with_joined_taps(task, needs, pitch, device)
    else:
        image = Image(Plan(), "a", x) if _is_readable(task, needs) else _channels_last(task, needs, device)
        channels = x.shape[task.input]
        patches = _patches(task, image.desc, task.slides, channels, needs)
        image = image._replace(patches=patches, blocks=((needs.chunk, task.input),) * (patches.pitch > channels))
    return _with_filler(task, image, needs, device)


def _is_readable(task: Task, needs: Needs) -> bool:
    x = task.tensor("a")
    if x.dtype != needs.dtype or x.layout.blocks or (needs.is_centred and "a_zero_point" in task.operands):
        return False
    steps = x.offset_alignment, x.shape[task.input], *x.strides[: task.input]
    return (x.strides[task.input] == 1 or x.shape[task.input] == 1) and math.gcd(*steps) % needs.chunk == 0


def _buffer(task: Task, shape: tuple[int, ...], needs: Needs) -> TensorDesc:
    """A kernel that loads single channels takes one group after another, so each gets an image of its own."""
    order = range(task.input) if needs.chunk == 1 else (*range(1, task.input), 0)
    return laid_out(shape, needs.dtype, make_layout((*order, task.input)))


def _channels_last(task: Task, needs: Needs, device: Abilities) -> Image:
    x = task.tensor("a")
    buffer = _buffer(task, (*x.shape[:-1], x.shape[-1] + -x.shape[-1] % needs.chunk), needs)
    target = buffer._replace(shape=x.shape)
    zero_point = task.descs.get("a_zero_point") if needs.is_centred else None
    plan = elementwise.copy_less(x, zero_point, target, device).renamed(src="a", dst="image", zero_point="a_zero_point")
    return Image(plan + Plan(temporaries={"image": buffer}), "image", target, is_centred=needs.is_centred)


def _joined_pitch(task: Task, needs: Needs) -> int | None:
    """With few channels, a row of taps can be one run. This is what a pixel then takes up, if that is a gain."""
    slide, channels = task.slides[-1], task.tensor("a").shape[task.input]
    is_shifted = "a_zero_point" in task.operands or "b_zero_point" in task.operands
    is_run = slide.size > 1 and slide.dilation == 1 and slide.before >= 0 and not task.drifts[-1]
    repays_regrouping = needs.chunk == slide.stride == 1 and channels <= slide.size + 1
    if (task.problem.groups > 1 and not repays_regrouping) or is_shifted or not is_run:
        return None
    pitch = channels + -channels % (needs.chunk // math.gcd(needs.chunk, slide.stride))
    return pitch if pitch < (needs.chunk if needs.chunk > 1 else _MIN_CPU_RUN) else None


def _with_joined_taps(task: Task, needs: Needs, pitch: int, device: Abilities) -> Image:
    """The copy holds the padding of the last spatial dim, as a run cannot skip it."""
    x, slide, last = task.tensor("a"), task.slides[-1], task.spatial[-1]
    together = math.gcd(needs.chunk, slide.stride)
    width = max(slide.before + x.shape[last], (task.extents("dst")[-1] - 1) * slide.stride + slide.size)
    shape = (*x.shape[:last], width + -width % together, 1, pitch)
    buffer = _buffer(task, shape, needs)
    source, target, before = Image(Plan(), "a", x), buffer, slide.before
    if pitch == x.shape[-1]:  # so whole rows can be copied, rather than each pixel's few channels
        if x.layout.blocks or len(views.runs((x.shape[dim], x.strides[dim]) for dim in (last, task.input))) > 1:
            source = _channels_last(task, Needs(x.dtype, 1), device)
        source, target, before = source._replace(desc=_as_rows(source.desc)), _as_rows(buffer), before * pitch
    plan = source.plan + _zero_padded(source.desc, target, last, before, device).renamed(src=source.name, dst="padded")
    slides = (*task.slides[:-1], Slide(1, slide.stride, 1, 0, 0))
    return Image(
        plan + Plan(temporaries={"padded": buffer}),
        "padded",
        buffer,
        _patches(task, buffer, slides, slide.size * pitch, needs),
        ((together, last), (pitch, task.input)) if needs.chunk > 1 else (),
    )


def _patches(task: Task, image: TensorDesc, slides: tuple[Slide, ...], channels: int, needs: Needs) -> Patches:
    sweeps = tuple(
        Sweep(slide, image.shape[dim], results, image.strides[dim], drift)
        for slide, dim, results, drift in zip(slides, task.spatial, task.extents("dst"), task.drifts, strict=True)
    )
    return Patches(sweeps, image.strides[task.image], channels, channels + -channels % needs.chunk)


def _with_filler(task: Task, image: Image, needs: Needs, device: Abilities) -> Image:
    assert image.patches
    if not needs.has_filler or not any(sweep.leaves for sweep in image.patches.sweeps):
        return image
    if needs.is_centred:
        filler = dense_desc((image.patches.channels,), needs.dtype)
        plan = _zero_padded(filler._replace(shape=(0,)), filler, 0, 0, device)
    else:
        filler, zero_point = dense_desc((needs.chunk,), needs.dtype), task.descs["a_zero_point"]
        if isinstance(zero_point, TensorDesc):
            if zero_point.dtype != needs.dtype:
                raise Unsupported(f"x_zero_point is {zero_point.dtype}, which x's padding may not hold")
            zero_point = views.rearranged(zero_point, [])
        plan = elementwise.fastest(problems.fill(Call((zero_point,), out=filler)), device)
    plan = image.plan + plan.renamed(src="a_zero_point", dst="filler") + Plan(temporaries={"filler": filler})
    return image._replace(plan=plan, patches=image.patches._replace(filler=filler))


def _as_rows(image: TensorDesc) -> TensorDesc:
    """With the last spatial dim and the channels, which must be evenly spaced, as one."""
    *outer, row, _, channels = zip(itertools.count(), image.shape, image.strides)
    (run,) = views.runs([row[1:], channels[1:]]) or ((1, 1),)
    return views.rearranged(image, [*outer, (channels[0], *run)])


def _zero_padded(src: TensorDesc, dst: TensorDesc, dim: int, before: int, device: Abilities) -> Plan:
    """src starts `before` places along one dim of dst."""
    befores = (before * (own == dim) for own in range(len(dst.shape)))
    widths = tuple((first, new - old - first) for first, old, new in zip(befores, src.shape, dst.shape, strict=True))
    real = dtypes.float_for(src.dtype)
    return sampling.pad(Pad(Chain(Value.of(src, real), real), dst, src, widths, "constant", None), device)
