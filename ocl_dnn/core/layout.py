"""oneDNN format tags: their grammar, and the strides that they imply."""

import functools
import math
import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import Any

from .errors import InvalidArgument

MAX_RANK = 6

_TAG = re.compile(r"([A-Za-z]*)((?:[1-9][0-9]{0,5}[a-z]){0,12})")
_BLOCK = re.compile(r"([0-9]+)([a-z])")
# Each alias family's letters in logical order: data, weights, RNN data, RNN states, RNN weights.
_FAMILIES = ("ncdhw", "goidhw", "tnc", "ldnc", "ldigo", "x")


class Layout(str):
    """A tag in its abc spelling. It compares equal to its aliases, so `Layout == "nhwc"` works."""

    order: tuple[int, ...]  # dims, outermost first
    blocks: tuple[tuple[int, int], ...]  # (size, dim), outermost first

    def __new__(cls, tag: str) -> "Layout":
        if not isinstance(tag, str):
            raise InvalidArgument(f"layout is {tag!r}; it must be a tag such as 'nhwc' or 'nChw16c'")
        return _parse(str(tag))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str) and not isinstance(other, Layout):
            try:
                other = _parse(str(other))
            except InvalidArgument:
                return False
        return str.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def block(self, dim: int) -> int:
        """The product of a dim's block sizes."""
        return math.prod(size for size, blocked in self.blocks if blocked == dim)

    def padded(self, shape: Sequence[int]) -> tuple[int, ...]:
        if not self.blocks:
            return tuple(shape)
        return tuple(extent + -extent % self.block(dim) for dim, extent in enumerate(shape))

    def dense_strides(self, shape: Sequence[int]) -> tuple[int, ...]:
        """Per dim, the distance from one whole block to the next when nothing lies between."""
        strides, stride = [0] * len(shape), math.prod(size for size, _ in self.blocks)
        for dim in reversed(self.order):
            strides[dim] = stride
            stride *= max(1, -(-shape[dim] // self.block(dim)))
        return tuple(strides)


@functools.lru_cache(maxsize=1024)
def make_layout(order: tuple[int, ...], blocks: tuple[tuple[int, int], ...] = ()) -> Layout:
    blocked = {dim for _, dim in blocks}
    letters = "".join(ascii_lowercase[dim].upper() if dim in blocked else ascii_lowercase[dim] for dim in order)
    layout = str.__new__(Layout, letters + "".join(f"{size}{ascii_lowercase[dim]}" for size, dim in blocks))
    layout.order, layout.blocks = order, blocks
    return layout


def plain_layout(rank: int) -> Layout:
    return make_layout(tuple(range(rank)))


def strided_layout(shape: Sequence[int], strides: Sequence[int]) -> Layout:
    """The unblocked layout whose order the strides follow; row-major where that is a matter of taste."""
    steps = [abs(stride) for extent, stride in zip(shape, strides, strict=True) if extent > 1]
    if steps == sorted(steps, reverse=True):
        return plain_layout(len(shape))
    return make_layout(tuple(sorted(range(len(shape)), key=lambda dim: (-abs(strides[dim]), shape[dim] == 1))))


def as_layout(tag: Any, rank: int) -> Layout:
    layout = Layout(tag)
    if len(layout.order) != rank:
        raise InvalidArgument(f"layout {tag!r} has {len(layout.order)} dims, but the tensor has {rank}")
    return layout


@functools.lru_cache(maxsize=1024)
def _parse(tag: str) -> Layout:
    def refuse(reason: str) -> InvalidArgument:
        return InvalidArgument(f"layout {tag[:80]!r} is not a valid tag: {reason}")

    match = _TAG.fullmatch(tag)
    if not match:
        raise refuse("expected a letter per dim, then up to 12 blocks of under a million, as in 'nChw16c'")
    letters = match[1].lower()
    if len(letters) > MAX_RANK or len(set(letters)) < len(letters):
        raise refuse(f"it must name up to {MAX_RANK} dims, each once")
    families = (ascii_lowercase[: len(letters)], *_FAMILIES)
    family = next((family for family in families if set(letters) <= set(family)), None)
    if family is None:
        raise refuse(f"its letters must be the first of abcdef, or come from one of {', '.join(_FAMILIES)}")
    dims = {letter: dim for dim, letter in enumerate(letter for letter in family if letter in letters)}
    blocks = _BLOCK.findall(match[2])
    if {letter for _, letter in blocks} != {letter.lower() for letter in match[1] if letter.isupper()}:
        raise refuse("the capital letters must be exactly the dims that have blocks")
    return make_layout(
        tuple(dims[letter] for letter in letters), tuple((int(size), dims[letter]) for size, letter in blocks)
    )
