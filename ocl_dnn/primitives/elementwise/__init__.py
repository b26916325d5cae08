"""Eltwise, binary and reorder: a few ways to walk dst, each of which loads src and runs the chain."""

from collections.abc import Callable

from ...codegen.space import Space, collapse
from ...core.abilities import Abilities
from ...core.desc import OperandDesc, TensorDesc
from ...core.plan import Plan
from ...core.problems.base import Call
from ...core.problems.elementwise import Elementwise, binary, copy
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


def copy_less(src: TensorDesc, zero_point: OperandDesc | None, dst: TensorDesc, device: Abilities) -> Plan:
    """dst = src - zero_point, under these names."""
    problem = copy(src, dst) if zero_point is None else binary(Call((src, zero_point), out=dst), "sub")
    return fastest(problem, device).renamed(**dict.fromkeys(problem.chain.operands, "zero_point"))
