"""What one kernel of the shared reduction does: it summarises each row of a tensor, and writes what follows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ...codegen.kernel import index_dtype_for
from ...codegen.space import Space, collapse
from ...core import views
from ...core.chain import Chain
from ...core.desc import TensorDesc, laid_out
from ...core.layout import make_layout, plain_layout
from .statistics import STATISTICS, Statistic

# Placements with no buffer: the order in which a kernel goes, and an element's place in its row.
WALK, PLACE = "walk", "place"


@dataclass(frozen=True)
class Task:
    """All tensors have the same rank. Its first dim numbers the parts into which rows are cut, for different teams.

    It `reads` the elements of src, the summaries of each part, or the finished summary of each row. It `writes` an
    element of dst for each of src, one result for each row, or the summary of each part or row.
    """

    name: str
    alg: str
    dtype: np.dtype  # in which elements are folded
    length: int  # the elements of a whole row of the problem
    dims: tuple[int, ...]  # along which this kernel's rows run
    tensors: Mapping[str, TensorDesc]
    chain: Chain
    writes: Literal["elements", "result", "part", "row"]
    reads: Literal["elements", "part", "row"] = "elements"
    eps: float | None = None  # normalisations have one

    @property
    def statistic(self) -> Statistic:
        return STATISTICS[self.alg]

    @property
    def field_dtypes(self) -> dict[str, np.dtype]:
        place = index_dtype_for(self.length)
        return {field: place if field == "place" else self.dtype for field in self.statistic.fields}

    def summary_names(self, kind: str) -> dict[str, str]:
        """By field, the tensors that hold the summaries of each "part" or of each "row"."""
        return {field: f"{kind}_{field}" for field in self.statistic.fields}

    @property
    def lead(self) -> str:
        """The large tensor whose layout the kernel follows."""
        if self.reads == "part":
            return next(iter(self.summary_names("part").values()))
        return "dst" if self.writes == "elements" else "src"

    def space(self, parts: int | None = None) -> Space:
        lead = self.tensors[self.lead]
        shape = lead.shape if parts is None else (parts, *lead.shape[1:])
        row = tuple(extent if dim in self.dims else 1 for dim, extent in enumerate(shape))
        # Only a place that is reported must be row-major, which keeps dims from merging.
        order = plain_layout(len(row)) if "place" in self.statistic.fields else make_layout(lead.layout.order)
        guides = {
            WALK: laid_out(shape, lead.dtype, lead.layout),
            PLACE: TensorDesc(row, lead.dtype, order, order.dense_strides(row)),
        }
        space = collapse(shape, {**self.tensors, **guides}, keep=[] if parts is None else [0], lead=WALK)
        return replace(space, tensors=self.tensors)

    def summaries(self, kind: str, parts: int) -> dict[str, TensorDesc]:
        """Temporaries for the summaries of the lead's rows, with its innermost dim as theirs."""
        lead = self.tensors[self.lead]
        shape = (parts, *(1 if dim in self.dims else extent for dim, extent in enumerate(lead.shape) if dim))
        blocked = [dim for _, dim in lead.layout.blocks[-1:]]
        layout = make_layout((*(dim for dim in lead.layout.order if dim not in blocked), *blocked))
        return {
            name: laid_out(shape, self.field_dtypes[field], layout) for field, name in self.summary_names(kind).items()
        }

    def in_groups(self, groups: int) -> "Task":
        """With the channels as two dims: the group, and the channel in it, which joins the rows."""
        channels = 2
        tensors = {name: views.split(desc, channels, groups) for name, desc in self.tensors.items()}
        dims = (*(dim + (dim > channels) for dim in self.dims), channels + 1)
        return replace(self, tensors=tensors, dims=dims)


def row_length(shape: tuple[int, ...], dims: tuple[int, ...]) -> int:
    return math.prod(shape[dim] for dim in dims)
