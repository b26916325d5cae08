"""Argsort as a merge sort. Each pass merges pairs of sorted runs, and keeps only as much of a run as is wanted."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from ..codegen.walk import group_size
from ..core import dtypes
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import TensorDesc, dense_desc
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems.sequences import Argsort
from .choice import Implementations
from .lanes import power_of_two_above
from .sampling.rows import Rows
from .sampling.sampler import Sampler

_ITEM_SLOTS = 8
_LARGEST_GROUP = 512


class Indices(NamedTuple):
    """Of an axis with this extent. They are checked and counted from the start, which gives src."""

    desc: TensorDesc
    extent: int


def bitonic(problem: Argsort, device: Abilities, indices: Indices | None = None) -> Plan:
    """Work-groups sort the first runs in local memory."""
    length, is_wide = (
        problem.src.shape[problem.dim],
        indices.extent >= 2**32 if indices else problem.src.dtype.itemsize > 4,
    )
    item_bytes = (_ITEM_SLOTS + 1) * (16 if is_wide else 8)  # with a gap against bank conflicts
    most = group_size(device, min(_LARGEST_GROUP, 1 << max(device.local_memory // item_bytes, 1).bit_length() - 1))
    span = min(power_of_two_above(max(length, 2)), most * _ITEM_SLOTS)
    items = min(most, max(span // _ITEM_SLOTS, group_size(device)))

    def sort(step: Argsort, merged: int) -> Plan:
        rows = Rows({**step.operands, **({"indices": indices.desc} if indices else {})}, step.dim, device)
        runs = -(-length // span)
        return rows.plan(
            "bitonic",
            step.chain,
            items,
            -(-rows.count * runs * span // (items * _ITEM_SLOTS)),
            1,
            scratch=("ulong2" if is_wide else "ulong", items * (_ITEM_SLOTS + 1)),
            problem=step,
            indices=indices,
            is_wide=is_wide,
            span=span,
            runs=runs,
            merged=merged,
        )

    return _passes(problem, device, span, sort)


def merges(problem: Argsort, device: Abilities) -> Plan:
    length = problem.src.shape[problem.dim]
    return _passes(problem, device, 2, lambda step, merged: _merge(step, device, None, 1, merged, length))


def _passes(problem: Argsort, device: Abilities, span: int, first: Callable[[Argsort, int], Plan]) -> Plan:
    """A pass sorts each `span` of what the one before has kept, and keeps `merged` of it."""
    src, dim = problem.src, problem.dim
    spare = dense_desc(src.shape, dtypes.S64, make_layout(problem.dst.layout.order))
    plan, length = Plan(), src.shape[dim]
    for turn in itertools.count():
        merged = min(span, problem.dst.shape[dim])
        kept = length // span * merged + min(length % span, merged)
        is_last, step = length <= span, problem
        if not is_last:
            dst = spare._replace(shape=(*src.shape[:dim], kept, *src.shape[dim + 1 :]))
            step = replace(problem, chain=Chain(problem.chain.first, problem.chain.real), dst=dst)
        kernel = _merge(step, device, spare, span // 2, merged, length) if turn else first(step, merged)
        source, target = f"order{turn % 2}", "dst" if is_last else f"order{1 - turn % 2}"
        plan += kernel.renamed(order=source, dst=target)
        if is_last:
            break
        plan += Plan(temporaries={target: spare})
        span, length = 2 * merged, kept
    return plan


def _merge(step: Argsort, device: Abilities, order: TensorDesc | None, run: int, merged: int, length: int) -> Plan:
    sampler = Sampler({**step.operands, **({"order": order} if order else {})}, [step.dim], device, also="order")
    sampler.width = 1
    return sampler.plan(
        "merge",
        step.chain,
        dtype=dtypes.S64,
        max_rows=1,
        problem=step,
        reach=2 * length,
        run=run,
        merged=merged,
        length=length,
    )


IMPLEMENTATIONS: Implementations = {"bitonic": bitonic, "merges": merges}
