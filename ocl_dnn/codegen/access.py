"""The seam through which kernels touch tensors: vectors at logical coordinates.

Layout, broadcast, dtype, alignment, tails and zero padding all end here.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..core.dtypes import F32
from . import conversions, syntax
from .kernel import Kernel
from .space import Digit, Placement

_TEMPLATE = "common/access.mako"
GPU_ACCESS_BYTES = 16


@dataclass(frozen=True)
class Access:
    """Loads and stores of `width` lanes that follow one another along the dim `along`.

    The coordinate along it is a multiple of `width`, or else `on_grid` is False and all lanes are inside.
    Coordinates lie inside dst's padded extents, except on the `unsure` dims, where they may be anything.
    On the `mapped` dims they are the loaded tensor's own, and lie inside it whatever dst's extents are.
    What a load gives for a lane outside the tensor is unspecified unless `zero_outside` is set.
    A store skips such lanes, or zeroes them if they are padding.
    """

    kernel: Kernel
    along: int
    width: int
    unsure: frozenset[int] = frozenset()
    zero_outside: bool = False
    on_grid: bool = True
    streams: bool = False  # the walk goes on along the lanes, so the caches may fetch ahead; no loaded tensor is stored
    mapped: frozenset[int] = frozenset()
    ahead: int = 256  # the bytes by which a CPU fetches ahead of a stream

    position = "point_t"

    def load(self, name: str, at: str, dtype: np.dtype) -> str:
        """An expression for the vector at a point, as `dtype`."""
        stored = self.kernel.space.tensors[name].dtype
        if self.is_uniform(name):
            scalar = conversions.widened(self.kernel, self.narrower(1).load_bits(name, at), stored, dtype, 1)
            return f"({syntax.c_type(dtype, self.width)})({scalar})"
        return conversions.widened(self.kernel, self.load_bits(name, at), stored, dtype, self.width)

    def store(self, name: str, at: str, value: str, dtype: np.dtype) -> str:
        """A call that stores `value`, a variable of `dtype`, at a point."""
        stored = self.kernel.space.tensors[name].dtype
        return self.store_bits(name, at, conversions.narrowed(self.kernel, value, dtype, stored, self.width))

    def load_bits(self, name: str, at: str) -> str:
        return f"{self._function(name, 'load')}(a, {at})"

    def store_bits(self, name: str, at: str, bits: str) -> str:
        return f"{self._function(name, 'store')}(a, {at}, {bits})"

    def is_uniform(self, name: str) -> bool:
        """Whether a tensor is broadcast along the lanes."""
        return self.width > 1 and not self.zero_outside and not self.kernel.space.placements[name][self.along]

    def narrower(self, width: int) -> "Access":
        """The access that takes a vector in pieces of `width`, some of which may lie past the end."""
        return replace(self, width=width)

    def piece(self, name: str) -> "Access":
        """The widest part of a vector that one instruction moves."""
        space, width = self.kernel.space, self.width
        if not self.kernel.device.is_cpu:
            width = min(width, GPU_ACCESS_BYTES // space.tensors[name].dtype.itemsize)
        digits = space.placements[name][self.along]
        width = space.run(name, self.along, width) if self.on_grid or len(digits) == 1 else 1
        if width == self.width:
            return self
        overshoots = self.on_grid and space.padded[self.along] % self.width
        return replace(self, width=width, unsure=self.unsure | {self.along} if overshoots else self.unsure)

    def varying_run(self, name: str) -> Digit | None:
        """For a CPU, a lowest digit whose size is an argument and holds many vectors, of which few then need pieces."""
        space = self.kernel.space
        digit = next(iter(space.placements[name][self.along]), None)
        if not (digit and self.kernel.device.is_cpu and self.on_grid and not digit.fixed and not space.padded_dims):
            return None
        return digit if digit.stride == 1 and (digit.size or 0) > self.width > self.piece(name).width else None

    def lane(self) -> "Access":
        """The access to any one lane of a vector."""
        return replace(self, width=1, unsure=self.unsure | {self.along}, streams=False)

    def is_aligned(self, name: str) -> bool:
        return self.on_grid and self.kernel.space.alignment(name, self.along) % self.width == 0

    def loaded_count(self, name: str) -> tuple[str, bool]:
        """As `count`, but a vector that starts inside a block is taken whole, with the block's padding."""
        digits = self.kernel.space.placements[name][self.along]
        return self.count(name, whole=len(digits) > 1 and not self.zero_outside)

    def count(self, name: str, *, padded: bool = False, whole: bool = False) -> tuple[str, bool]:
        """An expression for how many lanes at `at` are inside the tensor, and whether that can be some but not all."""
        kernel, space = self.kernel, self.kernel.space
        dims = {dim for dim, digits in enumerate(space.placements[name]) if digits or self.zero_outside} - self.mapped
        extents = space.padded if padded else space.extents

        def extent(dim: int) -> str:
            return (
                kernel.extent(dim) if extents[dim] == space.extents[dim] else kernel.size(f"padded{dim}", extents[dim])
            )

        checked = dims & (self.unsure if padded else self.unsure | space.padded_dims)
        ragged = self.on_grid and not whole and self.along in dims and extents[self.along] % self.width != 0
        count = (
            f"(int)min({extent(self.along)} - at.i{self.along}, (index_t){self.width})" if ragged else str(self.width)
        )
        inside = " && ".join(f"(uindex_t)at.i{dim} < (uindex_t){extent(dim)}" for dim in sorted(checked))
        return f"{inside} ? {count} : 0" if inside else count, ragged

    def mover(self, verb: str, name: str, *, ragged: bool) -> str:
        """The function that loads or stores `count` lanes that lie side by side."""
        kernel, dtype = self.kernel, self.kernel.space.tensors[name].dtype
        aligned = self.width == 1 or (self.is_aligned(name) and not kernel.device.is_cpu)
        definition = verb
        if verb == "load" and self.by_words(name, ragged=ragged):
            definition = "load_by_words"
        elif verb == "load" and self.streams and kernel.device.inline_ptx and (self.width, dtype) == (1, F32):
            definition = "load_with_line"
        return kernel.function(
            f"{verb}_{syntax.c_type(dtype, self.width)}",
            "common/runs.mako",
            definition,
            dtype=dtype,
            width=self.width,
            aligned=aligned,
            ragged=ragged,
        )

    def prefetch(self, name: str) -> str:
        """A statement for a CPU, whose own prefetcher follows only a few streams."""
        kernel, ahead = self.kernel, self.ahead // self.kernel.space.tensors[name].dtype.itemsize
        if not (self.streams and kernel.device.is_cpu):
            return ""
        return f"PREFETCH(a->{name} + {offset_macro(kernel, name)}(a, at) + {ahead}); "

    def by_words(self, name: str, *, ragged: bool) -> bool:
        """Whether a load takes the aligned words that hold its lanes, and so may bring junk past `count`."""
        itemsize = self.kernel.space.tensors[name].dtype.itemsize
        if not self.kernel.device.nvidia_sm or self.width == 1 or self.width * itemsize < 4:
            return False
        return ragged if self.is_aligned(name) else itemsize < 4

    def _function(self, name: str, verb: str) -> str:
        return self.kernel.function(f"{name}_{verb}", _TEMPLATE, verb, access=self, tensor=name)


def offset_macro(kernel: Kernel, name: str) -> str:
    """Define NAME_OFF(a, at), the elements from a tensor's first to the one at a point, and return its name."""
    macro, placement = f"{name.upper()}_OFF", kernel.space.placements[name]
    owner = _first_with(kernel, placement)
    terms = [
        _term(kernel, owner, digit) if digit.fixed else _varying_term(kernel, f"{owner}_digit", digits, place)
        for digits in placement
        for place, digit in enumerate(digits)
        if digit.fixed or digit.stride
    ]
    kernel.defines[f"{macro}(a, at)"] = f"({' + '.join(terms) or 0})".replace("a->", "(a)->")
    return macro


def _first_with(kernel: Kernel, placement: Placement) -> str:
    """Tensors that are laid out alike share their strides' arguments."""
    return next(name for name, other in kernel.space.placements.items() if other == placement)


def _term(kernel: Kernel, owner: str, digit: Digit) -> str:
    term = f"(at).i{digit.dim}"
    if digit.radix > 1 or digit.size:
        quotient = f" / {digit.radix}" if digit.radix > 1 else ""
        term = f"(index_t)((uindex_t){term}{quotient}{f' % {digit.size}' if digit.size else ''})"
    if digit.size or digit.stride == 1:
        return syntax.times(term, digit.stride)
    return syntax.times(term, kernel.size(f"{owner}_stride{digit.dim}", digit.stride))


def _varying_term(kernel: Kernel, stem: str, digits: tuple[Digit, ...], place: int) -> str:
    def above(place: int) -> str:
        coordinate = f"(at).i{digits[place].dim}"
        return f"(index_t){kernel.quotient(coordinate, f'{stem}{place}', digits[place].radix)}" if place else coordinate

    digit, term = digits[place], above(place)
    if digit.size:
        term = f"({term} - {above(place + 1)} * {kernel.size(f'{stem}{place}_size', digit.size)})"
    return term if digit.stride == 1 else syntax.times(term, kernel.size(f"{stem}{place}_stride", digit.stride))
