"""The weights of a stack of layers: their shapes, their dtypes, and their quantisation."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import dtypes
from ..errors import InvalidArgument
from .cells import Cell, as_cell
from .state_dict import read_layers

MATRICES = ("layer", "iter", "projection")
TRAINED = ("layer", "iter", "bias", "peephole", "projection")
ROLES = (*TRAINED, "scale", "projection_scale")


@dataclass(frozen=True, eq=False, repr=False)
class Weights:
    cell: str
    layer: Any
    iter: Any
    bias: Any = None
    _: KW_ONLY
    peephole: Any = None
    projection: Any = None
    activation: str = "tanh"
    alpha: float = 0.0
    scale: Any = None
    projection_scale: Any = None

    def __post_init__(self) -> None:
        cell = self.structure
        given = [role for role in TRAINED if role in ("layer", "iter") or getattr(self, role) is not None]
        arrays = {role: self._snapshot(getattr(self, role), role) for role in given}
        _check_shapes(cell, {role: array.shape for role, array in arrays.items()})
        _check_dtypes({role: array.dtype for role, array in arrays.items()})
        arrays["scale"] = _scales("scale", self.scale, arrays["iter"], dims=2)
        arrays["projection_scale"] = _scales(
            "projection_scale", self.projection_scale, arrays.get("projection"), dims=1
        )
        for role, array in arrays.items():
            object.__setattr__(self, role, array)

    @classmethod
    def from_torch(cls, state_dict: Mapping[str, Any], prefix: str = "", activation: str = "tanh") -> list[Self]:
        """One per layer of the nn.RNN, nn.LSTM or nn.GRU whose keys start with `prefix`."""
        return [cls(**layer, activation=activation) for layer in read_layers(state_dict, prefix)]

    def quantize(self) -> Self:
        """The same network with int8 matrices: symmetric, with one scale per gate and channel."""
        if self.scale is not None:
            return self
        (layer, recurrent), scale = _quantized([self.layer, self.iter])
        changes = {"layer": layer, "iter": recurrent, "scale": scale}
        if self.projection is not None:
            (changes["projection"],), changes["projection_scale"] = _quantized([self.projection])
        return replace(self, **changes)  # type: ignore[arg-type]

    @cached_property
    def structure(self) -> Cell:
        return as_cell(self.cell, self.activation, self.alpha)

    @property
    def arrays(self) -> tuple[Any, ...]:
        """In the order of ROLES, with None for what is absent."""
        return tuple(getattr(self, role) for role in ROLES)

    def _snapshot(self, value: Any, name: str) -> Any:
        array = dtypes.host_array(value, name)
        return _read_only(array, dtypes.as_dtype(array.dtype, f"the dtype of {name}"))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.cell!r}, layer={self.layer.dtype}{list(self.layer.shape)})"


def as_stacks(weights: Any) -> list[Any]:
    stacks = list(weights) if isinstance(weights, list | tuple) else [weights]
    if not stacks or not all(isinstance(stack, Weights) for stack in stacks):
        found = ", ".join(type(stack).__name__ for stack in stacks[:4]) or "nothing"
        raise InvalidArgument(f"weights holds {found}; it must be an RNNWeights, or a list of them")
    return stacks


def _read_only(array: np.ndarray, dtype: np.dtype) -> np.ndarray:
    copy = np.array(array, dtype, order="C")
    copy.flags.writeable = False
    return copy


def _check_shapes(cell: Cell, shapes: Mapping[str, tuple[int, ...]]) -> None:
    for role in ("peephole", "projection"):
        if role in shapes and cell.kind != "lstm":
            raise InvalidArgument(f"only an lstm has a {role}; cell is {cell.kind!r}")
    shape = shapes["layer"]
    if len(shape) != 5 or not shape[0] or shape[1] not in (1, 2) or shape[3] != cell.gates or not shape[4]:
        raise InvalidArgument(
            f"layer has shape {shape}; {cell.kind} needs (layers, 1 or 2 directions, input, {cell.gates}, hidden), "
            "with at least one layer and one hidden unit"
        )
    layers, directions, inputs, gates, hidden = shape
    outputs = max((1, *shapes.get("projection", (hidden,)))[-1], 1)
    wanted = {
        "projection": (hidden, outputs),
        "iter": (outputs, gates, hidden),
        "bias": (cell.bias_rows, hidden),
        "peephole": (3, hidden),
    }
    for role, inner in wanted.items():
        if role in shapes and shapes[role] != (layers, directions, *inner):
            raise InvalidArgument(
                f"{role} has shape {shapes[role]}, but {cell.kind} with a layer of {shape} needs "
                f"{(layers, directions, *inner)}"
            )
    if layers > 1 and inputs != outputs:
        raise InvalidArgument(
            f"{layers} layers in one RNNWeights need an input as wide as the output, not {inputs} and {outputs}; "
            "pass a list of RNNWeights instead"
        )


def _check_dtypes(found: Mapping[str, np.dtype]) -> None:
    is_quantized = found["layer"] == dtypes.S8
    for role, dtype in found.items():
        if is_quantized and role in MATRICES:
            if dtype != dtypes.S8:
                raise InvalidArgument(f"{role} is {dtype}, but layer is int8; the matrices are all int8 or all floats")
        elif not dtypes.is_float(dtype):
            raise InvalidArgument(f"{role} is {dtype}; it must be a float type, unless all the matrices are int8")


def _scales(name: str, value: Any, matrix: Any, dims: int) -> np.ndarray | None:
    """One float32 for each place in the last `dims` dims of an int8 matrix."""
    if matrix is None or matrix.dtype != dtypes.S8:
        if value is not None:
            raise InvalidArgument(f"{name} is given, but there are no int8 weights for it; see RNNWeights.quantize()")
        return None
    shape = matrix.shape[-dims:]
    if value is None:
        raise InvalidArgument(f"int8 weights need {name}=, a number or an array of shape {shape}")
    scales = dtypes.convert(dtypes.host_array(value, name), dtypes.F32)
    if scales.shape not in ((), shape):
        raise InvalidArgument(f"{name} has shape {scales.shape}; it must be a number or have shape {shape}")
    if not np.isfinite(scales).all():
        raise InvalidArgument(f"{name} must be finite in float32")
    return _read_only(np.broadcast_to(scales, shape), dtypes.F32)


def _quantized(matrices: list[Any]) -> tuple[list[np.ndarray], np.ndarray]:
    """Matrices of shape (L, D, input, ...) as int8, and the scales that they share."""
    values = [np.asarray(matrix, dtypes.F64) for matrix in matrices]
    largest = abs(np.concatenate(values, axis=2)).max(axis=(0, 1, 2))
    if not np.isfinite(largest).all():
        raise InvalidArgument("the weights hold NaN or infinity, which int8 cannot")
    scale = dtypes.convert(largest / 127, dtypes.F32)
    scale[scale == 0] = 1
    return [dtypes.convert(matrix / scale, dtypes.S8) for matrix in values], scale
