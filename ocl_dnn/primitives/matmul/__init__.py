"""Matmul's implementations. Each plans a `Gemm`, which other primitives can build too."""

from collections.abc import Callable

from ...core.abilities import Abilities
from ...core.plan import Plan
from ...core.problems.matmul import Matmul
from ..choice import Implementations
from . import cpu, mma, skinny, tiled, wgmma
from .gemm import Gemm

GEMMS = {"wgmma": wgmma.plan, "mma": mma.plan, "skinny": skinny.plan, "cpu": cpu.plan, "tiled": tiled.plan}


def _implementation(plan: Callable[[Gemm, Abilities], Plan]) -> Callable[[Matmul, Abilities], Plan]:
    return lambda problem, device: plan(Gemm.of(problem), device)


IMPLEMENTATIONS: Implementations = {name: _implementation(plan) for name, plan in GEMMS.items()}
