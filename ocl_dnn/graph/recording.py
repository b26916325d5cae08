"""Running a function on stand-in tensors, to learn its graph of problems."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..api.dispatch import clone, copy
from ..api.intake import as_tensor
from ..api.recorder import active
from ..api.tensor import Tensor
from ..core import dtypes
from ..core.desc import MAX_LANES, TensorDesc, dense_desc
from ..core.errors import InvalidArgument
from ..core.problems import elementwise
from ..core.problems.base import Problem
from ..runtime.engine import Engine
from ..runtime.memory import Storage, View
from .constants import Constants
from .model import Graph, Node, Placeholder, map_tensors

# A stand-in's offset keeps the real one's alignment, and no view of it can reach offset zero.
_FAR = 1 << 48


class _Recorder:
    def __init__(self, engine: Engine, constants: Constants) -> None:
        self.engine, self._constants = engine, constants
        self.nodes: list[Node] = []
        self.allocated: set[Storage] = set()

    def allocate(self, nbytes: int) -> Storage:
        self.engine.pool.check_size(nbytes)
        self.allocated.add(storage := Placeholder(nbytes))
        return storage

    def upload(self, data: Callable[[], np.ndarray], source: np.ndarray, dtype: np.dtype) -> Storage:
        constant = self._constants.of_array(data, source, dtype)
        return Placeholder(constant.nbytes, constant)

    def record(self, problem: Problem, operands: list[Any]) -> None:
        for storage in (value.storage for value in operands if isinstance(value, Tensor)):
            if isinstance(storage, Placeholder) and not storage.initial and storage not in self.allocated:
                raise InvalidArgument(
                    "fn uses a Tensor that was made while compile() recorded something else, and has no values; "
                    "make it before compile(), or pass it as an input"
                )
        named = {  # under the problem's descriptions, since it may view a parameter so that it broadcasts
            name: View(desc, value.storage, value.offset) if isinstance(desc, TensorDesc) else value
            for (name, desc), value in zip(problem.operands.items(), operands, strict=True)
        }
        self.nodes.append(Node(problem, named))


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


def with_snapshots(graph: Graph, constants: Constants) -> Graph:
    """The graph with what it captures and never writes as constants.

    An array that fn uploads and then writes starts from its uploaded values in every call.
    """
    written, snapshots, starts = set(graph.written), {}, []
    for storage in {view.storage: None for node in graph.nodes for view in node.views.values()}:
        if not isinstance(storage, Placeholder):
            if storage.origin()[0] not in constants.live:
                snapshots[storage] = constants.of_storage(storage)
        elif storage.initial and storage in written:
            line = dense_desc((storage.nbytes,), dtypes.U8)
            operands = {"src": View(line, storage.initial), "dst": View(line, storage)}
            starts.append(Node(elementwise.copy(line, line), operands))
        elif storage.initial:
            snapshots[storage] = storage.initial
    return replace(graph, nodes=starts + [node.on(snapshots) for node in graph.nodes])
