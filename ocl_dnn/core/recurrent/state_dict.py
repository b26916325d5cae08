"""The parameters of PyTorch's nn.RNN, nn.LSTM and nn.GRU, in our shapes and gate order."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import dtypes
from ..errors import InvalidArgument

_KEY = re.compile(r"(weight_ih|weight_hh|weight_hr|bias_ih|bias_hh)_l(0|[1-9][0-9]{0,5})(_reverse)?")
# By the number of gates: the cell, and PyTorch's place for each of our gates.
_CELLS = {1: ("vanilla", [0]), 3: ("lbr_gru", [1, 0, 2]), 4: ("lstm", [0, 1, 2, 3])}


def read_layers(state_dict: Any, prefix: Any) -> list[dict[str, Any]]:
    """For each layer, the arguments of its RNNWeights."""
    if not isinstance(state_dict, Mapping):
        raise InvalidArgument(f"state_dict is a {type(state_dict).__name__}; pass module.state_dict()")
    if not isinstance(prefix, str):
        raise InvalidArgument(f"prefix is {prefix!r}; it must be a string such as 'encoder.lstm.'")
    matches = []
    for key in state_dict:
        if isinstance(key, str) and key.startswith(prefix):
            if not (match := _KEY.fullmatch(key, len(prefix))):
                raise InvalidArgument(
                    f"{key!r} is no parameter of nn.RNN, nn.LSTM or nn.GRU under the prefix {prefix!r}, "
                    f"as {prefix + 'weight_ih_l0'!r} would be"
                )
            matches.append(match)
    if not matches:
        raise InvalidArgument(f"no key of state_dict starts with the prefix {prefix!r}")
    names = {"weight_ih", "weight_hh", *(match[1] for match in matches)}
    if names & {"bias_ih", "bias_hh"}:
        names |= {"bias_ih", "bias_hh"}
    suffixes = ["", "_reverse"] if any(match[3] for match in matches) else [""]
    layers = []
    for layer in range(1 + max(int(match[2]) for match in matches)):
        keys = {name: [f"{prefix}{name}_l{layer}{suffix}" for suffix in suffixes] for name in sorted(names)}
        layers.append(_converted({name: _stacked(state_dict, keys[name]) for name in keys}, layer))
    return layers


def _stacked(state_dict: Mapping[str, Any], keys: list[str]) -> np.ndarray:
    """One parameter of every direction."""
    for key in keys:
        if key not in state_dict:
            raise InvalidArgument(f"state_dict lacks {key!r}")
    arrays = [_array(state_dict[key], key) for key in keys]
    if arrays[0].shape != arrays[-1].shape:
        raise InvalidArgument(f"{keys[0]!r} has shape {arrays[0].shape}, but {keys[-1]!r} has {arrays[-1].shape}")
    return np.stack(arrays)


def _array(value: Any, key: str) -> np.ndarray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if str(value.dtype) == "torch.bfloat16":  # which NumPy cannot read directly
            value = value.float().numpy().astype(dtypes.BF16)
    return dtypes.host_array(value, repr(key))


def _converted(parameters: Mapping[str, np.ndarray], layer: int) -> dict[str, Any]:
    shapes = {name: array.shape[1:] for name, array in parameters.items()}
    gates = hidden = 0
    if all(len(shape) == (1 if "bias" in name else 2) and all(shape) for name, shape in shapes.items()):
        hidden = shapes.get("weight_hr", shapes["weight_hh"])[1]
        gates = shapes["weight_hh"][0] // hidden
    if gates not in _CELLS or any(shape[0] != gates * hidden for name, shape in shapes.items() if name != "weight_hr"):
        raise InvalidArgument(f"the shapes of layer {layer} fit none of nn.RNN, nn.LSTM and nn.GRU: {shapes}")
    cell, order = _CELLS[gates]

    def by_gate(name: str) -> np.ndarray:
        array = np.moveaxis(parameters[name], 1, -1)
        return array.reshape(1, *array.shape[:-1], gates, hidden)[..., order, :]

    arguments = {"cell": cell, "layer": by_gate("weight_ih"), "iter": by_gate("weight_hh")}
    if "weight_hr" in parameters:
        arguments["projection"] = parameters["weight_hr"].swapaxes(1, 2)[None]
    if "bias_ih" in parameters:
        wide = dtypes.float_for(parameters["bias_ih"].dtype)  # so that the sum is not rounded to 16 bits
        first, second = by_gate("bias_ih").astype(wide), by_gate("bias_hh").astype(wide)
        arguments["bias"] = first + second
        if cell == "lbr_gru":
            arguments["bias"] = np.concatenate([(first + second)[:, :, :2], first[:, :, 2:], second[:, :, 2:]], axis=2)
    return arguments
