"""Scatter without atomics: the indices are sorted, and each element of dst looks up its own updates."""

from ..codegen.fold import Fold
from ..core import dtypes
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import TensorDesc, dense_desc
from ..core.plan import Plan
from ..core.problems import sequences
from ..core.problems.base import Call
from ..core.problems.copies import Scatter
from ..core.problems.elementwise import Elementwise
from . import argsort, elementwise
from .choice import Implementations
from .sampling.sampler import Sampler


def lookups(problem: Scatter, device: Abilities) -> Plan:
    if not problem.indices.size:
        return elementwise.fastest(Elementwise(problem.chain, problem.dst, "scatter", problem.src), device)
    line, dtype = dense_desc(problem.indices.shape, dtypes.S64), problem.chain.first.dtype
    operands = {name: desc for name, desc in problem.operands.items() if name != "indices"}
    sampler = Sampler(operands, [problem.dim], device, also="updates")
    if sampler.lanes_are_mapped:
        sampler.width = 1
    fold = None if problem.alg == "replace" else Fold(problem.alg, dtype, sampler.width)
    across = sampler.across
    rows = 1 if device.is_cpu or across is None or across in sampler.extents else None  # which share one lookup
    lookup = sampler.plan("scatter", problem.chain, dtype=dtype, max_rows=rows, line=line, fold=fold)
    return Plan(temporaries={"places": line, "order": line}) + _sorted_places(problem, line, device) + lookup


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


IMPLEMENTATIONS: Implementations = {"lookups": lookups}
