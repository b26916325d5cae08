"""RNN, GRU and LSTM."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import ocl_dnn as dnn

from ...core import dtypes
from ..calls import Value
from ..context import Context
from .arithmetic import converted
from .registry import operator

_ACTIVATIONS = {"Tanh": "tanh", "Sigmoid": "logistic", "Relu": "relu"}
_LSTM_GATES, _PEEPHOLES = (0, 2, 3, 1), (0, 2, 1)  # ours, in ONNX's order of i, o, f, c


def _either_way(*activations: str) -> tuple[list[str], ...]:
    return list(activations), 2 * list(activations)


@operator(
    "RNN",
    only={"activations": [way for name in _ACTIVATIONS for way in _either_way(name)]},
    note="no `clip`; Tanh, Sigmoid or Relu",
)
def rnn(
    node: Context,
    x: Value,
    w: Value,
    r: Value,
    bias: Value = None,
    lengths: Value = None,
    h0: Value = None,
    *,
    activations: Sequence[str] = ("Tanh",),
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
) -> Value:
    summed = None if bias is None else _summed(bias, [0])
    weights = dnn.RNNWeights("vanilla", *_matrices(w, r, [0]), summed, activation=_ACTIVATIONS[activations[0]])
    return _run(x, weights, lengths, [h0], direction, layout)


@operator("GRU", only={"activations": _either_way("Sigmoid", "Tanh")}, note="no `clip`; the default activations")
def gru(
    node: Context,
    x: Value,
    w: Value,
    r: Value,
    bias: Value = None,
    lengths: Value = None,
    h0: Value = None,
    *,
    activations: Sequence[str] = (),
    direction: str = "forward",
    hidden_size: int = 0,
    layout: int = 0,
    linear_before_reset: int = 0,
) -> Value:
    if bias is not None and linear_before_reset:
        bias = dnn.concat([_summed(bias, range(3))[:, :, :2], _by_gate(bias, range(6))[:, :, 2::3]], 2)
    elif bias is not None:
        bias = _summed(bias, range(3))
    weights = dnn.RNNWeights("lbr_gru" if linear_before_reset else "gru", *_matrices(w, r, range(3)), bias)
    return _run(x, weights, lengths, [h0], direction, layout)


@operator(
    "LSTM",
    only={"activations": _either_way("Sigmoid", "Tanh", "Tanh"), "input_forget": (0,)},
    note="no `clip` or `input_forget`; the default activations",
)
def lstm(
    node: Context,
    x: Value,
    w: Value,
    r: Value,
    bias: Value = None,
    lengths: Value = None,
    h0: Value = None,
    c0: Value = None,
    peephole: Value = None,
    *,
    activations: Sequence[str] = (),
    direction: str = "forward",
    hidden_size: int = 0,
    input_forget: int = 0,
    layout: int = 0,
) -> Value:
    weights = dnn.RNNWeights(
        "lstm",
        *_matrices(w, r, _LSTM_GATES),
        None if bias is None else _summed(bias, _LSTM_GATES),
        peephole=None if peephole is None else _by_gate(peephole, _PEEPHOLES),
    )
    return _run(x, weights, lengths, [h0, c0], direction, layout)


def _by_gate(values: Value, gates: Sequence[int]) -> Value:
    """From (directions, gates * hidden, ...) to (1, directions, gates, hidden, ...), with the gates in this order."""
    split = dnn.asarray(values).reshape(1, values.shape[0], len(gates), -1, *values.shape[2:])
    return split if list(gates) == sorted(gates) else dnn.gather(split, np.array(gates), 2)


def _matrices(w: Value, r: Value, gates: Sequence[int]) -> tuple[Value, Value]:
    return _by_gate(w, gates).transpose(0, 1, 4, 2, 3), _by_gate(r, gates).transpose(0, 1, 4, 2, 3)


def _summed(bias: Value, gates: Sequence[int]) -> Value:
    """ONNX has one bias for the input's product and one for the state's."""
    halves = bias.reshape(bias.shape[0], 2, -1)
    return _by_gate(dnn.binary(halves[:, 0], halves[:, 1], "add", dtype=dtypes.float_for(bias.dtype)), gates)


def _run(x: Value, weights: Any, lengths: Value, states: list[Value], direction: str, layout: int) -> list[Value]:
    def swapped(value: Value) -> Value:
        return value.transpose(1, 0, 2) if layout else value

    initial = (None if state is None else swapped(state)[None] for state in states)
    result = dnn.rnn(swapped(x), weights, *initial, direction=direction, lengths=lengths)
    _, directions, batch, hidden = result.h.shape
    y = result.y.reshape(result.y.shape[0], batch, directions, hidden)
    finals = (swapped(converted(state[0], x.dtype)) for state in (result.h, result.c) if state is not None)
    return [y.transpose((1, 0, 2, 3) if layout else (0, 2, 1, 3)), *finals]
