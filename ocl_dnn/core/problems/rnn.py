"""Recurrent networks, forward and backward. One problem is all layers and directions; it has no post-ops."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..chain import Chain, Value
from ..desc import OperandDesc, TensorDesc, dense_desc
from ..errors import InvalidArgument
from ..recurrent.network import DATA, Network, Settings, checked_network, input_names
from ..recurrent.weights import TRAINED
from .base import Call, Problem, takes

# Training copies these into its workspace, so that the caller may reuse their memory before the backward call.
COPIED = ("x", "lengths", "attention")
DIFFS = ("diff_y", "diff_h", "diff_c")


@dataclass(frozen=True)
class Rnn(Problem):
    network: Network
    training: bool

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return self.network.inputs

    @cached_property
    def outputs(self) -> dict[str, TensorDesc]:
        network = self.network
        outputs = {"y": self.dst, "h": dense_desc(network.per_layer(network.channels), network.dtype)}
        if network.cells[0].kind == "lstm":
            outputs["c"] = dense_desc(network.per_layer(network.units), network.real)
        if self.training:
            outputs |= _dense_like(network, {f"copied_{name}": name for name in COPIED}) | saved(network)
        return outputs

    @property
    def title(self) -> str:
        return f"rnn {self.network.cells[0].kind} {self.network.direction}"


@dataclass(frozen=True)
class RnnBackward(Problem):
    network: Network
    diffs: tuple[TensorDesc | None, ...]
    workspace: tuple[TensorDesc, ...]

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        diffs = {name: desc for name, desc in zip(DIFFS, self.diffs, strict=True) if desc}
        return {**diffs, **self.network.inputs, **dict(zip(saved(self.network), self.workspace, strict=False))}

    @cached_property
    def outputs(self) -> dict[str, TensorDesc]:
        network = self.network
        h0_dtype = network.inputs["h0"].dtype if "h0" in network.inputs else network.dtype
        outputs = {"diff_x": self.dst, "diff_h0": dense_desc(network.per_layer(network.channels), h0_dtype)}
        if network.cells[0].kind == "lstm":
            outputs["diff_c0"] = dense_desc(network.per_layer(network.units), network.real)
        names = ["attention", *(f"{role}{stack}" for stack in range(len(network.cells)) for role in TRAINED)]
        return outputs | _dense_like(network, {f"diff_{name}": name for name in names})

    @property
    def title(self) -> str:
        return f"rnn_backward {self.network.cells[0].kind} {self.network.direction}"


def saved(network: Network) -> dict[str, TensorDesc]:
    """What training keeps of each layer. Past a sequence's end, all but the gates is zero."""
    cell, tensors = network.cells[0], {}
    # After the gates comes an LSTM's previous c, or the part of a linear-before-reset GRU that the reset multiplies.
    rows = cell.gates + (cell.family in ("lstm", "lbr_gru"))
    for layer in network.layers:
        tensors[f"gates{layer.number}"] = dense_desc(network.per_step(rows, network.units), network.real)
        tensors[f"states{layer.number}"] = dense_desc(network.per_step(network.channels), network.dtype)
        if network.has_middle:
            tensors[f"middles{layer.number}"] = dense_desc(network.per_step(network.units), network.dtype)
        if layer is not network.layers[-1]:
            tensors[f"outputs{layer.number}"] = dense_desc(network.output_shape(layer), network.dtype)
    return tensors


@takes(*DATA)
def rnn(call: Call, settings: Settings, training: bool) -> Rnn:
    network = checked_network(call.inputs, settings)
    if training and any(f"scale{stack}" in network.inputs for stack in range(len(network.cells))):
        raise InvalidArgument("training=True needs float weights; int8 weights serve inference only")
    y = dense_desc(network.output_shape(network.layers[-1]), network.dtype)
    return Rnn(_no_chain(network), y, network, training)


@takes(*DIFFS)
def rnn_backward(call: Call, settings: Settings) -> RnnBackward:
    """The inputs are the three gradients, those of the forward call, and what it `saved`, which the twin lacks."""
    end = len(DIFFS) + len(list(input_names(len(settings.cells))))
    diffs, workspace = call.inputs[: len(DIFFS)], call.inputs[end:]
    network = checked_network(call.inputs[len(DIFFS) : end], settings)
    network.check_like("diff_y", diffs[0], network.output_shape(network.layers[-1]), "like y")
    network.check_states("diff_h", diffs[1], "diff_c", diffs[2])
    if workspace and workspace != tuple(saved(network).values()):
        raise InvalidArgument("result's workspace does not fit its own inputs; pass it as rnn returned it")
    x = network.inputs["x"]
    return RnnBackward(_no_chain(network), dense_desc(x.shape, x.dtype), network, diffs, workspace)


def quantization(scale: Any, zero_point: Any, h_scale: Any, h_zero_point: Any) -> tuple[Any, ...]:
    """A call's last four inputs. They are arguments of the kernels, so their values are checked here."""
    zero_point = checks.integer("zero_point", zero_point, 0, 255)
    if scale is None:
        if zero_point or h_scale is not None or h_zero_point is not None:
            raise InvalidArgument("zero_point, h_scale and h_zero_point belong to a uint8 x, and need scale= too")
        return None, None, None, None
    scale = _step_size("scale", scale)
    return (
        scale,
        zero_point,
        scale if h_scale is None else _step_size("h_scale", h_scale),
        zero_point if h_zero_point is None else checks.integer("h_zero_point", h_zero_point, 0, 255),
    )


def host_lengths(lengths: Any, x_shape: tuple[int, ...]) -> np.ndarray:
    """As int32, once their values are checked. Their shape is the problem's to check."""
    array = dtypes.host_array(lengths, "lengths")
    if array.size and array.dtype.kind not in "iu":
        raise InvalidArgument(f"lengths holds {array.dtype}; it must hold integers")
    if len(x_shape) == 3 and (outside := array[(array < 0) | (array > x_shape[0])]).size:
        raise InvalidArgument(f"lengths holds {outside[0]}; each must be from 0 to the {x_shape[0]} steps of x")
    return array.astype(dtypes.S32)


def _step_size(name: str, value: Any) -> float:
    limits = np.finfo(np.float32)
    if not float(limits.tiny) <= (size := checks.real(name, value)) <= float(limits.max):
        raise InvalidArgument(f"{name} is {value!r}; it must be a positive number that float32 holds")
    return size


def _no_chain(network: Network) -> Chain:
    return Chain(Value(network.real), network.real)


def _dense_like(network: Network, sources: Mapping[str, str]) -> dict[str, TensorDesc]:
    """Under each new name, a tensor like the input named, if the network has that."""
    inputs = network.inputs
    return {new: dense_desc(inputs[old].shape, inputs[old].dtype) for new, old in sources.items() if old in inputs}
