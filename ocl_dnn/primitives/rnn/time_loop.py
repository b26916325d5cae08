"""The plan of a recurrence. Its length is only an argument, so lengths below one power of two share a rendering."""

import functools
from collections.abc import Callable
from dataclasses import replace

from ...core.desc import TensorDesc
from ...core.errors import Unsupported
from ...core.plan import KernelPlan, Plan
from ..lanes import power_of_two_above
from ..windows import Window
from .recurrence import Recurrence
from .tensors import Dim, Placed

STEPS = "time_steps"  # the kernels' argument
PER_STEP = "per_step_"  # starts the name of an implementation's temporary whose first dim grows with the steps
Implementation = Callable[[Recurrence], Plan]


def time_loop(recurrence: Recurrence, implementation: Implementation) -> Plan:
    steps = recurrence.network.steps
    if not steps:  # setting up the first step already hands the states on
        return recurrence.with_factors(double=False).pointwise()
    bound, placed = power_of_two_above(steps), dict(recurrence.placed)
    temporaries: dict[str, TensorDesc] = {}
    for name, (window, dims) in recurrence.placed.items():
        if dims[0] == Dim.TIME:
            longest = window.desc._replace(shape=(bound, *window.shape[1:]))
            placed[name] = Placed(Window(window.name, longest, window.shift), dims)
            temporaries |= {window.name: window.temporary} if window.temporary else {}
    plan = _planned(implementation, replace(recurrence, network=recurrence.network.with_steps(bound), placed=placed))
    for name, desc in plan.temporaries.items():
        if name.startswith(PER_STEP):
            temporaries[name] = desc._replace(shape=(desc.shape[0] - bound + steps, *desc.shape[1:]))
    return Plan(tuple(_with_steps(kernel, steps) for kernel in plan.kernels), {**plan.temporaries, **temporaries})


@functools.lru_cache(maxsize=512)
def _planned(implementation: Implementation, recurrence: Recurrence) -> Plan:
    return implementation(recurrence)


def _with_steps(kernel: KernelPlan, steps: int) -> KernelPlan:
    arguments = tuple(x._replace(value=steps) if x.name == STEPS else x for x in kernel.arguments)
    if f"a->{STEPS}" in kernel.source and all(argument.name != STEPS for argument in arguments):
        raise Unsupported("the device has no room for the number of steps among a kernel's arguments")
    return replace(kernel, arguments=arguments, loop=kernel.loop and kernel.loop._replace(turns=steps))
