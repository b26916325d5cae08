"""Teams for large batches: the weights lie in local memory, and warps share out the sequences rather than the depth."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...codegen.walk import WARP
from ..matmul.tensor_cores import EXCHANGE_WORDS
from .recurrence import Product, Recurrence
from .teams import CHUNK_BYTES, Team

_COLUMNS, _WARP_ROWS = 16, 16
PIECE, AHEAD = 8, 2  # fragments of half a chunk that are multiplied together, and such pieces in flight
_NOTE_WORDS = 32  # a line, so that the weights start on one

# By the work-items, which are whole warpgroups: the cycles of a turn, and its bytes of mail per cycle, on an H100.
_COSTS = {128: (3200, 21), 256: (5000, 31)}


@dataclass(frozen=True)
class TallTeam(Team):
    """A warp multiplies sixteen sequences over the whole depth, so its sums go from the tensor cores to the cell."""

    template, places, lanes, block = "tall_product", 2, 4, _WARP_ROWS

    def chunks(self, product: Product) -> int:
        chunks = -(-product.matrix.shape[1] // self.chunk)
        return chunks + -chunks % (AHEAD * PIECE // 2)

    def mail_chunks(self, product: Product) -> int:
        return self.chunks(product)

    @property
    def sums(self) -> int:
        return 0

    def stowage(self, product: Product | None = None) -> int:
        before = itertools.takewhile(lambda other: other is not product, self.recurrence.products)
        lines = sum(self.columns * other.sums.gates * self.chunks(other) for other in before)
        words = lines * self.chunk * self.weights_dtype.itemsize // 4
        return _NOTE_WORDS + self.items * self.recurrence.device.emulate_ptx * EXCHANGE_WORDS + words

    @property
    def factor_dtypes(self) -> tuple[np.dtype, np.dtype]:
        return super().factor_dtypes[::-1]

    def cycles(self) -> float:
        turn, rate = _COSTS[self.items]
        mail = (self.rows * self.chunks(product) * CHUNK_BYTES for product in self.recurrence.products)
        return self.passes * sum(turn + nbytes / rate for nbytes in mail)


def tall_teams(recurrence: Recurrence, dtype: np.dtype) -> Iterator[TallTeam]:
    """A backward pass has too much mail for its sums."""
    network, device = recurrence.network, recurrence.device
    if recurrence.side != "forward":
        return
    if network.units % TallTeam.lanes or network.channels % TallTeam.lanes:
        return
    for items in _COSTS:
        team = TallTeam(recurrence, dtype, True, items, _COLUMNS, items // WARP * _WARP_ROWS)
        if items <= device.max_group_size and team.has_room:
            yield team
