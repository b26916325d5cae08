"""A product as its kernels see it: every operand over the same dims, which are batches, rows, columns and depth."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...codegen.access import GPU_ACCESS_BYTES
from ...codegen.space import Digit, Space, collapse
from ...codegen.syntax import c_type
from ...core import dtypes, views
from ...core.chain import Chain
from ...core.desc import OperandDesc, TensorDesc, laid_out
from ...core.layout import make_layout
from ...core.problems.matmul import Matmul
from .pixels import Patches, Pixels

SKINNY_ROWS = 16
_SWAPPED = {"lhs": "rhs", "rhs": "lhs"}


class _ProductSpace(Space):
    def is_large(self, name: str) -> bool:
        return 8 * self.tensors[name].size > self.tensors["dst"].size


@dataclass(frozen=True)
class Side:
    """lhs or rhs. Its lines are the rows of lhs, or the columns of rhs."""

    name: str
    line: int
    space: Space
    patches: Patches | None = None  # if it is no matrix in memory, but a convolution's windows on an image

    @property
    def dtype(self) -> np.dtype:
        return self.space.tensors[self.name].dtype

    @property
    def depth(self) -> int:
        return self.space.rank - 1

    @property
    def batch_dims(self) -> list[int]:
        """Those over which it is not broadcast."""
        return [dim for dim in range(self.space.rank - 3) if self.stride(dim)]

    def stride(self, dim: int) -> int:
        digits = self.space.placements[self.name][dim]
        return digits[0].stride if digits else 0

    @property
    def is_depth_major(self) -> bool:
        return self.stride(self.depth) == 1 or self.stride(self.line) != 1

    @property
    def contiguous(self) -> int:
        """The dim to load vectors along."""
        return self.depth if self.is_depth_major else self.line

    @property
    def is_plain(self) -> bool:
        """Whether it is a matrix with one stride of 1, as in BLAS."""
        unblocked = all(len(digits) <= 1 for digits in self.space.placements[self.name])
        return bool(self.patches) or (unblocked and self.stride(self.contiguous) == 1)

    @property
    def is_aligned(self) -> bool:
        """Whether hardware can copy it: its runs start on 16 bytes, and its strides are positive."""
        if self.patches:
            return True
        extents, unit = self.space.extents, GPU_ACCESS_BYTES // self.dtype.itemsize
        if self.space.tensors[self.name].layout.blocks or self.space.tensors[self.name].offset_alignment % unit:
            return False
        return all(
            self.stride(dim) == 1 if dim == self.contiguous else self.stride(dim) > 0 and self.stride(dim) % unit == 0
            for dim in (*self.batch_dims, self.line, self.depth)
            if extents[dim] > 1
        )


@dataclass(frozen=True)
class Gemm:
    """dst = chain((lhs - lhs_zero_point) @ (rhs - rhs_zero_point)). Without an lhs, it is a row of ones."""

    shape: tuple[int, ...]
    operands: Mapping[str, OperandDesc]  # tensors have the rank of `shape`, and extent 1 where they are broadcast
    names: Mapping[str, str]  # what the plan calls an operand, where that is not what the kernels call it
    chain: Chain
    accumulator: np.dtype
    allows_tf32: bool = False
    constants: tuple[str, ...] = ()  # by the plan's names: the operands that are packed only once
    pixels: Pixels | None = None  # of a convolution

    @staticmethod
    def of(problem: Matmul) -> "Gemm":
        a, b = problem.a.shape, problem.b.shape
        batch = np.broadcast_shapes(a[:-2], b[:-2])
        *batches, row, column, depth = range(len(batch) + 3)
        rows, columns = [row] * (len(a) > 1), [column] * (len(b) > 1)
        dims = {"a": [*batches, *rows, depth], "b": [*batches, depth, *columns]}
        sides = {"a": "lhs", "b": "rhs"}
        operands, names = {}, {}
        for name, desc in problem.operands.items():
            own = sides[name[0]] + name[1:] if name in problem.inputs else name
            targets = dims[name[0]] if name in problem.inputs else [*batches, *rows, *columns]
            operands[own] = _spread(desc, targets, depth + 1)
            names[own] = name
        shape = (*batch, a[-2] if rows else 1, b[-1] if columns else 1, a[-1])
        allows_tf32 = problem.math == "tf32"
        return Gemm(
            shape, operands, names, problem.chain, problem.accumulator, allows_tf32, problem.constants
        ).oriented()

    def oriented(self) -> "Gemm":
        """Kernels want few rows rather than few columns, and otherwise a dst that runs along its rows."""
        rows, columns = self.space.extents[self.row], self.space.extents[self.column]
        if min(rows, columns) <= SKINNY_ROWS:
            return self.transposed() if columns < rows else self
        return self.transposed() if self.runs_down else self

    @property
    def runs_down(self) -> bool:
        """Whether dst's rows lie closer together than its columns."""
        order = (digit.dim for digit in self.space.memory_order("dst") if digit.dim >= self.row)
        return next(order) == self.row

    def transposed(self) -> "Gemm":
        """The same product with lhs and rhs, and so rows and columns, in each other's place."""
        *batches, row, column, depth = range(len(self.shape))
        dims = [*batches, column, row, depth]

        def swapped(name: str) -> str:
            return _SWAPPED.get(name[:3], name[:3]) + name[3:]

        return replace(
            self,
            shape=tuple(self.shape[dim] for dim in dims),
            operands={swapped(name): _spread(desc, dims, len(dims)) for name, desc in self.operands.items()},
            names={swapped(name): outer for name, outer in self.names.items()},
            pixels=self.pixels and replace(self.pixels, side=_SWAPPED[self.pixels.side]),
        )

    def tensor(self, name: str) -> TensorDesc:
        desc = self.operands[name]
        assert isinstance(desc, TensorDesc)
        return desc

    def with_operand(self, name: str, desc: TensorDesc, outer_name: str) -> "Gemm":
        return replace(self, operands={**self.operands, name: desc}, names={**self.names, name: outer_name})

    def without(self, name: str) -> "Gemm":
        return replace(self, operands={other: desc for other, desc in self.operands.items() if other != name})

    @cached_property
    def space(self) -> Space:
        """Batch dims that share rhs become rows, where every tensor allows."""
        rank = len(self.shape)
        loops = make_layout(tuple(range(rank)), self.tensor("dst").layout.blocks)
        operands = {"loops": laid_out(self.shape, dtypes.U8, loops), **self.operands}
        space = collapse(self.shape, operands, {rank - 2, rank - 1}, "loops")
        varies = (placement[-3] for name, placement in space.placements.items() if name.startswith("rhs"))
        if space.rank < 3 or any(varies) or self.pixels:
            phases = self.patches.phase_dims.values() if self.patches else ()
            space = collapse(self.shape, operands, {*phases, rank - 3, rank - 2, rank - 1}, "loops")
        tensors = {name: desc for name, desc in space.tensors.items() if name != "loops"}
        placements = {name: space.placements[name] for name in tensors}
        if self.pixels:
            for name, desc in tensors.items():
                tensors[name], placements[name] = self.pixels.placed(self.names[name], desc, placements[name])
        # Even a single column needs its place, or the other lanes of a vector would be stored over it.
        *outer, columns, depth = placements["dst"]
        placements["dst"] = (*outer, columns or (Digit(len(outer), 1, None, 1),), depth)
        return _ProductSpace(space.extents, space.padded, space.origins, tensors, placements)

    def split_space(self, splits: int) -> Space:
        """The space with `partials` too: a dense dst of sums for each split, which the depth coordinate numbers."""
        space = self.space
        shape = (*space.extents[:-2], space.extents[-2] + -space.extents[-2] % 4, splits)
        layout = make_layout((self.depth, *range(self.depth)))
        partials = laid_out(shape, self.accumulator, layout)
        placement = tuple((Digit(dim, 1, None, stride),) for dim, stride in enumerate(partials.strides))
        tensors, placements = {**space.tensors, "partials": partials}, {**space.placements, "partials": placement}
        return replace(space, tensors=tensors, placements=placements)

    @property
    def row(self) -> int:
        return self.space.rank - 3

    @property
    def column(self) -> int:
        return self.space.rank - 2

    @property
    def depth(self) -> int:
        return self.space.rank - 1

    @property
    def rows(self) -> int:
        """With dst's padding, like `columns` and `batches`."""
        return self.space.padded[self.row]

    @property
    def columns(self) -> int:
        return self.space.padded[self.column]

    @property
    def batches(self) -> int:
        return math.prod(self.space.padded[: self.row])

    @property
    def length(self) -> int:
        """How many products each sum has."""
        return self.shape[-1]

    @property
    def sides(self) -> tuple[Side, Side]:
        patches = {self.pixels.side: self.pixels.patches} if self.pixels else {}
        return (
            Side("lhs", self.row, self.space, patches.get("lhs")),
            Side("rhs", self.column, self.space, patches.get("rhs")),
        )

    @property
    def patches(self) -> Patches | None:
        return self.pixels.patches if self.pixels else None

    @property
    def title(self) -> str:
        return "conv" if self.pixels else "matmul"

    def sum_type(self, width: int = 1) -> str:
        return ("" if dtypes.is_float(self.accumulator) else "u") + c_type(self.accumulator, width)


def _spread(desc: OperandDesc, dims: Sequence[int], rank: int) -> OperandDesc:
    """A tensor with its dims moved to the last of those named, among `rank` dims."""
    if not isinstance(desc, TensorDesc):
        return desc
    return views.without_idle_strides(views.spread(desc, dims, rank))._replace(compensation=None)
