"""Argsort as a merge sort. Each pass merges pairs of sorted runs, and keeps only as much of a run as is wanted."""

import itertools
from dataclasses import replace

from ..core import dtypes
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import dense_desc
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems.sequences import Argsort
from .choice import Implementations
from .sampling.sampler import Sampler


def merges(problem: Argsort, device: Abilities) -> Plan:
    src, dim = problem.src, problem.dim
    spare = dense_desc(src.shape, dtypes.S64, make_layout(problem.dst.layout.order))
    plan, run, length = Plan(), 1, src.shape[dim]  # of the runs, and of all of them side by side
    for turn in itertools.count():
        merged = min(2 * run, problem.dst.shape[dim])
        kept = length // (2 * run) * merged + min(length % (2 * run), merged)
        is_last, step = length <= 2 * run, problem
        if not is_last:
            dst = spare._replace(shape=(*src.shape[:dim], kept, *src.shape[dim + 1 :]))
            step = replace(problem, chain=Chain(problem.chain.first, problem.chain.real), dst=dst)
        sampler = Sampler({**step.operands, **({"order": spare} if turn else {})}, [dim], device, also="order")
        sampler.width = 1
        merge = sampler.plan(
            "merge",
            step.chain,
            dtype=dtypes.S64,
            max_rows=1,
            problem=problem,
            reach=2 * length,
            run=run,
            merged=merged,
            length=length,
        )
        source, target = f"order{turn % 2}", "dst" if is_last else f"order{1 - turn % 2}"
        plan += merge.renamed(order=source, dst=target)
        if is_last:
            break
        plan += Plan(temporaries={target: spare})
        run, length = merged, kept
    return plan


IMPLEMENTATIONS: Implementations = {"merges": merges}
