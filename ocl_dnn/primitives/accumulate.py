"""Running sums and products."""

from dataclasses import replace

from ..codegen.fold import Fold
from ..codegen.syntax import c_type
from ..codegen.walk import WARP, group_size
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import OperandDesc, dense_desc
from ..core.errors import Unsupported
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems.sequences import Accumulate
from .choice import Implementations
from .lanes import power_of_two_above
from .sampling.rows import Rows
from .sampling.sampler import Sampler

BLOCK = 16
_LANES = 8
_LARGEST_TEAM = 512
_ITEMS_PER_UNIT = 1024
_MAX_LONE_STEPS = 32  # which take as long as the launches of `blocks`


def blocks(problem: Accumulate, device: Abilities) -> Plan:
    """An element folds its part of its own block onto a carry from the blocks before."""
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
    sampler, dtype = Sampler(operands, [problem.dim], device, "carries"), problem.chain.first.dtype
    if sampler.lanes_are_mapped:
        sampler.width = 1
    fold = _fold(problem, sampler.width)
    return sampler.plan(
        "accumulate", problem.chain, dtype=dtype, max_rows=1, problem=problem, fold=fold, whole=whole, block=BLOCK
    )


def teams(problem: Accumulate, device: Abilities) -> Plan:
    """A team of work-items goes along each row, a vector each at a step."""
    rows = Rows(problem.operands, problem.dim, device)
    vectors = -(-problem.src.shape[problem.dim] // _LANES)
    largest = group_size(device, _LARGEST_TEAM)
    if rows.count < device.compute_units and vectors > _MAX_LONE_STEPS * largest:
        raise Unsupported("the rows are too few and long to fill the device")
    filling = power_of_two_above(-(-device.compute_units * _ITEMS_PER_UNIT // rows.count))
    team = min(power_of_two_above(vectors), max(filling, WARP if rows.are_innermost else 1), largest)
    items, dtype = max(team, group_size(device)), problem.chain.first.dtype
    if 2 * items * dtype.itemsize > device.local_memory:
        raise Unsupported("the local memory is too small")
    return rows.plan(
        "running",
        problem.chain,
        items,
        -(-rows.count * team // items),
        _LANES,
        scratch=(c_type(dtype), 2 * items),
        problem=problem,
        team=team,
        vectors=vectors,
        fold=_fold(problem, 1),
    )


def _fold(problem: Accumulate, width: int) -> Fold:
    return Fold("add" if problem.alg == "sum" else "mul", problem.chain.first.dtype, width)


IMPLEMENTATIONS: Implementations = {"teams": teams, "blocks": blocks}
