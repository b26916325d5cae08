"""How large a model may be. A small file can stand for very many nodes, through functions that call functions."""

import functools
from collections.abc import Iterable

import onnx

from ..core.errors import Unsupported

MAX_FILE_BYTES = 2**31 - 1  # protobuf's own limit
MAX_NODES = 100_000
MAX_NESTING = 16


def check_file_size(nbytes: int) -> None:
    if nbytes > MAX_FILE_BYTES:
        raise Unsupported(f"the model has {nbytes} bytes, and the limit is {MAX_FILE_BYTES}; use external data")


def check_node_count(count: int) -> None:
    if count > MAX_NODES:
        raise Unsupported(f"with functions and loops written out, the model has more than {MAX_NODES} nodes")


def check_structure(model: onnx.ModelProto) -> None:
    """Counts what inlining would make, without making it."""
    functions = {(function.domain, function.name, function.overload): function for function in model.functions}

    @functools.cache
    def in_function(key: tuple[str, str, str], depth: int) -> int:
        return count(functions[key].node, depth)

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        if depth > MAX_NESTING:
            raise Unsupported(f"the model nests subgraphs and functions more than {MAX_NESTING} deep")
        total = 0
        for node in nodes:
            graphs = [graph for entry in node.attribute for graph in (*entry.graphs, *[entry.g] * entry.HasField("g"))]
            inner = 1 + sum(count(graph.node, depth + 1) for graph in graphs)
            key = node.domain, node.op_type, node.overload
            # Each node of a function may take a copy of the graphs that its caller passes.
            total += inner * (max(1, in_function(key, depth + 1)) if key in functions else 1)
            check_node_count(total)
        return total

    count(model.graph.node, 0)
