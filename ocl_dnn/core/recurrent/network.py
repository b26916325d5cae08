"""A checked network with the data that it runs on: what the forward and the backward problem share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .. import checks, dtypes
from ..desc import TensorDesc, dense_desc
from ..errors import InvalidArgument
from ..problems.base import required
from ..problems.matmul import MATHS, MAX_EXTENT
from .cells import Cell
from .weights import ROLES, Weights

DATA = ("x", "h0", "c0", "lengths", "attention")
QUANTIZATION = ("x_scale", "x_zero_point", "h_scale", "h_zero_point")
DIRECTIONS = {"forward": 1, "reverse": 1, "bidirectional": 2, "bidirectional_sum": 2}


class Settings(NamedTuple):
    """A call's parameters that are no operands."""

    cells: tuple[Cell, ...]
    direction: str | None
    dtype: str | None
    math: str

    @staticmethod
    def of(stacks: Sequence[Weights], direction: Any, dtype: Any, math: Any) -> "Settings":
        return Settings(
            tuple(stack.structure for stack in stacks),
            None if direction is None else checks.choice("direction", direction, DIRECTIONS),
            None if dtype is None else dtypes.as_dtype(dtype).name,
            checks.choice("math", math, MATHS),
        )


class Layer(NamedTuple):
    """One layer, with all its directions. Those of a stack meet only after its top layer."""

    number: int  # among all layers, as the states count
    stack: int
    place: int  # in its stack
    is_top: bool
    cell: Cell


@dataclass(frozen=True)
class Network:
    cells: tuple[Cell, ...]  # one for each stack
    direction: str
    math: str
    dtype: np.dtype  # of y and h
    descs: tuple[Any, ...]  # in the order of `input_names`, with None for what is absent

    @cached_property
    def inputs(self) -> dict[str, Any]:
        return _named(len(self.cells), self.descs)

    @cached_property
    def layers(self) -> list[Layer]:
        layers: list[Layer] = []
        for stack, cell in enumerate(self.cells):
            count = self.inputs[f"layer{stack}"].shape[0]
            for place in range(count):
                layers.append(Layer(len(layers), stack, place, place == count - 1, cell))
        return layers

    @property
    def steps(self) -> int:
        return self.inputs["x"].shape[0]

    @property
    def batch(self) -> int:
        return self.inputs["x"].shape[1]

    @property
    def directions(self) -> int:
        return DIRECTIONS[self.direction]

    @property
    def units(self) -> int:
        """The hidden width."""
        return self.inputs["iter0"].shape[4]

    @property
    def channels(self) -> int:
        """The width of h, which only a projection makes differ from `units`."""
        return self.inputs["iter0"].shape[2]

    @property
    def has_projection(self) -> bool:
        return "projection0" in self.inputs

    @property
    def has_middle(self) -> bool:
        """Whether a step has a second product, of a GRU's reset state or of an LSTM's output."""
        return self.has_projection or self.cells[0].family == "gru"

    @property
    def is_quantized(self) -> bool:
        return self.inputs["x"].dtype == dtypes.U8

    @property
    def real(self) -> np.dtype:
        return dtypes.float_for(self.inputs["x"].dtype)

    @property
    def accumulator(self) -> np.dtype:
        return dtypes.S32 if self.is_quantized else self.real

    @property
    def state_dtype(self) -> np.dtype:
        """What h is rounded to after each step, so that a stream fed in pieces gives the same values."""
        return dtypes.U8 if self.is_quantized else self.dtype

    def with_steps(self, steps: int) -> "Network":
        inputs = dict(self.inputs)
        for name in {"x", "attention"} & set(inputs):
            inputs[name] = dense_desc((steps, *inputs[name].shape[1:]), inputs[name].dtype)
        return replace(self, descs=tuple(map(inputs.get, input_names(len(self.cells)))))

    def sums_directions(self, layer: Layer) -> bool:
        return layer.is_top and self.direction == "bidirectional_sum"

    def output_shape(self, layer: Layer) -> tuple[int, ...]:
        return self.steps, self.batch, self.channels * (1 if self.sums_directions(layer) else self.directions)

    def per_step(self, *inner: int) -> tuple[int, ...]:
        return self.steps, self.batch, self.directions, *inner

    def per_layer(self, width: int) -> tuple[int, ...]:
        return len(self.layers), self.directions, self.batch, width

    def check_like(self, name: str, desc: TensorDesc | None, shape: tuple[int, ...], meaning: str) -> None:
        """An optional float operand."""
        if desc is None:
            return
        if desc.shape != shape:
            raise InvalidArgument(f"{name} has shape {desc.shape}; it must be {shape}, {meaning}")
        if not dtypes.is_float(desc.dtype) and not (name == "h0" and self.is_quantized and desc.dtype == dtypes.U8):
            raise InvalidArgument(f"{name} is {desc.dtype}; it must be a float type")
        _check_precision(name, desc.dtype, self.inputs["x"].dtype)

    def check_states(self, h_name: str, h: TensorDesc | None, c_name: str, c: TensorDesc | None) -> None:
        if c is not None and self.cells[0].kind != "lstm":
            raise InvalidArgument(f"{c_name} is given, but only an lstm has a cell state; this is {self.cells[0].kind}")
        self.check_like(h_name, h, self.per_layer(self.channels), "(layers, directions, batch, output width)")
        self.check_like(c_name, c, self.per_layer(self.units), "(layers, directions, batch, hidden width)")


def input_names(stacks: int) -> Iterator[str]:
    yield from DATA
    yield from (f"{role}{stack}" for stack in range(stacks) for role in ROLES)
    yield from QUANTIZATION


def checked_network(descs: Sequence[Any], settings: Settings) -> Network:
    given = _named(len(settings.cells), descs)
    x = required("x", given.get("x"))
    if len(x.shape) != 3 or max(x.shape[0], x.shape[0] * x.shape[1]) > MAX_EXTENT:
        raise InvalidArgument(f"x has shape {x.shape}; it must be (steps, batch, width), with up to {MAX_EXTENT} rows")
    direction = _direction(settings.direction, given["layer0"].shape[1])
    dtype = _result_dtype(x, settings.dtype, has_scale="x_scale" in given)
    network = Network(settings.cells, direction, settings.math, dtype, tuple(descs))
    for stack in range(len(network.cells)):
        _check_stack(network, stack)
    network.check_states("h0", given.get("h0"), "c0", given.get("c0"))
    cell = network.cells[0]
    if cell.has_attention != ("attention" in given):
        raise InvalidArgument(f"{cell.kind} {'needs' if cell.has_attention else 'takes no'} attention")
    network.check_like("attention", given.get("attention"), (network.steps, network.batch, 1), "(steps, batch, 1)")
    lengths = given.get("lengths")
    if lengths and (lengths.shape != (network.batch,) or lengths.dtype.kind not in "iu"):
        raise InvalidArgument(
            f"lengths is {lengths.dtype} of shape {lengths.shape}; it must be {network.batch} integers"
        )
    return network


def _named(stacks: int, descs: Sequence[Any]) -> dict[str, Any]:
    return {name: desc for name, desc in zip(input_names(stacks), descs, strict=True) if desc is not None}


def _direction(direction: str | None, directions: int) -> str:
    if direction is None:
        return "forward" if directions == 1 else "bidirectional"
    if DIRECTIONS[direction] != directions:
        raise InvalidArgument(f"direction is {direction!r}, but the weights have {directions} in their direction dim")
    return direction


def _result_dtype(x: TensorDesc, wanted: str | None, has_scale: bool) -> np.dtype:
    if not dtypes.is_float(x.dtype) and x.dtype != dtypes.U8:
        raise InvalidArgument(f"x is {x.dtype}; it must be a float type, or uint8 with a scale")
    if has_scale != (x.dtype == dtypes.U8):
        raise InvalidArgument(f"x is {x.dtype}, which {'takes no' if has_scale else 'needs a'} scale")
    dtype = x.dtype if wanted is None else dtypes.as_dtype(wanted)
    narrow = (dtypes.F32, dtypes.F16, dtypes.BF16)
    allowed = {dtypes.U8: (dtypes.U8, dtypes.F32), dtypes.F64: (dtypes.F64,)}.get(x.dtype, narrow)
    if dtype not in allowed:
        raise InvalidArgument(f"dtype is {dtype}; for an x of {x.dtype} it must be {' or '.join(map(str, allowed))}")
    return dtype


def _check_stack(network: Network, stack: int) -> None:
    given, x = network.inputs, network.inputs["x"]

    def form(index: int) -> str:
        _, directions, channels, _, units = given[f"iter{index}"].shape
        projection = f" projected to {channels}" if f"projection{index}" in given else ""
        return f"{directions} x {network.cells[index].kind} of width {units}{projection}"

    if form(stack) != form(0):
        raise InvalidArgument(
            f"weights[{stack}] is {form(stack)}, but weights[0] is {form(0)}; their states must stack"
        )
    name = f"weights[{stack}]" if len(network.cells) > 1 else "weights"
    layer = given[f"layer{stack}"]
    width = network.output_shape(network.layers[-1])[2] if stack else x.shape[2]
    if layer.shape[2] != width:
        source = f"the output of weights[{stack - 1}]" if stack else "x"
        raise InvalidArgument(f"{source} is {width} wide, but {name}.layer takes {layer.shape[2]} inputs")
    if network.is_quantized and layer.dtype != dtypes.S8:
        raise InvalidArgument(f"x is uint8, but {name}.layer is {layer.dtype}; pass {name}.quantize()")
    for role in ROLES:
        if "scale" not in role and f"{role}{stack}" in given:
            _check_precision(f"{name}.{role}", given[f"{role}{stack}"].dtype, x.dtype)


def _check_precision(name: str, dtype: np.dtype, x_dtype: np.dtype) -> None:
    if dtypes.is_float(dtype) and (dtype == dtypes.F64) != (x_dtype == dtypes.F64):
        target = x_dtype if dtypes.is_float(x_dtype) else dtypes.F32
        raise InvalidArgument(f"{name} is {dtype} but x is {x_dtype}; cast it, as in asarray({name}, dtype='{target}')")
