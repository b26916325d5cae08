"""From nodes to public calls."""

import functools
import hashlib
import itertools
from collections import ChainMap
from collections.abc import Iterable, MutableMapping, Sequence
from typing import Any

import numpy as np
import onnx

from ..api.tensor import Tensor
from ..core import dtypes
from ..core.errors import Error, InvalidArgument
from . import calls, functions, precision
from .calls import Value
from .context import Context
from .graph import SEEDS, Graph, Node
from .limits import check_node_count
from .operators import OPERATORS

Scope = MutableMapping[str, Value]


class Translation:
    """Of one node of the main graph, with all that it nests."""

    def __init__(self, place: int, answers: Iterable[np.ndarray], is_half: bool) -> None:
        self._answers, self._is_half = iter(answers), is_half
        self._draws = zip(itertools.repeat(place), itertools.count())
        self._nodes = itertools.count(1)

    def translate(self, node: Node, scope: Scope) -> None:
        """Add the node's outputs to the scope."""
        check_node_count(next(self._nodes))
        inputs = [scope[name] if name else None for name in node.inputs]
        try:
            results = self._direct(node, inputs, scope) if node.operator in OPERATORS else NotImplemented
            if results is NotImplemented:
                results = self._expanded(node, inputs, scope)
            results = results if isinstance(results, list | tuple) else [results]
        except Error as error:
            raise type(error)(f"{node}: {error}") from error
        except (ValueError, IndexError, ArithmeticError) as error:  # from NumPy or Python, on shapes and constants
            shapes = ", ".join(str(x.shape) for x in inputs if x is not None)
            raise InvalidArgument(f"{node} does not fit its inputs, of shapes {shapes}: {error}") from error
        if len(results) < len(names := _used(node.outputs)):
            raise InvalidArgument(f"{node} names {len(names)} outputs, but gives {len(results)}")
        for name, value in zip(names, results, strict=False):
            scope[name] = value if isinstance(value, Tensor) else np.asarray(value)

    def _direct(self, node: Node, inputs: list[Value], scope: Scope) -> Any:
        if self._is_half:
            inputs = precision.halved_inputs(node.operator, inputs)
        context = Context(
            opset=node.opsets[""],
            outputs=len(_used(node.outputs)),
            dtype=precision.result_dtype(node.operator, inputs) if self._is_half else None,
            is_half=self._is_half,
            answers=self._answers,
            run=functools.partial(self._run, scope),
            seed=functools.partial(self._seed, scope),
        )
        return OPERATORS[node.operator].function(context, *inputs, **node.attributes)

    def _expanded(self, node: Node, inputs: list[Value], scope: Scope) -> list[Value]:
        inner: Scope = ChainMap({"": None}, scope)
        for step in functions.body(node, [self._type(value) for value in inputs]):
            self.translate(step, inner)
        return [inner[name] for name in node.outputs]

    def _type(self, value: Value) -> onnx.TypeProto:
        if value is None:
            return onnx.TypeProto()
        dtype = dtypes.F32 if self._is_half and value.dtype == dtypes.F16 else value.dtype
        return onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(dtype), value.shape)

    def _run(self, scope: Scope, graph: Graph, inputs: Sequence[Value]) -> list[Value]:
        inner = ChainMap({**graph.constants, **dict(zip(graph.inputs, inputs, strict=True))}, scope)
        for node in graph.nodes:
            self.translate(node, inner)
        return [inner[name] for name in graph.outputs]

    def _seed(self, scope: Scope, fixed: float | None) -> Value:
        salt = hashlib.sha256(repr((next(self._draws), fixed)).encode()).digest()
        return calls.binary(scope[SEEDS][0 if fixed is None else 1], int.from_bytes(salt[:7]), "xor")


def _used(outputs: Sequence[str]) -> Sequence[str]:
    return outputs[: max((place + 1 for place, name in enumerate(outputs) if name), default=0)]
