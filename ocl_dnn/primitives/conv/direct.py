"""Loops over the taps and a group's channels, on the sampler. It is the depthwise kernel, and takes any convolution."""

import math

from ...core.abilities import Abilities
from ...core.desc import laid_out
from ...core.layout import make_layout
from ...core.plan import Plan
from ...core.problems.sliding import Slide
from ..sampling.sampler import Sampler
from .copies import copied
from .task import Task

_NAMES = {"a": "src", "b": "weights", "a_zero_point": "src_zero_point", "b_zero_point": "weights_zero_point"}
_MAX_SHARED_TAPS = 11  # along the rows, where they are written out
_MAX_UNROLLED_TAPS = 9
_MIN_PRODUCTS_TO_PACK = 1 << 23  # below which the launch costs more than loading w lane by lane
_MOST_ROWS = 8  # that a work-item takes, and so may overshoot by


def _pays_to_pack(task: Task, device: Abilities) -> bool:
    return device.is_cpu or "b" in task.problem.constants or task.problem.products >= _MIN_PRODUCTS_TO_PACK


def plan(task: Task, device: Abilities) -> Plan:
    operands = {_NAMES.get(name, name): desc for name, desc in task.descs.items()}
    names = {own: name for name, own in _NAMES.items()}
    weights, dst, mapped = task.tensor("b"), task.tensor("dst"), [*task.spatial, task.input]
    sampler, packing = Sampler(operands, mapped, device, "weights"), Plan()
    lanes = sampler.space.origins[sampler.along][-1]
    if lanes not in mapped and weights.shape[lanes] > 1 and weights.strides[lanes] != 1 and _pays_to_pack(task, device):
        channels = [0, task.output]
        order = (*(dim for dim in range(len(dst.shape)) if dim not in channels), *channels)
        operands["weights"] = packed = laid_out(weights.shape, weights.dtype, make_layout(order))
        names["weights"] = "packed_b"
        sampler, packing = (
            Sampler(operands, mapped, device, "weights"),
            copied("b", weights, "packed_b", packed, device),
        )
    by_dim = zip(mapped, [*task.slides, Slide(weights.shape[task.input], 1, 1, 0, 0)], strict=True)
    slides = {sampler.space.dim_of(dim): slide for dim, slide in by_dim}
    sampler.fit_lanes(slides)
    *spatial, channel = slides
    sharing = (dim for dim in reversed(spatial) if dim != sampler.along and 0 < slides[dim].size <= _MAX_SHARED_TAPS)
    shared = next(sharing, None)
    is_small = math.prod(slides[dim].size for dim in spatial) <= _MAX_UNROLLED_TAPS
    reaches = (
        slide.stride * (extent + _MOST_ROWS) + slide.span + abs(slide.before)
        for extent, slide in zip(task.extents("dst"), task.slides, strict=True)
    )
    kernel = sampler.plan(
        "conv",
        task.problem.chain,
        dtype=task.problem.accumulator,
        across=shared,
        max_rows=1 if shared is None else 2 if slides[shared].stride > 1 and not device.is_cpu else None,
        reach=max(reaches),
        cost=max(1, math.prod(slide.size for slide in slides.values())),
        operands=operands,
        slides=slides,
        channel=channel,
        shared=shared,
        unrolled=[dim for dim, slide in slides.items() if slide.size == 1 or (dim != channel and is_small)],
    )
    return packing + kernel.renamed(**names)
