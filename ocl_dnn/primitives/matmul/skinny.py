"""Products with few rows, whose time is that of reading rhs once."""

from typing import NamedTuple

from ...codegen.access import GPU_ACCESS_BYTES
from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from .gemm import SKINNY_ROWS, Gemm
from .grid import Grid, launch
from .turning import is_better_turned

# Few tile heights, so that a run of batch sizes shares few programs.
_CPU_ROWS, _GPU_ROWS = (1, 4, SKINNY_ROWS), (1, 4, 8, SKINNY_ROWS)
_CPU_SUMS = 16  # vectors that stay in registers
_CPU_RUN_BYTES = 4096  # of a row of rhs at a time, so that the prefetcher follows
_CPU_MIN_VECTORS = 8  # of a row, for a core of their own
_CPU_MIN_SHARE = 512
_GPU_GROUP_SIZE = 512  # for one row; more rows take more registers, so half of it
_GPU_MIN_STEPS = 8  # of a split
_LINE_BYTES = 128
_TALL, _MAX_TALL_PRODUCTS = 8, 80_000_000  # from which on `tiled` earns back a second launch


class Tile(NamedTuple):
    """A work-item takes `vectors` of `width` columns, and `run` of the depth at a time."""

    width: int
    vectors: int
    run: int
    across: int = 1
    deep: int = 1


def plan(gemm: Gemm, device: Abilities) -> Plan:
    if gemm.rows > SKINNY_ROWS:
        raise Unsupported(f"there are more than {SKINNY_ROWS} rows and columns")
    if device.is_cpu:
        return _cpu_plan(gemm, device)
    rows = next(rows for rows in _GPU_ROWS if rows >= gemm.rows)
    tile = _gpu_tile(gemm, device, rows)
    grid = Grid(rows, tile.across * tile.vectors * tile.width, tile.deep * tile.run, band=1)
    length = max(gemm.length, grid.depth)  # a step costs the same, however little of it the depth fills
    if rows >= _TALL and rows * gemm.batches * gemm.columns * length >= _MAX_TALL_PRODUCTS:
        raise Unsupported("with so many rows, work-items should share lhs through local memory")
    if 2 * grid.tiles(gemm) <= device.compute_units:
        grid = grid.filling(gemm, 4 * device.compute_units, _GPU_MIN_STEPS * grid.depth)
    items = tile.across * tile.deep
    scratch = gemm.sum_type(tile.width), rows * (items + 1)
    return launch(gemm, device, "skinny", grid, items, scratch=scratch, tile=tile)


def _cpu_plan(gemm: Gemm, device: Abilities) -> Plan:
    rhs, lanes = gemm.sides[1], device.vector_bytes // gemm.accumulator.itemsize
    rows = next(rows for rows in _CPU_ROWS if rows >= gemm.rows)
    if gemm.names["rhs"] in gemm.constants and rhs.dtype == gemm.accumulator:
        raise Unsupported("a CPU streams a constant faster from packed panels")
    if is_better_turned(gemm, device):
        raise Unsupported("a CPU's register tiles are faster, having no lanes to add up")
    if rhs.is_depth_major:
        tile = Tile(min(4, _CPU_SUMS // rows), 1, lanes)
        grid = Grid(rows, tile.width, tile.run, band=1)
    else:
        # The sums of many rows live in the cache, so each visit adds as many products as registers allow.
        tile = Tile(lanes, _CPU_RUN_BYTES // device.vector_bytes, max(8, lanes) if rows == SKINNY_ROWS else 8)
        vectors, cores = -(-gemm.columns // lanes), -(-device.compute_units // gemm.batches)
        across = -(-vectors // (tile.vectors * cores)) * cores if vectors >= _CPU_MIN_VECTORS * cores else 1
        grid = Grid(gemm.rows, min(tile.vectors, -(-vectors // across)) * lanes, tile.run, band=1, varies=True)
    grid = grid.filling(gemm, 2 * device.compute_units, _CPU_MIN_SHARE)
    return launch(gemm, device, "skinny", grid, 1, tile=tile, most_rows=rows)


def _gpu_tile(gemm: Gemm, device: Abilities, rows: int) -> Tile:
    rhs, size = gemm.sides[1], gemm.accumulator.itemsize
    lanes, most_columns = GPU_ACCESS_BYTES // rhs.dtype.itemsize, max(1, device.item_registers // (rows * size))
    width = min(4 if rhs.is_depth_major else lanes, 1 << most_columns.bit_length() - 1)
    wanted, slots = _GPU_GROUP_SIZE // (1 if rows == 1 else 2), device.local_memory // (rows * width * size)
    room = min(wanted, device.max_group_size, slots - 1)
    items = 1 << room.bit_length() - 1
    if items < rows:
        raise Unsupported("a work-group has fewer work-items than there are rows")
    run = lanes if rhs.is_depth_major else 4
    deep = 32 if gemm.length >= 2 * 32 * run else 16  # a short depth would leave more to add up than to multiply
    across = min(items // rows, items // deep or 1 if rhs.is_depth_major else _LINE_BYTES // GPU_ACCESS_BYTES)
    # Narrower groups are more of them, and share the depth among more work-items.
    while across > (1 if rhs.is_depth_major else 2):
        groups = gemm.batches * -(-gemm.columns // (across * width))
        if 2 * groups >= 3 * device.compute_units or 2 * items // across * run > gemm.length:
            break
        across //= 2
    return Tile(width, 1, run, across, items // across)
