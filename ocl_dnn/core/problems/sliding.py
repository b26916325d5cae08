"""A window that slides over the spatial dims."""

from typing import Any, NamedTuple

from .. import checks
from ..errors import InvalidArgument

MAX_REACH = 2**20  # of a window's size, stride, dilation and padding


class Slide(NamedTuple):
    """Along one dim: tap t of result i reads place `i * stride + t * dilation - before`."""

    size: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self) -> int:
        return (self.size - 1) * self.dilation + 1

    def leaves(self, extent: int, results: int) -> bool:
        """Whether a tap of so many results can lie outside the extent."""
        return self.before > 0 or (results - 1) * self.stride + self.span - self.before > extent

    def results(self, extent: int, ceil_mode: bool = False) -> int:
        """With `ceil_mode`, a last window may hang over the padding, unless it would start there."""
        room = self.before + extent + self.after - self.span
        count = (-(-room // self.stride) if ceil_mode else room // self.stride) + 1
        return count - (ceil_mode and (count - 1) * self.stride >= self.before + extent)


def spatial_extents(name: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    if not 3 <= len(shape) <= 5 or not all(shape[2:]):
        raise InvalidArgument(f"{name} takes shape (N, C) with 1 to 3 spatial dims that are not empty, not {shape}")
    return shape[2:]


def slides(extents: tuple[int, ...], kernel: Any, stride: Any, padding: Any, dilation: Any) -> tuple[Slide, ...]:
    """Each parameter is one value or one per dim. A dim's padding may be a pair, and all of it may be "same"."""
    named = {"kernel": kernel, "stride": stride, "dilation": dilation}
    columns = [checks.integers(name, value, len(extents), 1, MAX_REACH) for name, value in named.items()]
    bare = [Slide(size, step, gap, 0, 0) for size, step, gap in zip(*columns, strict=True)]
    if isinstance(padding, str):
        checks.choice("padding", padding, ("same",))
        totals = (max(0, s.span - 1 - (extent - 1) % s.stride) for extent, s in zip(extents, bare, strict=True))
        padding = [(total // 2, total - total // 2) for total in totals]
    pairs = (checks.integers("padding", x, 2, 0, MAX_REACH) for x in checks.several("padding", padding, len(extents)))
    return tuple(s._replace(before=before, after=after) for s, (before, after) in zip(bare, pairs, strict=True))
