"""Attention's implementations. Each takes the keys a block at a time, with a running softmax, and stores no scores."""

from collections.abc import Callable
from dataclasses import replace

from ...core.abilities import Abilities
from ...core.chain import Chain
from ...core.desc import dense_desc
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ...core.problems.elementwise import Elementwise
from .. import elementwise
from ..choice import Implementations
from . import cpu, mma, tiled, wgmma

Planner = Callable[[Attention, Abilities], Plan]


def _with_padding(planner: Planner) -> Planner:
    """The kernels visit only real rows. For a padded dst they leave the chain and the zeros to a reorder."""

    def plan(problem: Attention, device: Abilities) -> Plan:
        dst, chain = problem.dst, problem.chain
        if dst.padded_size == dst.size:
            return planner(problem, device)
        plain = dense_desc(dst.shape, chain.real)
        attending = planner(replace(problem, chain=Chain(chain.first, chain.real), dst=plain), device)
        padding = elementwise.fastest(Elementwise(chain, dst, "attention_padding", plain), device)
        return attending.renamed(dst="plain") + padding.renamed(src="plain") + Plan(temporaries={"plain": plain})

    return plan


_PLANNERS: dict[str, Planner] = {"wgmma": wgmma.plan, "mma": mma.plan, "cpu": cpu.plan, "tiled": tiled.plan}
IMPLEMENTATIONS: Implementations = {name: _with_padding(planner) for name, planner in _PLANNERS.items()}
