"""A convolution as views of its operands over one set of dims. A transposed one is several plain ones."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core import views
from ...core.desc import OperandDesc, TensorDesc
from ...core.problems.conv import Conv
from ...core.problems.sliding import Slide
from ..windows import Number, Operand, Window

_Dim = tuple[int | None, int, int]  # as `views.rearranged` takes it
_NONE: _Dim = None, 1, 0
_SMALL_PRODUCTS = 1 << 30


@dataclass(frozen=True)
class Task:
    """The dims are: group, a phase for each spatial dim, image, the spatial dims, output channel, input channel.

    On the spatial dims, a has the image's extents and b the window's. A tensor has extent 1 where it is broadcast.
    """

    problem: Conv
    slides: tuple[Slide, ...]
    operands: Mapping[str, Operand]
    is_alone: bool  # else the problem has further tasks
    drifts: tuple[int, ...]  # for each spatial dim, by how many places a phase's window lies after the one before

    @property
    def descs(self) -> dict[str, OperandDesc]:
        return {name: operand.desc for name, operand in self.operands.items()}

    def tensor(self, name: str) -> TensorDesc:
        window = self.operands[name]
        assert isinstance(window, Window)
        return window.desc

    def extents(self, name: str) -> tuple[int, ...]:
        return self.tensor(name).shape[self.image + 1 : self.output]

    def pixel_runs(self, desc: TensorDesc) -> tuple[tuple[int, int], ...]:
        """How the result's pixels, over all images, lie in a tensor."""
        return views.runs((self.tensor("dst").shape[dim], desc.strides[dim]) for dim in (self.image, *self.spatial))

    @property
    def is_pointwise(self) -> bool:
        is_still = all(slide.size == slide.stride == 1 and not slide.before for slide in self.slides)
        return is_still and not any(self.drifts) and self.extents("a") == self.extents("dst")

    @property
    def image(self) -> int:
        return 1 + len(self.slides)

    @property
    def spatial(self) -> range:
        return range(self.image + 1, self.output)

    @property
    def output(self) -> int:
        return self.image + 1 + len(self.slides)

    @property
    def input(self) -> int:
        return self.output + 1


class _Phases(NamedTuple):
    """Along one dim: result i of phase p is `first + p + i * period`.

    Its tap t is `tap + p * phase_step + t * tap_step`, and its window lies `p * drift` places after the slide's.
    """

    slide: Slide
    results: int
    first: int = 0
    number: int = 1  # of phases
    period: int = 1
    tap: int = 0
    tap_step: int = 1
    phase_step: int = 1
    drift: int = 0


def can_view(problem: Conv, desc: TensorDesc) -> bool:
    """Whether a tensor's blocks lie on the channels alone, and survive their split into groups."""
    channels = len(desc.shape) - len(problem.dst.shape) + 1
    return all(dim == channels and problem.groups in (1, desc.shape[dim]) for _, dim in desc.layout.blocks)


def is_small(problem: Conv) -> bool:
    """Whether a few launches take a GPU's host longer than the products take the GPU."""
    return problem.products < _SMALL_PRODUCTS


def tasks(problem: Conv, *, may_drift: bool) -> Iterator[Task]:
    """Windows that drift need patches, and no zero points, whose sums all phases share."""
    results = zip(problem.slides, problem.dst.shape[2:], strict=True)
    by_dim = [_phases(*pair) if problem.is_transposed else [_Phases(*pair)] for pair in results]
    if may_drift and problem.a_zero_point is None and problem.b_zero_point is None:
        by_dim = [_paired(phases) for phases in by_dim]
    is_alone = all(len(phases) == 1 for phases in by_dim)
    for phases in itertools.product(*by_dim):
        operands: dict[str, Operand] = {}
        for name, desc in problem.operands.items():
            if isinstance(desc, TensorDesc):
                view = {"a": _of_x, "b": _of_w}.get(name, _of_result)
                operands[name] = view(problem, name, desc._replace(compensation=None), phases)
            else:
                operands[name] = Number(name, desc)
        slides, drifts = zip(*((along.slide, along.drift) for along in phases), strict=True)
        yield Task(problem, slides, operands, is_alone, drifts)


def _phases(slide: Slide, extent: int) -> list[_Phases]:
    """Results a stride apart meet the same taps. Neighbouring phases that read the same places go together."""
    stride, common = slide.stride, math.gcd(slide.stride, slide.dilation)
    tap_step, dilation = stride // common, slide.dilation // common
    inverse, count = pow(dilation, -1, tap_step), min(stride, extent)
    cuts = {0, count, extent % stride, -slide.before % stride, (slide.size - slide.before) % stride}
    phases = []
    for first, stop in itertools.pairwise(
        range(count + 1) if slide.dilation > 1 else sorted(c for c in cuts if c <= count)
    ):
        reach, misses = divmod(first + slide.before, common)
        taps = range(0) if misses else range(reach * inverse % tap_step, slide.size, tap_step)
        last = taps[-1] if taps else 0
        before = (last * slide.dilation - first - slide.before) // stride
        plain = Slide(len(taps), 1, dilation, before, 0)
        phases.append(_Phases(plain, len(range(first, extent, stride)), first, stop - first, stride, last, -tap_step))
    return phases


def _paired(phases: list[_Phases]) -> list[_Phases]:
    """Two lone phases go together too, if they have as many taps and results: a window of 4 at a stride of 2."""
    first, last = phases[0], phases[-1]
    if len(phases) != 2 or first.period != 2 or first.results != last.results:
        return phases
    if first.slide.size != last.slide.size or first.slide.size < 2:
        return phases
    return [first._replace(number=2, phase_step=last.tap - first.tap, drift=first.slide.before - last.slide.before)]


def _of_x(problem: Conv, name: str, x: TensorDesc, phases: Sequence[_Phases]) -> Window:
    group, channel = _grouped(x, 1, problem.groups)
    image, _, *spatial = _dims(x)
    return _window(name, x, [group, *[_NONE] * len(phases), image, *spatial, _NONE, channel])


def _of_w(problem: Conv, name: str, w: TensorDesc, phases: Sequence[_Phases]) -> Window:
    group, first = _grouped(w, 0, problem.groups)
    _, second, *spatial = _dims(w)
    pairs = list(zip(phases, spatial, strict=True))
    own_phases = [(None, along.number, along.phase_step * stride) for along, (_, _, stride) in pairs]
    taps = [(dim, along.slide.size, along.tap_step * stride) for along, (dim, _, stride) in pairs]
    channels = (second, first) if problem.is_transposed else (first, second)
    shift = sum(along.tap * stride for along, (_, _, stride) in pairs)
    return _window(name, w, [group, *own_phases, _NONE, *taps, *channels], shift)


def _of_result(problem: Conv, name: str, desc: TensorDesc, phases: Sequence[_Phases]) -> Window:
    rank = len(problem.dst.shape)
    desc = views.spread(desc, range(rank), rank)
    group, channel = _grouped(desc, 1, min(problem.groups, desc.shape[1]))
    image, _, *spatial = _dims(desc)
    own_phases, places, shift = [], [], 0
    for along, (dim, extent, stride) in zip(phases, spatial, strict=True):
        own_phases.append((None, min(along.number, extent), stride))
        places.append((dim, min(along.results, extent), along.period * stride))
        shift += along.first * stride * (extent > 1)
    return _window(name, desc, [group, *own_phases, image, *places, channel, _NONE], shift)


def _dims(desc: TensorDesc) -> list[_Dim]:
    return list(zip(itertools.count(), desc.shape, desc.strides))


def _grouped(desc: TensorDesc, dim: int, groups: int) -> tuple[_Dim, _Dim]:
    """A dim as its groups and the place in one. Blocks go with whichever is the whole of it."""
    whole = _, extent, stride = _dims(desc)[dim]
    if groups == 1:
        return _NONE, whole
    piece = extent // groups
    return (whole, _NONE) if piece == 1 else ((None, groups, piece * stride), (dim, piece, stride))


def _window(name: str, desc: TensorDesc, dims: Sequence[_Dim], shift: int = 0) -> Window:
    window = Window.on(name, views.without_idle_strides(views.rearranged(desc, dims)))
    aligned = window.desc._replace(offset_alignment=math.gcd(window.desc.offset_alignment, shift))
    return replace(window, desc=aligned, shift=shift)
