"""NVIDIA's tensor cores through `mma.sync`, within OpenCL's 48 KiB of local memory."""

from typing import NamedTuple

from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from . import tensor_cores
from .gemm import Gemm
from .grid import Grid, launch

_DEPTH_BYTES = 64
_MIN_STEPS, _MIN_UNALIGNED_STEPS = 24, 4  # of a split; without asynchronous copies, each step waits for memory
_MIN_ROWS = 3


class Tile(NamedTuple):
    rows: int
    columns: int
    warp_rows: int
    stages: int

    @property
    def items(self) -> int:
        return 32 * (self.rows // self.warp_rows) * (self.columns // 64)

    @property
    def stage_bytes(self) -> int:
        return (self.rows + self.columns) * _DEPTH_BYTES

    def local_bytes(self, device: Abilities) -> int:
        return self.stages * self.stage_bytes + device.emulate_ptx * self.items * 4 * tensor_cores.EXCHANGE_WORDS


TILES = (Tile(128, 128, 64, 3), Tile(64, 64, 16, 4), Tile(32, 64, 16, 4))


def plan(gemm: Gemm, device: Abilities) -> Plan:
    if not device.nvidia_sm:
        raise Unsupported("it needs an NVIDIA GPU from sm_80 on, and portable=False")
    if gemm.rows < _MIN_ROWS:
        raise Unsupported(f"with fewer than {_MIN_ROWS} rows, plain multiplications keep up with the memory")
    tensor_cores.require_worthwhile(gemm)
    fitting = [t for t in TILES if t.items <= device.max_group_size and t.local_bytes(device) <= device.local_memory]
    if not fitting:
        raise Unsupported("the work-groups or the local memory are too small")
    preparation, gemm = tensor_cores.prepared(gemm, device, align=tensor_cores.pays_to_align(gemm))
    depth = _DEPTH_BYTES // gemm.sides[0].dtype.itemsize
    grids = {tile: Grid(tile.rows, tile.columns, depth) for tile in fitting}
    # A tile with fewer work-items only makes each of them load more.
    worthwhile = (
        tile
        for tile, grid in grids.items()
        if 2 * gemm.rows > tile.rows
        and (tile.rows <= 64 or (grid.tiles(gemm) >= device.compute_units and 2 * gemm.columns > tile.columns))
    )
    tile = device.pick(dict.fromkeys([next(worthwhile, fitting[-1]), *fitting]))
    steps = _MIN_STEPS if all(side.is_aligned for side in gemm.sides) else _MIN_UNALIGNED_STEPS
    grid = grids[tile].filling(gemm, 2 * device.compute_units, steps * depth)
    device = device.holding(2 * tile.warp_rows)
    scratch = "uchar", tile.local_bytes(device)
    return preparation + launch(
        gemm, device, "mma", grid, tile.items, files=["tensor_cores.cl"], scratch=scratch, tile=tile
    )
