"""Pool, resample, pad and gather: each tells the sampler which dims it maps, and has a template that maps them."""

import math

from ...codegen.fold import Fold
from ...core import dtypes, views
from ...core.abilities import Abilities
from ...core.desc import TensorDesc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.copies import Gather, Pad
from ...core.problems.reduce import Reduce
from ...core.problems.spatial import Pool, Resample
from .. import reduction
from ..choice import Implementations, first_plan
from .sampler import Sampler

_MAX_UNROLLED_TAPS = 32
_MAX_TILE_TAPS = 9  # of a window that leaves registers for several rows of results


def whole(problem: Pool, device: Abilities) -> Plan:
    """A window that is the whole image is a reduction."""
    src = problem.src
    for slide, extent in zip(problem.slides, src.shape[2:], strict=True):
        if slide.before or slide.after or not slide.size == slide.span == extent:
            raise Unsupported("the window is not the whole image")
    alg, dims = "max" if problem.alg == "max" else "mean", tuple(range(2, len(src.shape)))
    return first_plan(reduction.REDUCE, Reduce(problem.chain, problem.dst, src, alg, dims), device)


def taps(problem: Pool, device: Abilities) -> Plan:
    src, chain = problem.src, problem.chain
    moving = {dim: slide for dim, slide in enumerate(problem.slides, 2) if slide[:2] != (1, 1)}
    sampler = Sampler(problem.operands, moving, device)
    slides = dict(sorted((sampler.space.dim_of(dim), slide) for dim, slide in moving.items()))
    sampler.fit_lanes(slides)
    count = math.prod(slide.size for slide in slides.values())
    return sampler.plan(
        "pool",
        chain,
        dtype=chain.first.dtype,
        max_rows=1 if count > _MAX_TILE_TAPS else 2 if device.is_cpu else None,
        reach=max((src.shape[dim] + 2 * slide.span for dim, slide in moving.items()), default=0),
        problem=problem,
        slides=slides,
        fold=Fold("max" if problem.alg == "max" else "add", chain.first.dtype, sampler.width),
        cost=max(count, 1),
        unrolled=count <= _MAX_UNROLLED_TAPS,
    )


def resample(problem: Resample, device: Abilities) -> Plan:
    pairs = dict(enumerate(zip(problem.src.shape, problem.dst.shape, strict=True)))
    resized = {dim: pair for dim, pair in pairs.items() if pair[0] != pair[1]}
    sampler = Sampler(problem.operands, resized, device)
    runs = 0  # the vectors of src from which those of dst pick their lanes
    if sampler.lanes_are_mapped and sampler.has_runs:
        old, new = sampler.extents[sampler.along], sampler.space.extents[sampler.along]
        span = -(-(sampler.width - 1) * old // new)
        runs = 1 if span < sampler.width else 2 if span < 2 * sampler.width and device.masks_lanes else 0
    return sampler.plan(
        problem.mode,
        problem.chain,
        dtype=problem.chain.real if problem.mode == "linear" else None,
        lane_by_lane=sampler.lanes_are_mapped and not runs,
        runs=runs,
        cost=2 ** len(resized),
        reach=max((2 * old * new for old, new in resized.values()), default=0),
    )


def pad(problem: Pad, device: Abilities) -> Plan:
    widened = {dim: pair[0] for dim, pair in enumerate(problem.widths) if any(pair)}
    sampler = Sampler(problem.operands, widened, device, permutes=problem.mode != "constant")
    return sampler.plan(
        "pad",
        problem.chain,
        max_rows=1 if device.is_cpu else None,
        reach=3 * max(problem.dst.shape, default=0),
        problem=problem,
        befores={sampler.space.dim_of(dim): before for dim, before in widened.items()},
    )


def gather(problem: Gather, device: Abilities) -> Plan:
    """The space has dst's dims, after one of extent 1 in which src has its gathered axis."""
    axis, count, rank = problem.dim, len(problem.indices.shape), len(problem.dst.shape) + 1
    operands = {
        name: views.spread(desc, range(1, rank), rank)
        for name, desc in {**problem.chain.operands, "dst": problem.dst}.items()
        if isinstance(desc, TensorDesc)
    }
    operands["src"] = views.spread(problem.src, [*range(1, axis + 1), 0, *range(axis + 1 + count, rank)], rank)
    operands["indices"] = views.spread(problem.indices, range(axis + 1, axis + 1 + count), rank)
    if device.is_cpu and not problem.chain.stages and axis + 1 < len(problem.src.shape):
        operands |= _as_words(operands["src"], operands["dst"])
    sampler = Sampler(operands, [0], device)
    lane_by_lane = bool(sampler.space.placements["indices"][sampler.along])
    return sampler.plan("gather", problem.chain, lane_by_lane=lane_by_lane, jumps=True)


def _as_words(src: TensorDesc, dst: TensorDesc) -> dict[str, TensorDesc]:
    """A copy's tensors as int32, if their rows allow: a vector of narrow elements fills only a part of a register."""
    count, words = 4 // src.dtype.itemsize, {}
    for name, desc in ("src", src), ("dst", dst):
        *outer, inner = desc.strides
        is_plain = desc.dtype == src.dtype and inner == 1 and not (desc.offset_alignment or desc.layout.blocks)
        if count < 2 or not is_plain or math.gcd(desc.shape[-1], *outer) % count:
            return {}
        shape, strides = (*desc.shape[:-1], desc.shape[-1] // count), (*(stride // count for stride in outer), 1)
        words[name] = desc._replace(shape=shape, strides=strides, dtype=dtypes.S32)
    return words


POOL: Implementations = {"whole": whole, "taps": taps}
RESAMPLE: Implementations = {"sample": resample}
PAD: Implementations = {"sample": pad}
GATHER: Implementations = {"sample": gather}
