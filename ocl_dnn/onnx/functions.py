"""The nodes that an operator stands for, where ONNX defines it as a function of others."""

from collections.abc import Sequence
from typing import Any

import onnx
import onnx.inliner

from ..core.errors import InvalidArgument
from .graph import Node
from .loading import parse


def body(node: Node, types: Sequence[onnx.TypeProto]) -> tuple[Node, ...]:
    """For inputs of these types. They read and write the node's own names."""
    assert node.proto
    call = onnx.NodeProto.FromString(node.proto.SerializeToString())
    opset = node.opsets[call.domain]
    schema: Any = onnx.defs.get_schema(call.op_type, opset, call.domain)  # its stub lacks the methods below
    defaults = (entry.default_value for name, entry in schema.attributes.items() if name not in node.attributes)
    call.attribute.extend(default for default in defaults if default.name)

    versions = schema.all_function_opset_versions
    version = max((version for version in versions if version <= opset), default=min(versions))
    if version in schema.context_dependent_function_opset_versions:
        given = call.SerializeToString(), [entry.SerializeToString() for entry in types]
        function = onnx.FunctionProto.FromString(
            schema.get_context_dependent_function_with_opset_version(version, *given)
        )
    else:
        function = onnx.FunctionProto.FromString(schema.get_function_with_opset_version(version))
    if not function.node:
        raise InvalidArgument("ONNX does not define it for these inputs and attributes")

    # As a model's own function: onnx 1.23's inliner of schemas' functions mistakes absent inputs and attributes.
    call.domain = function.domain = "expanded"
    inputs = [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in set(call.input) - {""}]
    graph = onnx.helper.make_graph([call], "call", inputs, [])
    opsets = {**node.opsets, **{entry.domain: entry.version for entry in function.opset_import}}
    imports = [onnx.helper.make_opsetid(*entry) for entry in opsets.items()]
    model = onnx.helper.make_model(graph, opset_imports=imports, functions=[function])
    return parse(onnx.inliner.inline_local_functions(model)).graph.nodes
