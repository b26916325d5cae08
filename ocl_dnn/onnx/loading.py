"""Reading a model, and refusing one that is damaged or needs what is not built."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import onnx
import onnx.inliner
from google.protobuf.message import DecodeError

from ..core.errors import InvalidArgument, Unsupported
from ..core.layout import MAX_RANK
from .graph import SEEDS, Graph, Node, ValueInfo, dtype_of
from .idioms import with_log_softmax
from .limits import check_file_size, check_structure
from .operators import EXPANDED, OPERATORS
from .repeats import without_repeats

OLDEST_OPSET, NEWEST_OPSET = 9, 29
_TYPE_ATTRIBUTES = ("to", "dtype", "output_dtype")


class Model(NamedTuple):
    graph: Graph
    inputs: dict[str, ValueInfo]  # those with a default among the graph's constants too
    outputs: dict[str, ValueInfo]


def load(source: Any) -> Model:
    """From a path, the bytes of a file, or a ModelProto."""
    if not isinstance(source, str | os.PathLike | bytes | onnx.ModelProto):
        raise InvalidArgument(f"the model is a {type(source).__name__}; it must be a path, bytes or an onnx.ModelProto")
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the model"
    try:
        proto = _proto(source)
        if not proto.graph.output or not proto.opset_import:
            raise ValueError("it has no outputs or no opset")
        check_structure(proto)
        return parse(onnx.inliner.inline_local_functions(proto) if proto.functions else proto)
    except OSError as error:
        raise InvalidArgument(f"cannot read {name}: {error}") from error
    except (DecodeError, onnx.checker.ValidationError, ValueError, TypeError) as error:
        raise InvalidArgument(f"{name} is damaged, or is no ONNX model: {error}") from error


def parse(proto: onnx.ModelProto) -> Model:
    parser = _Parser(proto)
    graph = parser.graph(proto.graph)
    inputs, outputs = parser.infos(proto.graph.input), parser.infos(proto.graph.output)
    if parser.refusals:
        raise Unsupported(f"the model needs what ocl_dnn does not support: {'; '.join(sorted(parser.refusals))}")
    if "" in outputs:
        raise ValueError("an output has no name")
    if undefined := graph.captures - {SEEDS}:
        raise ValueError(f"{min(undefined)!r} is used before any input, initializer or node gives it")
    return Model(without_repeats(graph), inputs, outputs)


def _proto(source: Any) -> onnx.ModelProto:
    if isinstance(source, onnx.ModelProto):
        return source
    check_file_size(len(source) if isinstance(source, bytes) else os.path.getsize(source))
    return onnx.load_model_from_string(source) if isinstance(source, bytes) else onnx.load(source, format="protobuf")


class _Parser:
    """It goes on after a refusal, so that one message can list them all."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.refusals: set[str] = set()
        self._opsets = {_domain(entry.domain): entry.version for entry in model.opset_import}
        self._context = onnx.checker.C.CheckerContext()
        self._context.ir_version, self._context.opset_imports = model.ir_version, self._opsets
        if self._opsets.get("", 0) > (newest := min(NEWEST_OPSET, onnx.defs.onnx_opset_version())):
            raise Unsupported(f"the model has opset {self._opsets['']}, and the newest known is {newest}")

    def graph(self, proto: onnx.GraphProto) -> Graph:
        if proto.sparse_initializer:
            raise Unsupported("the model has sparse initializers, which ocl_dnn does not support")
        graph = Graph(
            tuple(value.name for value in proto.input),
            tuple(value.name for value in proto.output),
            {tensor.name: self._array(tensor) for tensor in proto.initializer},
            tuple(self._node(node) for node in proto.node),
        )
        return with_log_softmax(graph)

    def infos(self, values: Any) -> dict[str, ValueInfo]:
        infos = {}
        for value in values:
            with self._noting_refusal():
                kind, tensor = value.type.WhichOneof("value"), value.type.tensor_type
                if kind not in ("tensor_type", None):
                    raise Unsupported(f"{kind.removesuffix('_type')} values")
                shape = [_dim(dim) for dim in tensor.shape.dim] if tensor.HasField("shape") else None
                if shape and len(shape) > MAX_RANK:
                    raise Unsupported(f"more than {MAX_RANK} dims")
                infos[value.name] = ValueInfo(value.name, shape, dtype_of(tensor.elem_type))
        return infos

    def _node(self, proto: onnx.NodeProto) -> Node:
        domain = _domain(proto.domain)
        operator = f"{domain}.{proto.op_type}".removeprefix(".")
        attributes = {entry.name: self._value(onnx.helper.get_attribute_value(entry)) for entry in proto.attribute}
        graphs = [value for value in attributes.values() if isinstance(value, Graph)]
        captures = {name for graph in graphs for name in graph.captures}
        node = Node(
            proto.name or next(iter(proto.output), ""),
            operator,
            self._opsets,
            tuple(proto.input),
            tuple(proto.output),
            attributes,
            tuple(captures | ({SEEDS} if operator.startswith("Random") else set())),
            onnx.NodeProto.FromString(proto.SerializeToString()) if operator in EXPANDED else None,
        )
        with self._noting_refusal():
            if operator not in OPERATORS and operator not in EXPANDED:
                raise Unsupported(f"the operator {operator}")
            self._check_definition(proto, domain, has_graphs=bool(graphs))
            if operator in OPERATORS:
                OPERATORS[operator].check(node)
            for name in _TYPE_ATTRIBUTES:
                if attributes.get(name):
                    dtype_of(attributes[name])
        return node

    def _check_definition(self, proto: onnx.NodeProto, domain: str, has_graphs: bool) -> None:
        if not has_graphs:  # onnx cannot check a subgraph apart from its scope
            onnx.checker.check_node(proto, self._context)
        opset = self._opsets.get(domain, 0)
        if (
            not domain
            and opset < OLDEST_OPSET
            and opset < onnx.defs.get_schema(proto.op_type, OLDEST_OPSET).since_version
        ):
            raise Unsupported(f"{proto.op_type} as it was before opset {OLDEST_OPSET}")

    def _value(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, bytes):
            return value.decode(errors="replace")
        if isinstance(value, onnx.TensorProto):
            return self._array(value)
        return self.graph(value) if isinstance(value, onnx.GraphProto) else value

    def _array(self, tensor: onnx.TensorProto) -> np.ndarray:
        with self._noting_refusal():
            dtype_of(tensor.data_type)
            if onnx.external_data_helper.uses_external_data(tensor):
                raise ValueError(f"the data of {tensor.name!r} is in another file; load the model from its path")
            return onnx.numpy_helper.to_array(tensor)
        return np.empty(0)

    @contextlib.contextmanager
    def _noting_refusal(self) -> Iterator[None]:
        try:
            yield
        except Unsupported as refusal:
            self.refusals.add(str(refusal))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _dim(dim: Any) -> int | str | None:
    return dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param or None
