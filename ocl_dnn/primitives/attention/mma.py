"""NVIDIA's tensor cores through `mma.sync`, within OpenCL's 48 KiB of local memory."""

from typing import Any

from ...codegen.walk import WARP, group_size
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..matmul.tensor_cores import EXCHANGE_WORDS
from . import tensor_cores
from .grid import Grid, launch, shared_rows

_ITEMS, _WARP_ROWS = 128, 16
_GROUPS_PER_UNIT = 3
_MIN_SHARE = 256


def plan(problem: Attention, device: Abilities) -> Plan:
    if not device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    preparation, problem, names = tensor_cores.prepared(problem, device)
    items, (depth, columns) = group_size(device, _ITEMS), tensor_cores.widths(problem)
    warps, width = items // WARP, max(depth, columns)
    keys = 64 if width <= 128 else 32
    # Warps that would lack rows, or leave most of the device idle, share the keys instead.
    shared = Grid(problem, _WARP_ROWS, keys * (2 if width <= 64 else 1), columns)
    shares = keys >= _WARP_ROWS * warps and (shared_rows(problem) <= _WARP_ROWS or shared.tiles <= device.compute_units)
    if shares and device.has_spare(2 * items * shared.tiles) and shared.keys >= 2 * _WARP_ROWS * warps:
        items, warps = 2 * items, 2 * warps
    grid, sharers = (shared, warps) if shares and warps else (Grid(problem, warps * _WARP_ROWS, keys, columns), 1)
    pitches = {"k": 2 * depth + 16, "v": 2 * columns + 16}  # bytes; the spare ones spread eight rows over all banks
    exchange_start = max(grid.keys * sum(pitches.values()), (sharers > 1) * sharers * _WARP_ROWS * 4 * (columns + 8))
    local_bytes = exchange_start + device.emulate_ptx * items * 4 * EXCHANGE_WORDS
    if items < WARP or local_bytes > device.local_memory:
        raise Unsupported("the work-groups or the local memory are too small")
    grid = grid.filling(_GROUPS_PER_UNIT * device.compute_units, _MIN_SHARE)
    context: dict[str, Any] = {"depth": depth, "pitches": pitches, "sharers": sharers, "exchange_start": exchange_start}
    attending = launch(grid, device, "mma", items, files=["tensor_cores.cl"], scratch=("uchar", local_bytes), **context)
    return preparation + attending.renamed(**names)
