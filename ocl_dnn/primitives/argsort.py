"""Argsort as a merge sort. Each pass makes longer sorted runs, and keeps only as much of a run as is wanted."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ..codegen.syntax import size_of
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


class Pass(NamedTuple):
    """It sorts each `span` of the `length` that the one before has kept of a row, and keeps `merged` of it."""

    number: int
    length: int
    span: int
    merged: int

    @property
    def is_last(self) -> bool:
        return self.length <= self.span

    def pieces(self, size: int) -> int:
        """How many of this size a row's results take, if none holds those of two spans."""
        whole, rest = divmod(self.length, self.span)
        return whole * -(-self.merged // size) + -(-min(rest, self.merged) // size)

    def linked(self, kernel: Plan, result: TensorDesc, written: str) -> Plan:
        """Passes take turns with two temporaries."""
        kernel, target = kernel.renamed(runs=f"runs{self.number % 2}"), f"runs{1 - self.number % 2}"
        return kernel if self.is_last else kernel.renamed(**{written: target}) + Plan(temporaries={target: result})


def bitonic(problem: Argsort, device: Abilities, indices: Indices | None = None) -> Plan:
    """Work-groups sort the first runs in local memory, and there merge a piece of two longer ones each."""
    entry, plan = _entry_type(problem, indices), Plan()
    item_bytes = (_ITEM_SLOTS + 1) * size_of(entry)  # with a gap against bank conflicts
    most = group_size(device, min(_LARGEST_GROUP, 1 << max(device.local_memory // item_bytes, 1).bit_length() - 1))
    capacity = most * _ITEM_SLOTS
    passes = list(_passes(problem, lambda length: min(power_of_two_above(max(length, 2)), capacity)))
    rows = Rows({**problem.operands, **({"indices": indices.desc} if indices else {})}, problem.dim, device)
    entries = dense_desc((rows.count, passes[0].pieces(1), size_of(entry) // 4), dtypes.S32)
    for step in passes:
        slots = min(step.span, capacity)
        items = min(most, max(slots // _ITEM_SLOTS, group_size(device)))
        kernel = rows.plan(
            "bitonic",
            _chain(problem, step),
            items,
            -(-rows.count * step.pieces(slots) * slots // (items * _ITEM_SLOTS)),
            1,
            scratch=(entry, items * (_ITEM_SLOTS + 1)),
            problem=problem,
            indices=indices,
            entry=entry,
            entries=entries,
            step=step,
            slots=slots,
        )
        plan += step.linked(kernel, entries, "longer_runs")
    return plan


def _entry_type(problem: Argsort, indices: Indices | None) -> str:
    """Half of it holds a key, and half a place in the row."""
    keys = max(indices.extent + 1, 2**32) if indices else 256**problem.src.dtype.itemsize
    most = max(keys, problem.src.shape[problem.dim])
    return "uint" if most <= 2**16 else "ulong" if most <= 2**32 else "ulong2"


def merges(problem: Argsort, device: Abilities) -> Plan:
    src, dim, plan = problem.src, problem.dim, Plan()
    spare = dense_desc(src.shape, dtypes.S64, make_layout(problem.dst.layout.order))
    for step in _passes(problem, lambda _: 2):
        kept = spare._replace(shape=(*src.shape[:dim], step.pieces(1), *src.shape[dim + 1 :]))
        own = replace(problem, chain=_chain(problem, step), dst=problem.dst if step.is_last else kept)
        sampler = Sampler({**own.operands, **({"runs": spare} if step.number else {})}, [dim], device, "runs")
        sampler.width = 1
        kernel = sampler.plan(
            "merge", own.chain, dtype=dtypes.S64, max_rows=1, problem=own, reach=2 * step.length, step=step
        )
        plan += step.linked(kernel, spare, "dst")
    return plan


def _passes(problem: Argsort, sortable: Callable[[int], int]) -> Iterator[Pass]:
    """`sortable` gives the span that a pass can sort from scratch. Beyond that, one merges pairs of runs."""
    length, wanted = problem.src.shape[problem.dim], problem.dst.shape[problem.dim]
    step = Pass(0, length, sortable(length), min(sortable(length), wanted))
    yield step
    while not step.is_last:
        length = step.pieces(1)
        span = sortable(length) if sortable(length) >= min(length, 2 * step.merged) else 2 * step.merged
        step = Pass(step.number + 1, length, span, min(span, wanted))
        yield step


def _chain(problem: Argsort, step: Pass) -> Chain:
    return problem.chain if step.is_last else Chain(problem.chain.first, problem.chain.real)


IMPLEMENTATIONS: Implementations = {"bitonic": bitonic, "merges": merges}
