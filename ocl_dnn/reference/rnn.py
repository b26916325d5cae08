"""The twins of `rnn` and `rnn_backward`."""

from typing import Any

import numpy as np

from ..core import dtypes
from ..core.problems import rnn as problems
from ..core.recurrent.network import DATA, QUANTIZATION, Layer, Network, Settings
from ..core.recurrent.results import RNNGradients, RNNResult, Workspace, gradients, workspace_of
from ..core.recurrent.weights import TRAINED, as_stacks
from .cells import Array, Step, Undo, forward_step
from .evaluation import Evaluation, host_value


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
    stacks = as_stacks(weights)
    settings = Settings.of(stacks, direction, dtype, math)
    given = zip(DATA, (x, h0, c0, lengths, attention), strict=True)
    data = {name: None if value is None else host_value(value, name).copy() for name, value in given}
    if lengths is not None:
        data["lengths"] = problems.host_lengths(data["lengths"], getattr(data["x"], "shape", ()))
    inputs = (*data.values(), *(array for stack in stacks for array in stack.arrays))
    inputs += problems.quantization(scale, zero_point, h_scale, h_zero_point)
    numbers_from = len(inputs) - len(QUANTIZATION)
    evaluation = Evaluation(problems.rnn, (settings, bool(training)), inputs, numbers_from=numbers_from)
    network = evaluation.problem.network
    with np.errstate(all="ignore"):
        run = _Run(network, evaluation.operands)
        y, h = run.stored(run.y, network.dtype), run.stored(run.h, network.dtype)
    c = dtypes.convert(run.c, network.real) if "c" in evaluation.problem.outputs else None
    return RNNResult(y, h, c, Workspace(settings, weights is not stacks[0], inputs, ()) if training else None)


def rnn_backward(result: RNNResult, diff_y: Any, diff_h: Any = None, diff_c: Any = None) -> RNNGradients:
    """It runs the network again, so `result` may also be the device's."""
    workspace = workspace_of(result)
    inputs = (diff_y, diff_h, diff_c, *workspace.inputs)
    evaluation = Evaluation(problems.rnn_backward, (workspace.settings,), inputs)
    problem = evaluation.problem
    diffs = {name: np.zeros(desc.shape) for name, desc in problem.outputs.items()}
    with np.errstate(all="ignore"):
        _Run(problem.network, evaluation.operands, keeps_steps=True).backward(diffs)
    return gradients({name: dtypes.convert(diffs[name], d.dtype) for name, d in problem.outputs.items()}, workspace)


class _Run:
    """A forward pass on real numbers. As on a device, whatever feeds a product is first rounded like h."""

    def __init__(self, network: Network, operands: dict[str, Array], keeps_steps: bool = False) -> None:
        self._network, self._keeps_steps = network, keeps_steps
        self._given = given = {name: value.astype(dtypes.F64) for name, value in operands.items()}
        self._h_scale, self._h_zero_point = np.float32(given.get("h_scale", 1)), given.get("h_zero_point", 0)
        lengths = given.get("lengths", np.full(network.batch, network.steps))
        self._active = (np.arange(network.steps)[:, None] < lengths)[..., None]
        self._undo: dict[tuple[int, int, int], Undo] = {}
        h0 = operands.get("h0", np.zeros(network.per_layer(network.channels)))
        self.h, self.c = self._rounded(self._real(h0)), self._or_zeros("c0", network.per_layer(network.units))
        self.y = np.float32(given.get("x_scale", 1)) * (given["x"] - given.get("x_zero_point", 0))
        for layer in network.layers:
            inputs = np.split(self.y, network.directions, axis=2) if layer.place else [self.y] * network.directions
            outputs = [self._walk(layer, direction, x) for direction, x in enumerate(inputs)]
            self.y = np.concatenate(outputs, axis=2)
            if network.sums_directions(layer):
                self.y = outputs[0] + outputs[1]
                self.y = self.y if layer is network.layers[-1] else self._rounded(self.y)

    def stored(self, values: Array, dtype: np.dtype) -> Array:
        return dtypes.convert(values / self._h_scale + self._h_zero_point if dtype == dtypes.U8 else values, dtype)

    def backward(self, diffs: dict[str, Array]) -> None:
        """Fill `diffs`, which starts as zeros."""
        network = self._network
        diff_y = self._or_zeros("diff_y", self.y.shape)
        diffs["diff_h0"], diffs["diff_c0"] = (
            self._or_zeros("diff_h", self.h.shape),
            self._or_zeros("diff_c", self.c.shape),
        )
        for layer in reversed(network.layers):
            shares = [diff_y] * 2 if network.sums_directions(layer) else np.split(diff_y, network.directions, axis=2)
            parts = [self._walk_back(layer, direction, share, diffs) for direction, share in enumerate(shares)]
            diff_y = np.concatenate(parts, axis=2) if layer.place else np.sum(parts, axis=0)
        diffs["diff_x"] = diff_y

    def _walk(self, layer: Layer, direction: int, x: Array) -> Array:
        weights, state = self._weights(layer, direction), (layer.number, direction)
        attention = self._given.get("attention", np.zeros(self._active.shape))
        y = np.zeros((*x.shape[:2], self._network.channels))
        for time in self._times(direction):
            rows = self._active[time, :, 0]
            h, c = self.h[state], self.c[state]
            step = Step(x[time, rows], h[rows], c[rows], attention[time, rows])
            h[rows], c[rows], undo = forward_step(layer.cell, weights, step, self._rounded)
            y[time, rows] = h[rows]
            if self._keeps_steps:
                self._undo[*state, time] = undo
        return y

    def _walk_back(self, layer: Layer, direction: int, diff_y: Array, diffs: dict[str, Array]) -> Array:
        diff_h, diff_c = diffs["diff_h0"][layer.number, direction], diffs["diff_c0"][layer.number, direction]
        diff_x = np.zeros((*diff_y.shape[:2], self._given[f"layer{layer.stack}"].shape[2]))
        for time in reversed(self._times(direction)):
            rows = self._active[time, :, 0]
            step, terms = self._undo[layer.number, direction, time](diff_h[rows] + diff_y[time, rows], diff_c[rows])
            diff_x[time, rows], diff_h[rows], diff_c[rows] = step.x, step.h, step.c
            if "diff_attention" in diffs:
                diffs["diff_attention"][time, rows] += step.attention
            for role, term in terms.items():
                if f"diff_{role}{layer.stack}" in diffs:
                    diffs[f"diff_{role}{layer.stack}"][layer.place, direction] += term
        return diff_x

    def _weights(self, layer: Layer, direction: int) -> dict[str, Array]:
        weights = {}
        for role in TRAINED:
            if (values := self._given.get(f"{role}{layer.stack}")) is not None:
                scale = {"layer": "scale", "iter": "scale", "projection": "projection_scale"}.get(role)
                weights[role] = values[layer.place, direction] * self._given.get(f"{scale}{layer.stack}", 1)
        return weights

    def _times(self, direction: int) -> range:
        return range(self._network.steps)[:: -1 if direction or self._network.direction == "reverse" else 1]

    def _real(self, stored: Array) -> Array:
        values = stored.astype(dtypes.F64)
        return (values - self._h_zero_point) * self._h_scale if stored.dtype == dtypes.U8 else values

    def _rounded(self, values: Array) -> Array:
        return self._real(self.stored(values, self._network.state_dtype))

    def _or_zeros(self, name: str, shape: tuple[int, ...]) -> Array:
        return self._given[name] if name in self._given else np.zeros(shape)
