"""The coordinates that a kernel works in: a problem's dims, collapsed, and each tensor's place in them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..core.desc import OperandDesc, TensorDesc


class Digit(NamedTuple):
    """The term `coordinate / radix % size * stride` of an offset. A dim's outermost digit has no size."""

    dim: int
    radix: int
    size: int | None
    stride: int
    fixed: bool = True  # whether the radix and size are compiled in, as a block's are


Placement = tuple[tuple[Digit, ...], ...]  # per dim, its digits from the lowest; none where it is broadcast


@dataclass(frozen=True)
class Space:
    """Dims follow dst's memory order, outermost first."""

    extents: tuple[int, ...]
    padded: tuple[int, ...]  # dst's extents with its padding
    origins: tuple[tuple[int, ...], ...]  # per dim, the problem's dims that it stands for
    tensors: Mapping[str, TensorDesc]
    placements: Mapping[str, Placement]

    @property
    def rank(self) -> int:
        return len(self.extents)

    @property
    def padded_dims(self) -> frozenset[int]:
        return frozenset(dim for dim in range(self.rank) if self.padded[dim] > self.extents[dim])

    def dim_of(self, problem_dim: int) -> int:
        return next(dim for dim, origin in enumerate(self.origins) if problem_dim in origin)

    def count(self, digit: Digit) -> int:
        """How many values a digit takes."""
        return digit.size or -(-self.extents[digit.dim] // digit.radix)

    def memory_order(self, name: str) -> list[Digit]:
        """A tensor's digits, innermost first, without the outer ones that never leave zero."""
        digits = [digit for dim in self.placements[name] for digit in dim if digit.radix == 1 or self.count(digit) > 1]
        return sorted(digits, key=lambda digit: (self.count(digit) == 1, abs(digit.stride), -digit.dim))

    def innermost(self, name: str) -> int:
        return self.memory_order(name)[0].dim

    def is_contiguous(self, name: str, dim: int) -> bool:
        """Whether a tensor's elements lie side by side all along a dim."""
        return [digit.stride for digit in self.placements[name][dim]] == [1]

    def run(self, name: str, dim: int, width: int) -> int:
        """How many of `width` lanes along a dim lie side by side, from a coordinate that is a multiple of `width`."""
        digits = self.placements[name][dim]
        if not digits or digits[0].stride != 1:
            return 1
        return math.gcd(width, digits[0].size or width)

    def alignment(self, name: str, dim: int) -> int:
        """What divides the offset of every run along a dim; 0 if there is one run, at offset 0."""
        steps = [digit.stride for digit in self.memory_order(name) if (digit.dim, digit.radix) != (dim, 1)]
        return math.gcd(self.tensors[name].offset_alignment, *steps)

    def is_large(self, name: str) -> bool:
        """Whether reading a tensor is a matter of bandwidth, rather than of a cached broadcast."""
        return 8 * self.tensors[name].size > math.prod(self.extents)


def collapse(
    shape: Sequence[int], operands: Mapping[str, OperandDesc], keep: Collection[int] = (), lead: str = "dst"
) -> Space:
    """Drop dims of extent 1 and merge neighbours that every tensor walks as one, except for the dims to `keep`."""
    tensors = {name: desc for name, desc in operands.items() if isinstance(desc, TensorDesc)}
    digits = {name: _digits(desc, shape, is_lead=name == lead) for name, desc in tensors.items()}
    padded = tensors[lead].padded_shape

    def mergeable(outer: int, inner: int) -> bool:
        if outer in keep or inner in keep:
            return False
        for by_dim in digits.values():
            above, below = by_dim[outer], by_dim[inner]
            if (
                len(above) != len(below)
                or len(above) > 1
                or (above and above[0].stride != below[0].stride * shape[inner])
            ):
                return False
        return True

    origins: list[tuple[int, ...]] = []
    for dim in tensors[lead].layout.order:
        if padded[dim] == 1 and dim not in keep:
            continue
        if origins and mergeable(origins[-1][-1], dim):
            origins[-1] += (dim,)
        else:
            origins.append((dim,))
    if not origins:
        return Space((1,), (1,), ((),), tensors, dict.fromkeys(tensors, ((Digit(0, 1, None, 1),),)))
    placements = {
        name: tuple(tuple(d._replace(dim=dim) for d in by_dim[origin[-1]]) for dim, origin in enumerate(origins))
        for name, by_dim in digits.items()
    }
    extents, padded = (
        tuple(math.prod(sizes[dim] for dim in origin) for origin in origins) for sizes in (shape, padded)
    )
    return Space(extents, padded, tuple(origins), tensors, placements)


def _digits(desc: TensorDesc, shape: Sequence[int], is_lead: bool) -> list[list[Digit]]:
    """Per dim of `shape`, to which the tensor is broadcast, its digits."""
    missing = len(shape) - len(desc.shape)
    by_dim: list[list[Digit]] = [[] for _ in shape]
    radices, stride = [1] * len(shape), 1
    for size, own_dim in reversed(desc.layout.blocks):
        dim = own_dim + missing
        if size > 1:
            by_dim[dim].append(Digit(dim, radices[dim], size, stride))
        radices[dim] *= size
        stride *= size
    for own_dim, extent in enumerate(desc.shape):
        dim = own_dim + missing
        by_dim[dim].append(Digit(dim, radices[dim], None, desc.strides[own_dim]))
        if not is_lead and (extent != shape[dim] or (radices[dim] == 1 and not desc.strides[own_dim])):
            by_dim[dim] = []
    return by_dim
