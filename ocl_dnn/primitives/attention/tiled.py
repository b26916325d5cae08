"""Both products as register tiles over local memory, in standard OpenCL C. It takes any problem."""

from collections.abc import Iterator
from typing import NamedTuple

from ...core.abilities import Abilities
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ..lanes import power_of_two_above
from .grid import Grid, launch, shared_rows

LANES = 4
_CHUNK_VECTORS = 4
_MAX_VECTORS = 4
_FEW_ROWS = 8
_ITEMS_PER_UNIT = 512
_MIN_SHARE = 128


class Tile(NamedTuple):
    """Work-items are `down` by `across`. Each has `item_rows` rows of one vector of keys and `vectors` of columns."""

    down: int
    across: int
    item_rows: int
    vectors: int

    @property
    def items(self) -> int:
        return self.down * self.across

    @property
    def rows(self) -> int:
        return self.down * self.item_rows

    @property
    def keys(self) -> int:
        return LANES * self.across

    @property
    def chunk(self) -> int:
        """How much of a product's depth local memory holds at a time."""
        return LANES * min(_CHUNK_VECTORS, self.across)

    @property
    def operand_vectors(self) -> int:
        """Chunks of q and k, each line with a spare vector against bank conflicts. Those of v take their place."""
        return max((self.rows + self.keys) * (self.chunk // LANES + 1), self.chunk * self.across * self.vectors)

    @property
    def local_vectors(self) -> int:
        """The operands, the weights, and one number per row from each work-item."""
        return self.operand_vectors + self.rows * self.across + -(-self.rows * self.across // LANES)


def plan(problem: Attention, device: Abilities) -> Plan:
    real = problem.chain.real
    for tile in _tiles(problem, device):
        if tile.items <= device.max_group_size and tile.local_vectors * LANES * real.itemsize <= device.local_memory:
            grid = Grid(problem, tile.rows, tile.keys, tile.keys * tile.vectors)
            grid = grid.filling(device.compute_units * _ITEMS_PER_UNIT // max(tile.items, 32), _MIN_SHARE)
            scratch = "double" if real.itemsize == 8 else "float", tile.local_vectors * LANES
            device = device.holding(2 * tile.item_rows * LANES * (1 + tile.vectors))
            return launch(grid, device, "tiled", tile.items, scratch=scratch, tile=tile)
    raise Unsupported("the local memory is too small")


def _tiles(problem: Attention, device: Abilities) -> Iterator[Tile]:
    """The best one, then ever smaller ones."""
    rows, columns = power_of_two_above(shared_rows(problem)), problem.v.shape[3]
    down, across = (1, 32) if rows <= _FEW_ROWS else (8, 16)
    room = max(device.item_registers // (4 * problem.chain.real.itemsize), 1)  # for vectors of sums
    while across:
        vectors = min(-(-columns // (LANES * across)), _MAX_VECTORS, room)
        item_rows = min(8, max(rows // down, 1), 1 << (room // vectors).bit_length() - 1)
        yield Tile(down, across, item_rows, vectors)
        down, across = (down // 2, across) if down > 1 else (down, across // 2)
