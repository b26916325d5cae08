"""Accumulate, argsort and scatter for a CPU, where one work-item goes along each line of the axis from end to end."""

from dataclasses import replace
from typing import Any

from ..codegen.access import Access
from ..codegen.fold import Fold
from ..codegen.kernel import Kernel
from ..codegen.walk import Axis, Walk
from ..core import dtypes
from ..core.abilities import Abilities
from ..core.desc import dense_desc
from ..core.errors import Unsupported
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems import elementwise as problems
from ..core.problems.copies import Scatter
from ..core.problems.sequences import Accumulate, Argsort
from . import elementwise
from .sampling.sampler import Sampler
from .together import in_series

_SCALAR_COST, _SORT_COST = 16, 256  # of an element, in those of a copy
_MAX_SORTED = 1 << 32  # an index shares 64 bits with its key


def accumulate(problem: Accumulate, device: Abilities) -> Plan:
    sampler = Sampler(problem.operands, [problem.dim], device)
    if not sampler.lanes_are_mapped:
        raise Unsupported("the axis is not dst's innermost")
    fold = Fold("add" if problem.alg == "sum" else "mul", problem.chain.first.dtype, sampler.width)
    return _plan("accumulate", sampler, _walk(sampler, 1), problem=problem, fold=fold)


def argsort(problem: Argsort, device: Abilities) -> Plan:
    if problem.src.shape[problem.dim] > _MAX_SORTED:
        raise Unsupported(f"a line is longer than {_MAX_SORTED}")
    sampler = Sampler(problem.operands, [problem.dim], device)
    sampler.width, words = 1, 2 if problem.src.dtype.itemsize == 8 else 1
    walk = _walk(sampler, _SORT_COST)
    runs = dense_desc((walk.groups, 2, problem.src.shape[problem.dim], words), dtypes.S64)
    plan = _plan("argsort", sampler, walk, runs.size, problem=problem, runs=runs)
    return plan + Plan(temporaries={"runs": runs})


def scatter(problem: Scatter, device: Abilities) -> Plan:
    """The updates go to a copy of src, which is dst itself unless that would round them or need a chain."""
    src, dst, chain = problem.src, problem.dst, problem.chain
    if not problem.indices.size or problem.indices.layout.blocks:
        raise Unsupported("the indices are none, or in blocks")
    is_exact = dst.dtype == chain.first.dtype or (dst.dtype == src.dtype and problem.alg not in ("add", "mul"))
    is_direct = is_exact and not chain.stages and not dst.layout.blocks
    copy = dst if is_direct else dense_desc(dst.shape, chain.first.dtype, make_layout(dst.layout.order))
    sampler = Sampler({"src": problem.updates, "dst": copy}, [problem.dim], device)
    if sampler.lanes_are_mapped:
        sampler.width = 1
    fold = None if problem.alg == "replace" else Fold(problem.alg, chain.first.dtype, sampler.width)
    walk, reach = _walk(sampler, _SCALAR_COST // sampler.width), max(map(abs, problem.indices.span))
    updates = _plan("scatter", sampler, walk, reach, problem=problem, fold=fold).renamed(src="updates")
    plan = elementwise.fastest(problems.copy(src, copy), device) + updates
    if not is_direct:
        finish = elementwise.fastest(problems.Elementwise(chain, dst, "scatter", copy), device)
        plan = Plan(temporaries={"copy": copy}) + plan.renamed(dst="copy") + finish.renamed(src="copy")
    return in_series(plan, problem.operands, device)


def _walk(sampler: Sampler, cost: int) -> Walk:
    """Over the first points of the lines."""
    space, ((dim, length),) = sampler.space, sampler.extents.items()
    if not sampler.device.is_cpu:
        raise Unsupported("the device is no CPU")
    if space.tensors["dst"].layout.blocks:
        raise Unsupported("dst is in blocks")
    steps = {other: sampler.width if other == sampler.along else 1 for other in range(space.rank) if other != dim}
    axes = [Axis(other, step, -(-space.extents[other] // step)) for other, step in reversed(steps.items())]
    return Walk(tuple(axes or [Axis(dim, 0, 1)]), length * cost * steps.get(sampler.along, 1), sampler.device)


def _plan(template: str, sampler: Sampler, walk: Walk, reach: int = 0, **context: Any) -> Plan:
    (dim,) = sampler.extents
    kernel = Kernel(f"{template}_lines_{sampler.width}", sampler.device, sampler.space, 1, reach)
    access = Access(kernel, sampler.along, sampler.width)
    source = replace(access, mapped=frozenset() if sampler.lanes_are_mapped else frozenset({dim}))
    length = kernel.size("length", sampler.extents[dim])
    context |= {"walk": walk, "dim": dim, "length": length, "access": access, "source": source}
    return kernel.plan(f"lines/{template}.mako", walk.groups, **context)
