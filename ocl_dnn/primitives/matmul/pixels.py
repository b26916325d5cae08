"""What makes a product a convolution: the lines of one side are the result's pixels, over all images."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ...codegen.space import Digit, Placement
from ...core.desc import TensorDesc
from ...core.problems.sliding import Slide


class Sweep(NamedTuple):
    """A slide along one dim of an image."""

    slide: Slide
    extent: int
    results: int
    stride: int  # in memory
    drift: int = 0  # the places by which the second of two phases moves the window

    @property
    def leaves(self) -> bool:
        return bool(self.drift) or self.slide.leaves(self.extent, self.results)


class Patches(NamedTuple):
    """An operand whose line is the part of an image under one pixel's window, which is never stored as a matrix.

    The depth runs over the taps. Each takes up `pitch`, of which the first `channels` lie side by side in the image.
    """

    sweeps: tuple[Sweep, ...]
    image_stride: int
    channels: int
    pitch: int
    filler: TensorDesc | None = None  # what a tap outside the image reads; without one, it reads nothing

    @property
    def phase_dims(self) -> dict[int, int]:
        """For each sweep that drifts, the product's dim of its phases, which follow the groups."""
        return {place: 1 + place for place, sweep in enumerate(self.sweeps) if sweep.drift}

    @property
    def products(self) -> int:
        return self.channels * math.prod(sweep.slide.size for sweep in self.sweeps)


class Scattered(NamedTuple):
    """A tensor whose pixels are not evenly spaced."""

    desc: TensorDesc
    runs: tuple[tuple[int, int], ...]  # (extent, stride), innermost first


@dataclass(frozen=True)
class Pixels:
    side: str
    scattered: Mapping[str, Scattered]  # by the plan's names
    patches: Patches | None = None

    def placed(self, name: str, desc: TensorDesc, placement: Placement) -> tuple[TensorDesc, Placement]:
        """A tensor as it really is, from how a matrix would be."""
        if name not in self.scattered:
            return desc, placement
        desc, runs = self.scattered[name]
        dim = len(placement) - (3 if self.side == "lhs" else 2)
        digits, radix = [], 1
        for place, (extent, stride) in enumerate(runs, 1):
            digits.append(Digit(dim, radix, extent if place < len(runs) else None, stride, fixed=False))
            radix *= extent
        return desc, (*placement[:dim], tuple(digits), *placement[dim + 1 :])
