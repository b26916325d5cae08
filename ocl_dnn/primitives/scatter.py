"""Scatter without atomics: each element of dst finds its own updates, among all indices or among the sorted ones."""

from ..codegen.fold import Fold
from ..core import dtypes
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import TensorDesc, dense_desc
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems import sequences
from ..core.problems.base import Call
from ..core.problems.copies import Scatter
from ..core.problems.elementwise import Elementwise
from . import argsort, elementwise
from .choice import Implementations
from .sampling.sampler import Sampler

# Beyond these, reading every index takes longer than the launch that sorts them.
_MAX_SCANNED, _MAX_SCANNED_PER_UNIT = 256, 1 << 17
_ITEMS_PER_UNIT = 1024  # that run at once, so that more rows to each would only make its waits longer


def scans(problem: Scatter, device: Abilities) -> Plan:
    if device.is_cpu:
        raise Unsupported("it only saves a launch, which costs a CPU little")
    if not (problem.dst.size and 0 < problem.indices.size <= _MAX_SCANNED) or problem.indices.layout.blocks:
        raise Unsupported(f"it takes 1 to {_MAX_SCANNED} indices without blocks, and a result that is not empty")
    plan = _gathering(problem, device, None)
    items = sum(kernel.groups * kernel.group_size for kernel in plan.kernels)
    if items * problem.indices.size > _MAX_SCANNED_PER_UNIT * device.compute_units:
        raise Unsupported("too many work-items would read every index")
    return plan


def lookups(problem: Scatter, device: Abilities) -> Plan:
    if not problem.indices.size:
        return elementwise.fastest(Elementwise(problem.chain, problem.dst, "scatter", problem.src), device)
    line = dense_desc(problem.indices.shape, dtypes.S64)
    lookup = _gathering(problem, device, line)
    return Plan(temporaries={"places": line, "order": line}) + _sorted_places(problem, line, device) + lookup


def _gathering(problem: Scatter, device: Abilities, line: TensorDesc | None) -> Plan:
    dtype = problem.chain.first.dtype
    operands = {name: desc for name, desc in problem.operands.items() if name != "indices"}
    sampler = Sampler(operands, [problem.dim], device, "updates")
    if sampler.lanes_are_mapped:
        sampler.width = 1
    fold = None if problem.alg == "replace" else Fold(problem.alg, dtype, sampler.width)
    across = sampler.across
    is_few = problem.dst.padded_size // sampler.width <= _ITEMS_PER_UNIT * device.compute_units
    rows = 1 if device.is_cpu or is_few or across is None or across in sampler.extents else None  # which share a search
    return sampler.plan("scatter", problem.chain, dtype=dtype, max_rows=rows, fold=fold, line=line, problem=problem)


def _sorted_places(problem: Scatter, line: TensorDesc, device: Abilities) -> Plan:
    sort, extent = sequences.argsort(Call((line,)), 0, False, None), problem.src.shape[problem.dim]
    if not device.is_cpu:
        return argsort.bitonic(sort, device, argsort.Indices(problem.indices, extent)).renamed(
            src="places", dst="order"
        )
    checker = Sampler({"src": problem.indices, "dst": line}, [], device)
    checker.width = 1
    check = checker.plan("places", Chain(sort.chain.first, dtypes.F32), dtype=dtypes.S64, extent=extent)
    return check.renamed(src="indices", dst="places") + argsort.merges(sort, device).renamed(src="places", dst="order")


IMPLEMENTATIONS: Implementations = {"scans": scans, "lookups": lookups}
