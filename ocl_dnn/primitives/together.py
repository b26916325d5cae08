"""Fewer launches for a plan of several parts. A launch costs the host more than a small kernel costs the device."""

from collections.abc import Mapping, Set
from contextlib import suppress

from ..codegen.side_by_side import can_join, side_by_side
from ..core.abilities import Abilities
from ..core.desc import OperandDesc
from ..core.errors import Unsupported
from ..core.plan import KernelPlan, Plan

_MAX_JOINED = 9


def without_repeats(plan: Plan) -> Plan:
    """Of the kernels that make equal temporaries, the first."""
    makers: dict[object, str] = {}
    kernels, names, packings = [], dict[str, str](), plan.packings()
    for place, kernel in enumerate(plan.kernels):
        alone = Plan((kernel,)).renamed(**names)
        if name := packings.get(place):
            names[name] = makers.setdefault((alone.renamed(**{name: ""}).kernels, plan.temporaries[name]), name)
        if not name or names[name] == name:
            kernels.append(alone.kernels[0])
    return Plan(tuple(kernels), {name: x for name, x in plan.temporaries.items() if names.get(name, name) == name})


def together(
    plan: Plan, operands: Mapping[str, OperandDesc], device: Abilities, constants: Set[str] = frozenset()
) -> Plan:
    """Kernels share a launch unless one reads what another writes. Those that write one tensor must not overlap.

    What is made of constants alone stays apart, since `compile` runs it only once.
    """
    if device.in_relay or any(kernel.loop for kernel in plan.kernels):  # whose kernels must stay neighbours
        return plan
    result, rest = plan.parted(constants)
    for level in _levels(in_series(rest, operands, device).kernels):
        while level:
            largest = max(level, key=lambda kernel: kernel.group_size)
            joining = [kernel for kernel in level if can_join(kernel, largest, device)][:_MAX_JOINED]
            joining = joining if largest in joining else [largest]
            result += _joined(joining, {**operands, **plan.temporaries}, device)
            level = [kernel for kernel in level if kernel not in joining]
    return result + Plan(temporaries=plan.temporaries)


def in_series(plan: Plan, operands: Mapping[str, OperandDesc], device: Abilities) -> Plan:
    """One launch if each kernel is one work-item of a CPU. They then run in their order, whatever they depend on."""
    are_single = all(k.groups == k.group_size == 1 and can_join(k, k, device) for k in plan.kernels)
    if not (device.is_cpu and are_single) or len(plan.kernels) > _MAX_JOINED:
        return plan
    return _joined(list(plan.kernels), {**operands, **plan.temporaries}, device) + Plan(temporaries=plan.temporaries)


def _joined(kernels: list[KernelPlan], operands: Mapping[str, OperandDesc], device: Abilities) -> Plan:
    with suppress(Unsupported):  # too many arguments
        if len(kernels) > 1:
            return side_by_side(kernels, operands, device)
    return Plan(tuple(kernels))


def _levels(kernels: tuple[KernelPlan, ...]) -> list[list[KernelPlan]]:
    """Each kernel comes one level after the last that writes what it reads."""
    levels: list[list[KernelPlan]] = []
    ready: dict[str, int] = {}
    for kernel in kernels:
        level = max((ready.get(name, 0) for name in kernel.operands - kernel.writes), default=0)
        ready |= {name: max(ready.get(name, 0), level + 1) for name in kernel.writes}
        levels += [[]] * (level == len(levels))
        levels[level].append(kernel)
    return levels
