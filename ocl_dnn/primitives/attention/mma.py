"""NVIDIA's tensor cores through `mma.sync`, within OpenCL's 48 KiB of local memory."""

from ...codegen.walk import WARP, group_size
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..matmul.tensor_cores import EXCHANGE_WORDS
from . import tensor_cores
from .grid import Grid, launch

_ITEMS, _WARP_ROWS = 128, 16
_GROUPS_PER_UNIT = 3
_MIN_SHARE = 256


def plan(problem: Attention, device: Abilities) -> Plan:
    if not device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    preparation, problem, names = tensor_cores.prepared(problem, device)
    items, (depth, columns) = group_size(device, _ITEMS), tensor_cores.widths(problem)
    keys = 64 if max(depth, columns) <= 128 else 32
    pitches = {"k": 2 * depth + 16, "v": 2 * columns + 16}  # bytes; the spare ones spread eight rows over all banks
    local_bytes = keys * sum(pitches.values()) + device.emulate_ptx * items * 4 * EXCHANGE_WORDS
    if items < WARP or local_bytes > device.local_memory:
        raise Unsupported("the work-groups or the local memory are too small")
    grid = Grid(problem, items // WARP * _WARP_ROWS, keys, columns)
    grid = grid.filling(_GROUPS_PER_UNIT * device.compute_units, _MIN_SHARE)
    scratch = "uchar", local_bytes
    attending = launch(
        grid, device, "mma", items, files=["tensor_cores.cl"], scratch=scratch, depth=depth, pitches=pitches
    )
    return preparation + attending.renamed(**names)
