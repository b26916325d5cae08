"""Running a function on stand-in tensors, to learn its graph of problems."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..api.dispatch import clone, copy
from ..api.intake import as_tensor
from ..api.recorder import active
from ..api.tensor import Tensor
from ..core.desc import MAX_LANES
from ..core.errors import InvalidArgument
from ..core.problems.base import Problem
from ..runtime.engine import Engine
from ..runtime.memory import Storage
from .constants import Constants

# A stand-in's offset keeps the real one's alignment, and no view of it can reach offset zero.
_FAR = 1 << 48


class Placeholder(Storage):
    """Memory that a recording speaks of: an input's, an intermediate's, or an uploaded constant's."""

    __slots__ = ("initial", "nbytes")

    def __init__(self, nbytes: int, initial: Storage | None = None) -> None:
        self.nbytes, self.initial, self.events = nbytes, initial, None

    def origin(self) -> tuple[int, int]:
        return -id(self), 0

    def __getattr__(self, name: str) -> Any:
        if name != "buffer":
            raise AttributeError(name)
        raise InvalidArgument("this Tensor was made while compile() recorded, and has no values; return it from fn")


class Node(NamedTuple):
    problem: Problem
    operands: list[Any]  # Tensors and numbers, in the problem's order

    @property
    def outputs(self) -> list[Tensor]:
        return self.operands[-len(self.problem.outputs) :]


@dataclass
class Graph:
    inputs: list[Tensor]
    nodes: list[Node]
    result: Any  # what fn returned: Tensors, maybe in tuples, lists and dicts

    @property
    def written(self) -> list[Storage]:
        return list({tensor.storage: None for node in self.nodes for tensor in node.outputs})


def map_tensors(function: Callable[[Any], Any], result: Any) -> Any:
    """Rebuild fn's result with `function` applied to each array in it."""
    if isinstance(result, dict):
        return {key: map_tensors(function, value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        items = [map_tensors(function, value) for value in result]
        return getattr(type(result), "_make", type(result))(items)
    if result is None or isinstance(result, int | float | str):
        return result
    return function(result)


class _Recorder:
    def __init__(self, engine: Engine, constants: Constants) -> None:
        self.engine, self._constants = engine, constants
        self.nodes: list[Node] = []
        self.allocated: set[Storage] = set()

    def allocate(self, nbytes: int) -> Storage:
        self.engine.pool.check_size(nbytes)
        self.allocated.add(storage := Placeholder(nbytes))
        return storage

    def upload(self, data: np.ndarray, source: np.ndarray, dtype: np.dtype) -> Storage:
        return Placeholder(data.size, self._constants.of_array(data, source, dtype))

    def record(self, problem: Problem, operands: list[Any]) -> None:
        for storage in (value.storage for value in operands if isinstance(value, Tensor)):
            if isinstance(storage, Placeholder) and not storage.initial and storage not in self.allocated:
                raise InvalidArgument(
                    "fn uses a Tensor that was made while compile() recorded something else, and has no values; "
                    "make it before compile(), or pass it as an input"
                )
        self.nodes.append(Node(problem, operands))


def record(fn: Callable[..., Any], examples: Sequence[Tensor], engine: Engine, constants: Constants) -> Graph:
    recorder, outer = _Recorder(engine, constants), active.recorder
    inputs = [
        Tensor(x.desc, recorder.allocate(0), engine, x.offset and _FAR + x.offset % MAX_LANES, x.is_reshaped_copy)
        for x in examples
    ]

    def fresh(value: Any) -> Tensor:
        tensor = as_tensor(value, engine, "what fn returns")
        if tensor.storage in recorder.allocated and all(tensor.storage is not x.storage for x in inputs):
            return tensor
        return clone(tensor) if tensor.desc.compensation else copy(tensor, tensor.layout)

    constants.begin_recording()
    active.recorder = recorder
    try:
        result = map_tensors(fresh, fn(*inputs))
    finally:
        active.recorder = outer
    return Graph(inputs, recorder.nodes, result)
