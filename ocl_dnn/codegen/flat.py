"""The seam again, for a kernel that walks a dense dst as one line, with vectors that run across its rows."""

import math
from dataclasses import dataclass
from functools import cached_property

from .access import Access
from .walk import Axis, locator

_TEMPLATE = "common/flat.mako"


@dataclass(frozen=True)
class FlatAccess(Access):
    """A position is an index into dst's buffer and a multiple of `width`; `along` is dst's innermost dim."""

    position = "index_t"

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        space = self.kernel.space
        return tuple(
            # A row shorter than a vector is taken apart lane by lane, which is only fast with its length known.
            Axis(digit.dim, digit.radix, count, fixed=bool(digit.size) or (place == 0 and count < self.width))
            for place, digit in enumerate(space.memory_order("dst"))
            for count in [space.count(digit)]
        )

    @property
    def total(self) -> int:
        return math.prod(self.kernel.space.padded)

    @cached_property
    def row_piece(self) -> Access:
        """The widest part of a vector that never leaves its row."""
        return Access(self.kernel, self.along, math.gcd(self.width, self.axes[0].count))

    @property
    def mostly_in_one_row(self) -> bool:
        """Whether to take a vector whole where it stays in its row, rather than always in pieces."""
        blocked = len(self.kernel.space.placements["dst"][self.along]) > 1
        return not blocked and self.axes[0].count > self.width > 2 * self.row_piece.width

    def locate(self, position: str) -> str:
        return f"{locator(self.kernel, self.axes)}(a, {position})"

    def inside(self, position: str, width: int) -> str:
        """A position held back from passing the end."""
        if self.total % self.width == 0:
            return position
        return f"min({position}, {self.kernel.size('total', self.total)} - {width})"

    def follows_dst(self, name: str) -> bool:
        placements = self.kernel.space.placements
        return placements[name] == placements["dst"]

    def is_uniform(self, name: str) -> bool:
        return self.width > 1 and not any(self.kernel.space.placements[name])

    def narrower(self, width: int) -> Access:
        return FlatAccess(self.kernel, self.along, width)

    def is_aligned(self, name: str) -> bool:
        return self.kernel.space.tensors[name].offset_alignment % self.width == 0

    def count(self, name: str, *, padded: bool = False, whole: bool = False) -> tuple[str, bool]:
        if self.total % self.width == 0:
            return str(self.width), False
        return f"(int)min({self.kernel.size('total', self.total)} - at, (index_t){self.width})", True

    def _function(self, name: str, verb: str) -> str:
        definition = verb if self.follows_dst(name) else "gather"
        return self.kernel.function(f"{name}_{verb}_flat", _TEMPLATE, definition, access=self, tensor=name)
