"""Each product through matmul's own implementations, tensor cores included, and the cell in a launch of its own."""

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
    packing, step = builder.plan.parted({product.matrix.name for product in recurrence.products})
    return packing + recurrence.pointwise() + step.looped(recurrence.loop)
