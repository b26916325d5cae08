"""Control flow. A branch is chosen, and a loop unrolled, while the graph is recorded."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...core import checks, dtypes
from ...core.errors import Unsupported
from .. import calls
from ..calls import Value
from ..context import Context
from ..graph import Graph
from .registry import operator

MAX_TURNS = 1024
_UNROLLED = f"unrolled, for up to {MAX_TURNS} turns"


@operator("If")
def branch(node: Context, condition: Value, *, then_branch: Graph, else_branch: Graph) -> list[Value]:
    return node.run(then_branch if node.number(condition) else else_branch, [])


@operator("Loop", note=_UNROLLED)
def loop(node: Context, count: Value = None, condition: Value = None, *initial: Value, body: Graph) -> list[Value]:
    turns = None if count is None else node.number(count)
    goes_on, state, history = np.array(True) if condition is None else condition, list(initial), []
    if condition is None and turns is not None:
        _check_turns(turns)
    for turn in itertools.count() if turns is None else range(turns):
        if condition is not None and not node.number(goes_on):
            break
        _check_turns(turn + 1)
        goes_on, *results = node.run(body, [np.array(turn, dtypes.S64), np.array(True), *state])
        state = results[: len(state)]
        history.append(results[len(state) :])
    return state + [_stacked(values, 0) for values in _by_output(history, node.outputs - len(state))]


@operator("Scan", note=_UNROLLED)
def scan(
    node: Context,
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Value]:
    state, history = list(inputs[:-num_scan_inputs]), []
    ways: Any = itertools.zip_longest(inputs[-num_scan_inputs:], scan_input_axes, scan_input_directions, fillvalue=0)
    for items in zip(*itertools.starmap(_unstacked, ways), strict=True):
        results = node.run(body, [*state, *items])
        state = results[: len(state)]
        history.append(results[len(state) :])
    outputs = _by_output(history, len(body.outputs) - len(state))
    ways = itertools.zip_longest(outputs, scan_output_axes, scan_output_directions, fillvalue=0)
    return state + [_stacked(values[::-1] if is_reversed else values, axis) for values, axis, is_reversed in ways]


def _check_turns(turns: int) -> None:
    if turns > MAX_TURNS:
        raise Unsupported(f"it takes {turns} turns or more, and the limit is {MAX_TURNS}")


def _by_output(history: Sequence[Sequence[Value]], outputs: int) -> list[Value]:
    if outputs > 0 and not history:
        raise Unsupported("it takes no turn, so what it would stack has no known shape")
    return list(zip(*history, strict=True))


def _unstacked(x: Value, axis: int, is_reversed: int) -> list[Value]:
    axis = checks.axis("an axis", axis, x.ndim)
    _check_turns(x.shape[axis])
    return [x[(*[slice(None)] * axis, turn, ...)] for turn in range(x.shape[axis])][:: -1 if is_reversed else 1]


def _stacked(values: Sequence[Value], axis: int) -> Value:
    axis = checks.axis("an axis", axis, values[0].ndim + 1)
    return calls.concat([x[(*[slice(None)] * axis, None)] for x in values], axis)
