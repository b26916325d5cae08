"""Accumulate in blocks: an element folds its part of its own block onto a carry from the blocks before."""

from dataclasses import replace

from ..codegen.fold import Fold
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import OperandDesc, dense_desc
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems.sequences import Accumulate
from .choice import Implementations
from .sampling.sampler import Sampler

BLOCK = 16


def blocks(problem: Accumulate, device: Abilities) -> Plan:
    src, chain, dim = problem.src, problem.chain, problem.dim
    if src.shape[dim] <= BLOCK:
        return _folds(problem, problem.operands, device)
    shape = (*src.shape[:dim], count := -(-src.shape[dim] // BLOCK), *src.shape[dim + 1 :])
    coarse = dense_desc(shape, chain.first.dtype, make_layout(problem.dst.layout.order))
    totals, carries = f"totals{count}", f"carries{count}"
    of_totals = replace(problem, chain=Chain(chain.first, chain.real), dst=coarse)
    return (
        Plan(temporaries={totals: coarse, carries: coarse})
        + _folds(of_totals, of_totals.operands, device, whole=True).renamed(dst=totals)
        + blocks(replace(of_totals, src=coarse, exclusive=True), device).renamed(src=totals, dst=carries)
        + _folds(problem, {**problem.operands, "carries": coarse}, device).renamed(carries=carries)
    )


def _folds(problem: Accumulate, operands: dict[str, OperandDesc], device: Abilities, whole: bool = False) -> Plan:
    sampler, dtype = Sampler(operands, [problem.dim], device, also="carries"), problem.chain.first.dtype
    if sampler.lanes_are_mapped:
        sampler.width = 1
    fold = Fold("add" if problem.alg == "sum" else "mul", dtype, sampler.width)
    return sampler.plan(
        "accumulate", problem.chain, dtype=dtype, max_rows=1, problem=problem, fold=fold, whole=whole, block=BLOCK
    )


IMPLEMENTATIONS: Implementations = {"blocks": blocks}
