"""The kinds of cell."""

from typing import Any, NamedTuple

from .. import checks
from ..errors import InvalidArgument

GATES = {"vanilla": 1, "lstm": 4, "gru": 3, "lbr_gru": 3, "augru": 3, "lbr_augru": 3}
ACTIVATIONS = ("tanh", "relu", "logistic")


class Cell(NamedTuple):
    kind: str
    activation: str
    alpha: float

    @property
    def gates(self) -> int:
        return GATES[self.kind]

    @property
    def family(self) -> str:
        """The kind without its attention: vanilla, lstm, gru or lbr_gru."""
        return self.kind.replace("augru", "gru")

    @property
    def has_attention(self) -> bool:
        return self.kind != self.family

    @property
    def bias_rows(self) -> int:
        return self.gates + (self.family == "lbr_gru")


def as_cell(kind: Any, activation: Any, alpha: Any) -> Cell:
    cell = Cell(
        checks.choice("cell", kind, GATES),
        checks.choice("activation", activation, ACTIVATIONS),
        checks.finite("alpha", alpha),
    )
    if cell.kind != "vanilla" and cell.activation != "tanh":
        raise InvalidArgument(f"activation is {activation!r}, but only a vanilla cell has a choice; this is {kind}")
    if cell.alpha and cell.activation != "relu":
        raise InvalidArgument(f"alpha is {alpha!r}, but only relu takes an alpha; activation is {activation!r}")
    return cell
