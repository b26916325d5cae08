"""Matmul's implementations. Each plans a `Gemm`, which other primitives can build too."""

from collections.abc import Callable

from ...core.abilities import Abilities
from ...core.plan import Plan
from ...core.problems.matmul import Matmul
from ..choice import Implementation, Implementations
from ..together import together
from . import cpu, mma, skinny, tiled, wgmma
from .gemm import Gemm

GEMMS = {"wgmma": wgmma.plan, "mma": mma.plan, "skinny": skinny.plan, "cpu": cpu.plan, "tiled": tiled.plan}


def _implementation(plan: Callable[[Gemm, Abilities], Plan]) -> Callable[[Matmul, Abilities], Plan]:
    return lambda problem, device: plan(Gemm.of(problem), device)


def _in_fewer_launches(plan: Implementation) -> Implementation:
    return lambda problem, device: together(plan(problem, device), problem.operands, device, set(problem.constants))


# For plans that nest a product, and whose callers may keep what is packed of one operand.
APART: Implementations = {name: _implementation(plan) for name, plan in GEMMS.items()}
IMPLEMENTATIONS: Implementations = {name: _in_fewer_launches(plan) for name, plan in APART.items()}
