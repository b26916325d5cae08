"""How a work-group computes a tile of a product's sums: some sequences, some columns, and all gates of those."""

from typing import NamedTuple

from ...core.errors import Unsupported
from ..lanes import power_of_two_above
from .recurrence import Product, Recurrence
from .tensors import cell_lanes

_AVX512_BYTES = 64
_CPU_ROWS = 6
_CPU_MIN_SUMS = 4  # cache lines of sums in flight that hide the latency of a multiply-add
_GPU_ITEMS = 256
GPU_ROWS = 8
_GPU_RUN = 4


class CpuTile(NamedTuple):
    """One work-item. It walks panels, each one vector of one gate at every depth; `blocks` lie side by side."""

    lanes: int
    gates: int
    blocks: int
    registers: int  # in vectors
    rows: int = _CPU_ROWS

    @property
    def columns(self) -> int:
        return self.blocks * self.lanes

    @property
    def panels(self) -> int:
        return self.blocks * self.gates

    @property
    def layout(self) -> str:
        """Of the matrix as (direction, depth, gate, column)."""
        return f"aDcb{self.lanes}d"

    def panels_at_once(self, rows: int) -> int:
        """Each takes a register for every row's sums, and one for the weights if several rows share them."""
        most = (self.registers - 1) // (rows + (rows > 1))
        return max(count for count in range(1, most + 1) if self.panels % count == 0)


class GpuTile(NamedTuple):
    """A work-item takes one column of `rows` sequences, `run` of the depth at a time; `deep` of them share a column."""

    columns: int
    deep: int
    rows: int
    gates: int
    run: int = _GPU_RUN

    @property
    def layout(self) -> str:
        return f"aBcd{self.run}b"

    @property
    def pitch(self) -> int:
        """Between the partial sums of two sequences; padded against bank conflicts."""
        return self.columns * (self.deep + 1)


class Tiling(NamedTuple):
    items: int
    rows: int  # the sequences of one work-group
    tiles: dict[str, CpuTile | GpuTile]  # by the product's name
    scratch: int = 0  # sums in local memory

    def across(self, product: Product) -> int:
        return -(-product.width // self.tiles[product.name].columns)


def cpu_tiling(recurrence: Recurrence, rows: int) -> Tiling:
    device = recurrence.device
    lanes = cell_lanes(device, recurrence.network.real)
    registers = 32 if device.vector_bytes == _AVX512_BYTES else 8  # AVX2 and NEON both have 512 bytes of them
    one_panel_is_enough = rows >= _CPU_MIN_SUMS and device.vector_bytes < _AVX512_BYTES
    tiles: dict[str, CpuTile | GpuTile] = {}
    for product in recurrence.products:
        gates = product.sums.gates
        tiles[product.name] = CpuTile(lanes, gates, 1 if one_panel_is_enough else _CPU_MIN_SUMS // gates, registers)
    return Tiling(1, rows, tiles)


def gpu_tiling(recurrence: Recurrence, rows: int, most_columns: int) -> Tiling:
    device, itemsize = recurrence.device, recurrence.network.accumulator.itemsize
    items = min(_GPU_ITEMS, 1 << device.max_group_size.bit_length() - 1)
    rows = min(power_of_two_above(rows), GPU_ROWS)
    while rows:
        tiles = {}
        for product in recurrence.products:
            columns = min(items, most_columns, power_of_two_above(product.width))
            tiles[product.name] = GpuTile(columns, items // columns, rows, product.sums.gates)
        scratch = max(tile.gates * rows * tile.pitch for tile in tiles.values())
        if scratch * itemsize <= device.local_memory:
            return Tiling(items, rows, dict(tiles), scratch)
        rows //= 2
    raise Unsupported("the local memory is too small")
