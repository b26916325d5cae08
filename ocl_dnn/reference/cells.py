"""One step of each recurrent cell in float64, with the function that takes gradients back through it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..core.recurrent.cells import Cell
from .functions import FORWARD, SLOPE

Array = np.ndarray
Rounding = Callable[[Array], Array]
_logistic = FORWARD["logistic"]


class Step(NamedTuple):
    """What a step reads, a row for each sequence; or the gradients of that."""

    x: Array
    h: Array
    c: Array
    attention: Array


# From the gradients of the new h and c to those of the step's inputs and of the weights.
Undo = Callable[[Array, Array], tuple[Step, dict[str, Array]]]
# The same within a cell. In place of x's gradient it gives the gates' deltas, (gates, batch, hidden).
_Outcome = tuple[Array, Array, Undo]


def forward_step(cell: Cell, weights: Mapping[str, Array], step: Step, rounded: Rounding) -> _Outcome:
    """The new h and c. The weights are those of one layer and direction."""
    bias = weights.get("bias", np.zeros((cell.bias_rows, step.c.shape[1])))
    gates = _spread(step.x, weights["layer"]) + bias[: cell.gates, None]
    function = {"vanilla": _vanilla, "lstm": _lstm}.get(cell.family, _gru)
    h, c, undo_cell = function(cell, {**weights, "bias": bias}, step._replace(x=gates), rounded)

    def undo(diff_h: Array, diff_c: Array) -> tuple[Step, dict[str, Array]]:
        diffs, terms = undo_cell(diff_h, diff_c)
        deltas = diffs.x
        terms["layer"] = _outer(step.x, deltas[: cell.gates])
        terms["bias"] = deltas.sum(axis=1)
        return diffs._replace(x=_gathered(deltas[: cell.gates], weights["layer"])), terms

    return rounded(h), c, undo


def _vanilla(cell: Cell, weights: Mapping[str, Array], step: Step, rounded: Rounding) -> _Outcome:
    total = step.x + _spread(step.h, weights["iter"])
    parameters = (cell.alpha,) if cell.activation == "relu" else ()

    def undo(diff_h: Array, diff_c: Array) -> tuple[Step, dict[str, Array]]:
        deltas = diff_h * np.where(np.isnan(total), total, SLOPE[cell.activation](total, *parameters))
        diffs = step._replace(x=deltas, h=_gathered(deltas, weights["iter"]), c=diff_c)
        return diffs, {"iter": _outer(step.h, deltas)}

    return FORWARD[cell.activation](total[0], *parameters), step.c, undo


def _lstm(cell: Cell, weights: Mapping[str, Array], step: Step, rounded: Rounding) -> _Outcome:
    def peep(gate: int, value: Array) -> Array | int:
        return weights["peephole"][gate] * value if "peephole" in weights else 0

    total, projection = step.x + _spread(step.h, weights["iter"]), weights.get("projection")
    i, f, g = _logistic(total[0] + peep(0, step.c)), _logistic(total[1] + peep(1, step.c)), np.tanh(total[2])
    c = f * step.c + i * g
    o = _logistic(total[3] + peep(2, c))
    m = rounded(o * np.tanh(c))

    def undo(diff_h: Array, diff_c: Array) -> tuple[Step, dict[str, Array]]:
        diff_m = diff_h if projection is None else diff_h @ projection.T
        delta_o = diff_m * np.tanh(c) * o * (1 - o)
        diff_c = diff_c + diff_m * o * (1 - np.tanh(c) ** 2) + peep(2, delta_o)
        deltas = np.stack([diff_c * g * i * (1 - i), diff_c * step.c * f * (1 - f), diff_c * i * (1 - g * g), delta_o])
        diff_c = diff_c * f + peep(0, deltas[0]) + peep(1, deltas[1])
        terms = {
            "iter": _outer(step.h, deltas),
            "peephole": (deltas[[0, 1, 3]] * [step.c, step.c, c]).sum(axis=1),
            "projection": m.T @ diff_h,
        }
        return step._replace(x=deltas, h=_gathered(deltas, weights["iter"]), c=diff_c), terms

    return m if projection is None else m @ projection, c, undo


def _gru(cell: Cell, weights: Mapping[str, Array], step: Step, rounded: Rounding) -> _Outcome:
    h, first, last = step.h, weights["iter"][:, :2], weights["iter"][:, 2]
    is_linear = cell.family == "lbr_gru"
    u, r = _logistic(step.x[:2] + _spread(h, first))
    factor = h if is_linear else rounded(r * h)
    linear = factor @ last + (weights["bias"][3] if is_linear else 0)
    o = np.tanh(step.x[2] + (r * linear if is_linear else linear))
    kept = (1 - step.attention) * u

    def undo(diff_h: Array, diff_c: Array) -> tuple[Step, dict[str, Array]]:
        delta_u, delta_o = diff_h * (h - o) * kept * (1 - u), diff_h * (1 - kept) * (1 - o * o)
        diff_linear = delta_o * r if is_linear else delta_o
        diff_factor = diff_linear @ last.T
        delta_r = (delta_o * linear if is_linear else diff_factor * h) * r * (1 - r)
        deltas = np.stack([delta_u, delta_r, delta_o, diff_linear][: cell.bias_rows])
        previous = diff_h * kept + _gathered(deltas[:2], first) + (diff_factor if is_linear else diff_factor * r)
        diff_attention = -(diff_h * (h - o) * u).sum(axis=1, keepdims=True)
        diff_iter = np.concatenate([_outer(h, deltas[:2]), _outer(factor, diff_linear[None])], axis=1)
        return Step(deltas, previous, diff_c, diff_attention), {"iter": diff_iter}

    return kept * h + (1 - kept) * o, step.c, undo


def _spread(rows: Array, matrix: Array) -> Array:
    """(batch, input) times (input, gates, hidden), as (gates, batch, hidden)."""
    return rows @ matrix.swapaxes(0, 1)


def _gathered(deltas: Array, matrix: Array) -> Array:
    """The gradient of the rows of `_spread`."""
    return (deltas @ matrix.transpose(1, 2, 0)).sum(axis=0)


def _outer(rows: Array, deltas: Array) -> Array:
    """The gradient of the matrix of `_spread`."""
    return (rows.T @ deltas).swapaxes(0, 1)
