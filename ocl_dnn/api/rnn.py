"""Recurrent networks."""

from typing import Any

import pyopencl.array as cla

from ..core.errors import InvalidArgument
from ..core.problems import rnn as problems
from ..core.recurrent.network import DATA, Settings, input_names
from ..core.recurrent.results import RNNGradients, RNNResult, Workspace, gradients, workspace_of
from ..core.recurrent.weights import as_stacks
from .dispatch import dispatch_named
from .intake import as_tensor, engine_of
from .tensor import Tensor


def rnn(
    x: Any,
    weights: Any,
    h0: Any = None,
    c0: Any = None,
    *,
    direction: str | None = None,
    lengths: Any = None,
    attention: Any = None,
    training: bool = False,
    scale: float | None = None,
    zero_point: int = 0,
    h_scale: float | None = None,
    h_zero_point: int | None = None,
    dtype: Any = None,
    math: str = "strict",
) -> RNNResult:
    """Run `x`, of shape (steps, batch, width), through an RNNWeights or a list of them.

    Returns y, the final h and c, and a workspace.

    States have shape (layers, directions, batch, width), and start at zero unless given. `direction` is "forward",
    "reverse", "bidirectional" or "bidirectional_sum". `lengths` ends each sequence early. A uint8 `x` needs int8
    weights and `scale`. `training=True` keeps the workspace that `rnn_backward` needs.
    """
    stacks = as_stacks(weights)
    settings = Settings.of(stacks, direction, dtype, math)
    numbers = problems.quantization(scale, zero_point, h_scale, h_zero_point)
    engine = engine_of((x, h0, c0, lengths, attention, *(stack.layer for stack in stacks)))
    data = dict(zip(DATA, (x, h0, c0, lengths, attention), strict=True))
    for name, value in data.items():
        if value is not None:
            if name == "lengths" and not isinstance(value, Tensor | cla.Array):
                value = problems.host_lengths(value, getattr(data["x"], "shape", ()))
            data[name] = as_tensor(value, engine, name)
    inputs = (*data.values(), *(tensor for stack in stacks for tensor in stack.tensors_on(engine)), *numbers)
    outputs = dispatch_named(problems.rnn, (settings, bool(training)), inputs, engine)
    y, h, c = outputs.pop("y"), outputs.pop("h"), outputs.pop("c", None)
    if not training:
        return RNNResult(y, h, c, None)
    named = zip(input_names(len(stacks)), inputs, strict=True)
    kept = tuple(outputs.pop(f"copied_{name}", value) for name, value in named)
    return RNNResult(y, h, c, Workspace(settings, weights is not stacks[0], kept, tuple(outputs.values())))


def rnn_backward(result: RNNResult, diff_y: Any, diff_h: Any = None, diff_c: Any = None) -> RNNGradients:
    """The gradients of x, h0, c0, attention and the weights, from those of a training call's y, h and c.

    A gradient that is None counts as zero. `result` is only read, so it can serve again.
    """
    workspace = workspace_of(result)
    if not workspace.saved:
        raise InvalidArgument("result comes from reference.rnn, whose workspace serves only reference.rnn_backward")
    engine = engine_of(workspace.saved)
    diffs = zip(problems.DIFFS, (diff_y, diff_h, diff_c), strict=True)
    given = (None if value is None else as_tensor(value, engine, name) for name, value in diffs)
    inputs = (*given, *workspace.inputs, *workspace.saved)
    return gradients(dispatch_named(problems.rnn_backward, (workspace.settings,), inputs, engine), workspace)
