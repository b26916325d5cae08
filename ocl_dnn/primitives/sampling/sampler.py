"""The kernel of pool, resample, pad, gather and direct convolution: it walks dst, and reads src at other places."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ...codegen.access import Access
from ...codegen.chain import Epilogue
from ...codegen.kernel import Kernel
from ...codegen.space import Space, collapse
from ...codegen.walk import Walk, down_short_rows, memory_axes
from ...core.abilities import Abilities
from ...core.chain import Chain
from ...core.desc import OperandDesc, TensorDesc
from ...core.plan import Plan
from ...core.problems.sliding import Slide
from .. import lanes

_ROWS = 4  # vectors per work-item, which share coordinates and taps
_OTHER_ROWS = 4, 2, 8, 1  # for the tuner
_MAX_RUN_STRIDE = 4
_CPU_AHEAD = 2048  # bytes
_AVX2_LANES = 8  # of one register, since lanes change places only within it
_NARROW_BYTES = 4  # a GPU needs twice the rows of vectors this narrow, to keep enough loads in flight


def mapped_space(
    operands: Mapping[str, OperandDesc], mapped: Collection[int], sources: Collection[str], keep: Collection[int] = ()
) -> Space:
    """dst's space, in which the `sources` have extents of their own on the `mapped` dims."""
    tensors = {name: desc for name, desc in operands.items() if isinstance(desc, TensorDesc)}
    shape = tensors["dst"].shape
    stretched = {
        name: desc._replace(shape=tuple(shape[dim] if dim in mapped else n for dim, n in enumerate(desc.shape)))
        for name, desc in tensors.items()
        if name in sources
    }
    return replace(collapse(shape, {**tensors, **stretched}, {*mapped, *keep}), tensors=tensors)


class Sampler:
    """src has dst's rank. On the `mapped` dims it has its own extents, and the template works out its coordinates.

    The same goes for the operands that `also` names. A template that `permutes` moves values among the lanes.
    """

    def __init__(
        self,
        operands: Mapping[str, OperandDesc],
        mapped: Collection[int],
        device: Abilities,
        *also: str,
        permutes: bool = True,
    ) -> None:
        self.space = space = mapped_space(operands, mapped, ("src", *also))
        self.device, src = device, space.tensors["src"]
        self.extents = {space.dim_of(dim): src.shape[dim] for dim in sorted(mapped)}  # src's, by the space's dims
        self.along = space.innermost("dst")
        self.width = lanes.aligned(space, device, "dst", self.along, lanes.widest(space, device, ["src", "dst"]))
        if device.is_avx2 and self.lanes_are_mapped and permutes:
            self.width = min(self.width, _AVX2_LANES)

    @property
    def across(self) -> int | None:
        """The dim along which a work-item's rows follow one another, unless the template asks for another."""
        return next((digit.dim for digit in self.space.memory_order("dst") if digit.dim != self.along), None)

    @property
    def lanes_are_mapped(self) -> bool:
        return self.along in self.extents and self.width > 1

    @property
    def has_runs(self) -> bool:
        """Whether a CPU can load neighbouring places along the lanes at once."""
        return self.device.is_cpu and self.space.is_contiguous("src", self.along)

    def fit_lanes(self, slides: Mapping[int, Slide]) -> None:
        """Give up vectors along a dim that a window slides over, unless `load_run` can bring them."""
        if self.lanes_are_mapped and not (self.has_runs and slides[self.along].stride <= _MAX_RUN_STRIDE):
            self.width = 1

    def plan(
        self,
        template: str,
        chain: Chain,
        *,
        dtype: np.dtype | None = None,
        max_rows: int | None = None,
        across: int | None = None,
        lane_by_lane: bool = False,
        reach: int = 0,
        cost: int = 1,
        jumps: bool = False,
        **context: Any,
    ) -> Plan:
        """The template defines `sample(a, at)`, which gives a vector or else one lane, as `dtype` or else as stored.

        `cost` is that of an element, in those of a copy. With `jumps`, neighbouring tiles read far apart.
        """
        space, device, src = self.space, self.device, self.space.tensors["src"]
        across = self.across if across is None else across
        tile = {self.along: self.width}
        if across is None:
            rows = 1
        else:
            rows = _ROWS * (2 if not device.is_cpu and self.width * src.dtype.itemsize <= _NARROW_BYTES else 1)
            is_few = device.has_spare(space.tensors["dst"].padded_size // self.width)
            rows = 1 if is_few else min(rows, max_rows or rows)
            rows = device.pick([rows, *(other for other in _OTHER_ROWS if other != rows and (max_rows or 2) > 1)])
            rows = tile[across] = lanes.fitted(space, "dst", across, rows)
        walk = Walk(down_short_rows(memory_axes(space, tile), device), math.prod(tile.values()) * cost, device)
        name = f"{template}_{rows}x{self.width}"
        kernel = Kernel(name, device, space, walk.group_size, reach)
        access = Access(kernel, self.along, self.width, walk.overshoots(space, tile))
        if device.is_cpu and rows > 1 and not (self.lanes_are_mapped or jumps):  # its prefetcher misreads this order
            access = replace(access, streams=True, ahead=_CPU_AHEAD)
        source = replace(access, mapped=frozenset(self.extents))
        if lane_by_lane:
            source = replace(source, width=1, unsure=source.unsure | {self.along})
        is_copy = dtype is None and not chain.stages and src.dtype == space.tensors["dst"].dtype
        return kernel.plan(
            f"sampling/{template}.mako",
            walk.groups,
            sampler=self,
            walk=walk,
            points=[kernel.point(**{f"i{across}": row}) for row in range(rows)],
            access=access,
            source=source,
            dtype=src.dtype if dtype is None else dtype,
            epilogue=None if is_copy else Epilogue(access, chain),
            **context,
        )
