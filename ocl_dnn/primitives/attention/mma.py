"""NVIDIA's tensor cores through `mma.sync`, within OpenCL's 48 KiB of local memory."""

from ...codegen.walk import WARP, group_size
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..matmul.tensor_cores import EXCHANGE_WORDS
from . import tensor_cores
from .grid import Grid, launch, shared_rows

_ITEMS, _WARP_ROWS = 128, 16
_MIN_WARP_KEYS = 16
_GROUPS_PER_UNIT = 3
_MIN_SHARE = 256


def plan(problem: Attention, device: Abilities) -> Plan:
    if not device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    preparation, problem, names = tensor_cores.prepared(problem, device)
    items, (depth, columns) = group_size(device, _ITEMS), tensor_cores.widths(problem)
    if items < WARP:
        raise Unsupported("the work-groups are too small")
    grid, sharers = _grid(problem, device, items // WARP)
    warps = grid.rows // _WARP_ROWS * sharers
    pitches = {"k": 2 * depth + 16, "v": 2 * columns + 16}  # bytes; the spare ones spread eight rows over all banks
    summary_bytes = (sharers > 1) * sharers * _WARP_ROWS * 4 * (columns + 8)
    exchange_start = max(grid.keys * sum(pitches.values()), summary_bytes)
    local_bytes = exchange_start + device.emulate_ptx * warps * WARP * 4 * EXCHANGE_WORDS
    if local_bytes > device.local_memory:
        raise Unsupported("the local memory is too small")
    attending = launch(
        grid.filling(_GROUPS_PER_UNIT * device.compute_units, _MIN_SHARE),
        device.holding((columns + grid.keys // sharers) // 2 + depth // 4),
        "mma",
        warps * WARP,
        files=["tensor_cores.cl"],
        scratch=("uchar", local_bytes),
        depth=depth,
        pitches=pitches,
        sharers=sharers,
        exchange_start=exchange_start,
    )
    return preparation + attending.renamed(**names)


def _grid(problem: Attention, device: Abilities, warps: int) -> tuple[Grid, int]:
    """With how many warps share a row. They do if they would otherwise lack rows, or leave most of the device idle."""
    depth, columns = tensor_cores.widths(problem)
    keys = 64 if max(depth, columns) <= 128 else 32
    shared = Grid(problem, _WARP_ROWS, keys * (2 if max(depth, columns) <= 64 else 1), columns)
    if keys < _MIN_WARP_KEYS * warps or (shared_rows(problem) > _WARP_ROWS and shared.tiles > device.compute_units):
        return Grid(problem, warps * _WARP_ROWS, keys, columns), 1
    most = min(shared.keys // _MIN_WARP_KEYS, device.max_group_size // WARP)
    return shared, 2 * warps if 2 * warps <= most and device.has_spare(2 * warps * WARP * shared.tiles) else warps
