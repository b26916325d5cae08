"""Eltwise, binary and reorder: a few ways to walk dst, each of which loads src and runs the chain."""

from collections.abc import Callable

from ...codegen.space import Space, collapse
from ...core.abilities import Abilities
from ...core.plan import Plan
from ...core.problems.elementwise import Elementwise
from ..choice import Implementations, first_plan
from .compensation import compensation
from .staged import staged
from .transpose import transpose
from .vectors import flat, rows


def _implementation(
    values: Callable[[Elementwise, Abilities, Space], Plan],
) -> Callable[[Elementwise, Abilities], Plan]:
    def plan(problem: Elementwise, device: Abilities) -> Plan:
        dst = problem.dst
        written = values(problem, device, collapse(dst.shape, problem.operands)) if dst.size else Plan()
        return written + compensation(dst, device) if dst.compensation else written

    return plan


IMPLEMENTATIONS: Implementations = {
    values.__name__: _implementation(values) for values in (staged, transpose, flat, rows)
}


def fastest(problem: Elementwise, device: Abilities) -> Plan:
    """For a primitive that leaves a step to these kernels."""
    return first_plan(IMPLEMENTATIONS, problem, device)
