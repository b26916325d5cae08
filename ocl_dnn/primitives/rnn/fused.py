"""Products with the cell fused in, in standard OpenCL C: a launch for each, or the whole time loop in a work-group."""

from typing import Any

from ...codegen.syntax import c_type
from ...core.errors import Unsupported
from ...core.plan import Plan
from .builder import Builder
from .recurrence import Product, Recurrence
from .tiling import GPU_ROWS, Tiling, cpu_tiling, gpu_tiling

_CPU_LAUNCH_WORK = 1 << 20  # the multiply-adds that a core does in the time of a launch
_CPU_STREAMING_ROWS = 3  # with fewer sequences, a product takes as long, since it waits for its matrix
_CPU_STEP_ROWS = 96
_GPU_RESIDENT_BYTES = 256 << 10  # what one compute unit reads from the caches in well under the time of a launch
_GPU_FUSED_WORK = 1 << 19  # multiply-adds per compute unit, beyond which a tuned matmul earns back its own launch
_GPU_FUSED_BATCH = 16
_GPU_COLUMNS = 8, 16


def resident(recurrence: Recurrence) -> Plan:
    """A work-group takes some sequences of one direction through all steps, while the weights stay in its caches."""
    network, device = recurrence.network, recurrence.device
    rows = -(-network.batch // -(-device.compute_units // network.directions))
    if not device.is_cpu:
        if _weights(recurrence) * recurrence.products[0].matrix.desc.dtype.itemsize > _GPU_RESIDENT_BYTES:
            raise Unsupported(f"a direction's recurrent weights exceed {_GPU_RESIDENT_BYTES} bytes")
        tiling = gpu_tiling(recurrence, rows, most_columns=device.max_group_size)
    else:
        shared = network.directions * max(network.batch, _CPU_STREAMING_ROWS) / device.compute_units
        saved = (max(rows, _CPU_STREAMING_ROWS) - shared) * _weights(recurrence)
        if saved > _CPU_LAUNCH_WORK * len(recurrence.products):
            raise Unsupported("the batch is too small to keep the cores busy with such large weights")
        tiling = cpu_tiling(recurrence, rows)
    plan, recurrence = _prepared(recurrence, tiling)
    return plan + _kernel(recurrence, tiling, "resident", "resident", groups_per_slice=1)


def per_step(recurrence: Recurrence) -> Plan:
    """Each product of each step is a launch, whose work-groups share out the columns too."""
    network, device = recurrence.network, recurrence.device
    if device.is_cpu:
        tiling = cpu_tiling(recurrence, min(network.batch, _CPU_STEP_ROWS))
    else:
        work = network.directions * network.batch * _weights(recurrence) // len(recurrence.products)
        if network.batch > _GPU_FUSED_BATCH and work > _GPU_FUSED_WORK * device.compute_units:
            raise Unsupported("the products are large enough for matmul's own kernels")
        narrow, wide = _GPU_COLUMNS
        groups = network.directions * -(-network.batch // GPU_ROWS) * -(-network.units // wide)
        tiling = gpu_tiling(recurrence, network.batch, wide if groups >= device.compute_units else narrow)
    plan, recurrence = _prepared(recurrence, tiling)
    for product in recurrence.products:
        step = _kernel(recurrence, tiling, "per_step", product.name, tiling.across(product), product)
        plan += step.looped(recurrence.loop)
    return plan


def _weights(recurrence: Recurrence) -> int:
    """Of one direction."""
    return sum(product.matrix[0].desc.size for product in recurrence.products)


def _prepared(recurrence: Recurrence, tiling: Tiling) -> tuple[Plan, Recurrence]:
    """Pack the matrices, and set up the first step."""
    builder, recurrence = Builder(recurrence.device), recurrence.with_factors(double=True)
    for product in recurrence.products:
        layout = tiling.tiles[product.name].layout
        recurrence = recurrence.with_packed(builder, product, product.matrix.desc.dtype, layout)
    return builder.plan + recurrence.pointwise(), recurrence


def _kernel(
    recurrence: Recurrence,
    tiling: Tiling,
    template: str,
    title: str,
    groups_per_slice: int,
    product: Product | None = None,
) -> Plan:
    network = recurrence.network
    groups = network.directions * -(-network.batch // tiling.rows) * groups_per_slice
    scratch = (c_type(network.accumulator), tiling.scratch) if tiling.scratch else None
    multiplier = "cpu_product.mako" if recurrence.device.is_cpu else "gpu_product.mako"
    context: dict[str, Any] = {"scratch": scratch, "tiling": tiling, "multiplier": multiplier, "product": product}
    return recurrence.kernel(template, title, tiling.items, groups, **context)
