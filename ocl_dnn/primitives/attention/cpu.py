"""One work-item to a core, with vectors across a tile's rows or, if those are few, along each of them."""

from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..lanes import power_of_two_above
from .grid import Grid, launch, shared_rows

_MAX_WIDTH = 512  # a tile lives on the stack
_KEYS = 64
_MIN_SHARE = 256


def plan(problem: Attention, device: Abilities) -> Plan:
    if not device.is_cpu:
        raise Unsupported("the device is no CPU")
    if not problem.q.size or max(problem.q.shape[3], problem.v.shape[3]) > _MAX_WIDTH:
        raise Unsupported(f"it takes widths from 1 to {_MAX_WIDTH}")
    lanes, rows = device.vector_bytes // problem.chain.real.itemsize, shared_rows(problem)
    depth, columns = (desc.shape[3] + -desc.shape[3] % max(lanes, 4) for desc in (problem.q, problem.v))
    if 2 * rows < lanes:
        template, grid = "cpu_few_rows", Grid(problem, power_of_two_above(rows), lanes, columns)
    else:
        vectors = min(3 if device.is_avx2 else 4, -(-rows // lanes))
        template, grid = "cpu", Grid(problem, vectors * lanes, _KEYS, columns)
    return launch(grid.filling(device.compute_units, _MIN_SHARE), device, template, 1, lanes=lanes, depth=depth)
