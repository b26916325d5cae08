"""The time loop of one layer, as every implementation sees it.

Forward or backward, a step is one or two products, each followed by a function of the cell that needs only the sums of
its own sequence and column. Those functions, in templates/rnn/forward.mako and backward.mako, also write the factor of
the next product. An implementation decides only who computes the sums, and when.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...codegen.walk import group_size
from ...core.abilities import Abilities
from ...core.desc import MAX_LANES
from ...core.plan import Loop, Plan
from ...core.recurrent.network import Layer, Network
from ..windows import Number, Window
from .builder import Builder
from .tensors import Dim, Placed, Tensors, cell_lanes, extents_of

_DEPTHS = {"state": Dim.STATE_DEPTH, "middle": Dim.MIDDLE_DEPTH}


class Row(NamedTuple):
    """The shape of one sequence's factor or sums."""

    gates: int
    along: Dim


class Product(NamedTuple):
    """sums = factor @ matrix, for each direction. The function `after_<name>` takes the sums."""

    name: str  # the factor's: "state" or "middle"
    matrix: Window  # (directions, depth, columns)
    factor: Row
    sums: Row

    @property
    def depth(self) -> Dim:
        return _DEPTHS[self.name]

    @property
    def width(self) -> int:
        """The columns of one gate."""
        return self.matrix.shape[2] // self.sums.gates

    def transposed(self) -> "Product":
        return Product(self.name, self.matrix.transposed(0, 2, 1), self.sums, self.factor)


def forward_products(network: Network, layer: Layer, operands: Mapping[str, Any], prefix: str = "") -> list[Product]:
    """With the prefix "diff_", their matrices are the gradients."""
    recurrent, gates = operands[f"{prefix}iter{layer.stack}"][layer.place], layer.cell.gates
    state, hidden = Row(1, Dim.CHANNEL), Row(1, Dim.UNIT)
    if layer.cell.family == "gru":
        return [
            Product("state", recurrent[:, :, :2].merged(2), state, Row(2, Dim.UNIT)),
            Product("middle", recurrent[:, :, 2], hidden, hidden),
        ]
    products = [Product("state", recurrent.merged(2), state, Row(gates, Dim.UNIT))]
    if network.has_projection:
        products.append(Product("middle", operands[f"{prefix}projection{layer.stack}"][layer.place], hidden, state))
    return products


def shared_tensors(layer: Layer, operands: Mapping[str, Any]) -> dict[str, Placed]:
    """The optional inputs that both passes read."""
    placed = {}
    if "lengths" in operands:
        placed["lengths"] = Placed(operands["lengths"], (Dim.SEQUENCE,))
    if "attention" in operands:
        placed["attention"] = Placed(operands["attention"][..., 0], (Dim.TIME, Dim.SEQUENCE))
    if peephole := operands.get(f"peephole{layer.stack}"):
        placed["peephole"] = Placed(peephole[layer.place], (Dim.DIRECTION, Dim.GATE, Dim.UNIT))
    return placed


@dataclass(frozen=True)
class Recurrence:
    network: Network
    layer: Layer
    device: Abilities
    side: str  # "forward" or "backward"
    products: tuple[Product, ...]
    placed: Mapping[str, Placed]
    numbers: Mapping[str, Number]

    @property
    def scope(self) -> str:
        return f"{self.side}{self.layer.number}"

    @property
    def loop(self) -> Loop:
        return Loop(self.scope, self.network.steps)

    @property
    def starts_at_end(self) -> bool:
        """Whether the first direction does; the second runs the other way."""
        return (self.network.direction == "reverse") != (self.side == "backward")

    @property
    def factor_dtype(self) -> np.dtype:
        return factor_dtype(self.network, self.device)

    def __hash__(self) -> int:
        return hash((self.network, self.layer, self.side))

    def with_factors(self, *, double: bool) -> "Recurrence":
        """Add each product's factor, by gates for the cell and as `<name>_factor` in whole rows for the product.

        A kernel that writes the next factor while others still read this one needs them `double`.
        """
        network, placed = self.network, dict(self.placed)
        for product in self.products:
            depth, (gates, along) = product.matrix.shape[1], product.factor
            # The pitch aligns the rows, and keeps them from sharing a cache set.
            shape = (1 + double, network.directions, network.batch, depth + -depth % MAX_LANES + MAX_LANES)
            rows = Window.new(f"{product.name}_factor", shape, self.factor_dtype)[..., :depth]
            rows, outer = rows if double else rows[0], (Dim.SLOT,) * double + (Dim.DIRECTION, Dim.SEQUENCE)
            placed[f"{product.name}_factor"] = Placed(rows, (*outer, product.depth))
            by_gates = rows.reshaped(*rows.shape[:-1], gates, depth // gates)
            placed[product.name] = Placed(by_gates, (*outer, Dim.GATE, along))
        return replace(self, placed=placed)

    def with_tensor(self, name: str, window: Window, *dims: Dim) -> "Recurrence":
        return replace(self, placed={**self.placed, name: Placed(window, dims)})

    def with_packed(self, builder: Builder, product: Product, dtype: np.dtype, layout: str) -> "Recurrence":
        """Add `<name>_matrix`: the product's matrix as (direction, depth, gate, column), copied to a layout."""
        matrix = product.matrix.reshaped(*product.matrix.shape[:2], product.sums.gates, product.width)
        packed = Window.new(f"{self.scope}_{product.name}_matrix", matrix.shape, dtype, layout)
        return self.with_tensor(f"{product.name}_matrix", builder.copy(matrix, packed))

    def kernel(
        self,
        template: str,
        title: str,
        items: int,
        groups: int,
        *,
        kind: type[Tensors] = Tensors,
        lanes: int = 0,
        files: Sequence[str] = (),
        **context: Any,
    ) -> Plan:
        network = self.network
        extents = extents_of(network) | {product.depth: product.matrix.shape[1] for product in self.products}
        name = f"rnn_{self.layer.cell.kind}_{self.side}_{title}"
        tensors = kind.for_kernel(name, self.device, items, self.placed, extents, network.real)
        tensors = replace(tensors, lanes=lanes or tensors.lanes)
        tensors.kernel.real = network.real, tensors.lanes
        tensors.kernel.files += ["cells.cl", *files]
        context = {"accumulator": network.accumulator} | context
        return tensors.plan(template, groups, self.numbers, recurrence=self, network=network, **context)

    def pointwise(self, after: Product | None = None) -> Plan:
        """The kernel that sets up the first step, or the one that hands a product's stored sums to the cell."""
        network, items = self.network, group_size(self.device)
        width = after.width if after else max(network.units, network.channels)
        chunks = row_chunks(self.device, width, network.real)
        title = f"after_{after.name}" if after else "start"
        groups = network.directions * network.batch * chunks
        return self.kernel("pointwise", title, items, groups, product=after, chunks=chunks, width=width)


def factor_dtype(network: Network, device: Abilities) -> np.dtype:
    """A CPU would spend more on widening 16-bit factors than it saves on loading them."""
    return network.real if device.is_cpu and not network.is_quantized else network.state_dtype


def row_chunks(device: Abilities, width: int, real: np.dtype) -> int:
    """How many work-groups share a row of a kernel that has no product."""
    return 1 if device.is_cpu else -(-width // (group_size(device) * cell_lanes(device, real)))
