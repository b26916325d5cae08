"""Convolution's implementations: matmul's own on patches of the image, Winograd's, and loops over the taps."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ...core.abilities import Abilities
from ...core.chain import Chain
from ...core.desc import TensorDesc
from ...core.plan import Plan
from ...core.problems.conv import Conv
from ...core.problems.elementwise import Elementwise
from .. import elementwise
from ..choice import Implementations
from ..matmul import GEMMS
from ..together import together, without_repeats
from ..windows import nested
from . import direct, implicit, winograd
from .copies import channels_last, copied, has_channels_innermost
from .task import Task, can_view, is_small, tasks

Solver = Callable[[Task, Abilities], Plan]


def _plan(solve: Solver, problem: Conv, device: Abilities) -> Plan:
    results = [desc for desc in (problem.dst, *problem.chain.operands.values()) if isinstance(desc, TensorDesc)]
    if not all(can_view(problem, desc) for desc in results) or _stores_apart(solve, problem, device):
        return _with_chain_apart(solve, problem, device)
    plan, names, given = Plan(), {}, problem.operands
    for name, desc in problem.inputs.items():
        if isinstance(desc, TensorDesc) and desc.layout.blocks and not (name == "a" and can_view(problem, desc)):
            names[name] = f"plain_{name}"
            plain = channels_last(desc.shape, desc.dtype)
            plan += copied(name, desc, names[name], plain, device)
            problem = replace(problem, **{name: plain})  # type: ignore[arg-type]
    parts = list(tasks(problem, may_drift=solve is not direct.plan))
    for place, task in enumerate(parts):
        plan += nested(solve(task, device), f"part{place}", task.operands).renamed(**names)
    plan = without_repeats(plan)
    return together(plan, given, device, set(problem.constants)) if len(parts) == 1 or is_small(problem) else plan


def _stores_apart(solve: Solver, problem: Conv, device: Abilities) -> bool:
    """Whether Winograd, or a CPU's phase with too few taps to hide it, would store dst value by value."""
    slide = problem.slides[-1]
    has_phases = problem.is_transposed and slide.size <= slide.stride > 1 and solve is not direct.plan
    wants_channels_last = solve is winograd.plan or (device.is_cpu and has_phases)
    return wants_channels_last and problem.dst.shape[1] > 1 and not has_channels_innermost(problem.dst)


def _with_chain_apart(solve: Solver, problem: Conv, device: Abilities) -> Plan:
    """For a result that the kernel cannot store, such as one whose blocks cut across groups or pixels."""
    chain, sums = problem.chain, channels_last(problem.dst.shape, problem.accumulator)
    bare = replace(
        problem, chain=Chain(chain.first, chain.real, dst_dtype=sums.dtype), dst=sums, bias_before_scale=False
    )
    rest = elementwise.fastest(Elementwise(chain, problem.dst, "conv_chain", sums), device)
    return Plan(temporaries={"sums": sums}) + _plan(solve, bare, device).renamed(dst="sums") + rest.renamed(src="sums")


def _winograd(problem: Conv, device: Abilities) -> Plan:
    return _plan(winograd.plan, problem, winograd.accepting(problem, device))


_PRODUCTS = {name: partial(_plan, partial(implicit.plan, name)) for name in GEMMS}
IMPLEMENTATIONS: Implementations = {
    **{name: _PRODUCTS[name] for name in ("wgmma", "mma")},
    "winograd": _winograd,
    **_PRODUCTS,
    "direct": partial(_plan, direct.plan),
}
