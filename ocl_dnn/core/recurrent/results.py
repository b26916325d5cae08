"""What the calls return. All are tuples, so that a compiled function can return them too."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import InvalidArgument
from .network import Settings
from .weights import TRAINED


class Workspace(NamedTuple):
    """What a training call keeps for `rnn_backward`. Its contents are private."""

    settings: Settings
    is_list: bool  # whether the weights were
    inputs: tuple[Any, ...]
    saved: tuple[Any, ...]


class RNNResult(NamedTuple):
    y: Any
    h: Any
    c: Any  # None unless the cell is an LSTM
    workspace: Workspace | None


class WeightGradients(NamedTuple):
    """None where the weights have no such array."""

    layer: Any
    iter: Any
    bias: Any
    peephole: Any
    projection: Any


class RNNGradients(NamedTuple):
    x: Any
    h0: Any
    c0: Any
    attention: Any
    weights: Any  # WeightGradients, or a list of them for a list of weights


def workspace_of(result: Any) -> Workspace:
    if not isinstance(result, RNNResult):
        raise InvalidArgument(f"result is a {type(result).__name__}; it must be what rnn(..., training=True) returned")
    if not isinstance(result.workspace, Workspace):
        raise InvalidArgument("result has no workspace; call rnn with training=True")
    return result.workspace


def gradients(outputs: Mapping[str, Any], workspace: Workspace) -> RNNGradients:
    """From the outputs of a backward problem, by name."""
    stacks = [
        WeightGradients._make(outputs.get(f"diff_{role}{stack}") for role in TRAINED)
        for stack in range(len(workspace.settings.cells))
    ]
    x, h0, c0, attention = (outputs.get(f"diff_{name}") for name in ("x", "h0", "c0", "attention"))
    return RNNGradients(x, h0, c0, attention, stacks if workspace.is_list else stacks[0])
