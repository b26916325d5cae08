"""Each product through matmul's own implementations, tensor cores included, and the cell in a launch of its own."""

from dataclasses import replace

from ...core.plan import Plan
from ..windows import Window
from .builder import Builder
from .recurrence import Recurrence
from .tensors import Dim


def plan(recurrence: Recurrence) -> Plan:
    network, recurrence = recurrence.network, recurrence.with_factors(double=False)
    builder = Builder(recurrence.device)
    for product in recurrence.products:
        shape = (network.directions, network.batch, product.sums.gates, product.width)
        sums = Window.new(f"{product.name}_sums", shape, network.accumulator)
        factor, zero_point = recurrence.placed[f"{product.name}_factor"].window, recurrence.numbers.get("h_zero_point")
        scope = f"{recurrence.scope}_{product.name}"
        builder.product(scope, factor, product.matrix, sums.merged(2), network.math, a_zero_point=zero_point)
        with_sums = recurrence.with_tensor("sums", sums, Dim.DIRECTION, Dim.SEQUENCE, Dim.GATE, product.sums.along)
        builder.plan += with_sums.pointwise(after=product)
    packing, step = _parted(builder.plan, {product.matrix.name for product in recurrence.products})
    return packing + recurrence.pointwise() + step.looped(recurrence.loop)


def _parted(step: Plan, constants: set[str]) -> tuple[Plan, Plan]:
    """The kernels that read only the constants, or what such kernels wrote; and the others."""
    once, repeated = [], []
    for kernel in step.kernels:
        if kernel.operands - kernel.writes <= constants:
            constants = constants | kernel.writes
            once.append(kernel)
        else:
            repeated.append(kernel)
    return Plan(tuple(once)), replace(step, kernels=tuple(repeated))
