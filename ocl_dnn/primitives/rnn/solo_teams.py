"""Teams of one work-group, for small weights: the factor travels through local memory, and nobody waits for mail."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from ...codegen.walk import WARP
from ...core import dtypes
from ..lanes import power_of_two_above
from .recurrence import Product, Recurrence
from .teams import EXACT_DEPTH, OTHER_REGISTERS, Team

_FACTOR_REGISTERS = 12  # for the factor on its way from local memory, and the sums

# The model's constants, in cycles, measured on an H100.
_TURN_CYCLES, _WEIGHT_CYCLES = 570, 1.7


@dataclass(frozen=True)
class SoloTeam(Team):
    """It takes one sequence. A work-item holds all gates of one column, over one of the `shares` of the depth."""

    template, has_mail = "solo_product", False

    @property
    def shares(self) -> int:
        return self.items // self.columns

    def exact_warps(self, product: Product) -> int:
        return self.warps

    def vectors(self, product: Product) -> int:
        """Of four factors, in a share."""
        return -(-product.matrix.shape[1] // (4 * self.shares))

    @property
    def weights(self) -> int:
        """Of a work-item."""
        return sum(4 * self.vectors(product) * product.sums.gates for product in self.recurrence.products)

    @property
    def sums(self) -> int:
        return self.items * max(product.sums.gates for product in self.recurrence.products)

    def stowage(self, product: Product | None = None) -> int:
        """The word at which a product's factor starts: after the sums and four notes."""
        before = itertools.takewhile(lambda other: other is not product, self.recurrence.products)
        return self.sums + 4 + sum(4 * self.shares * self.vectors(other) for other in before)

    def cycles(self) -> float:
        return len(self.recurrence.products) * _TURN_CYCLES + self.weights * _WEIGHT_CYCLES


def solo_teams(recurrence: Recurrence, items: int) -> Iterator[SoloTeam]:
    columns = max(power_of_two_above(max(product.width for product in recurrence.products)), WARP)
    depth = max(product.matrix.shape[1] for product in recurrence.products)
    if columns > items or (recurrence.network.is_quantized and depth > EXACT_DEPTH):
        return
    team = SoloTeam(recurrence, dtypes.F32, False, items, columns, 1)
    registers = team.weights + _FACTOR_REGISTERS + OTHER_REGISTERS
    if team.has_room and team.passes == 1 and registers <= recurrence.device.item_registers:
        yield team
