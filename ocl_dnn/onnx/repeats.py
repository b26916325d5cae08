"""Nodes that repeat earlier ones. Exporters leave many, which would each be translated, and some split the graph."""

import pickle
from dataclasses import replace
from typing import Any

from .calls import is_data
from .graph import Graph, Node


def without_repeats(graph: Graph) -> Graph:
    """A repeat becomes an Identity of each of the first node's outputs, so that no reader needs another name."""
    firsts: dict[Any, Node] = {}
    originals: dict[str, str] = {}
    nodes = []
    for node in graph.nodes:
        first = node
        if _is_comparable(node):
            inputs = tuple(originals.get(name, name) for name in node.inputs)
            key = node.operator, inputs, tuple(map(bool, node.outputs)), pickle.dumps((node.opsets, node.attributes))
            first = firsts.setdefault(key, node)
        if first is node:
            nodes.append(node)
            continue
        for name, original in zip(node.outputs, first.outputs, strict=True):
            if name:
                originals[name] = original
                nodes.append(replace(node, operator="Identity", inputs=(original,), outputs=(name,), attributes={}))
    return replace(graph, nodes=tuple(nodes))


def _is_comparable(node: Node) -> bool:
    """What captures anything, as noise does its seeds, may give another result for the same inputs."""
    return not node.captures and not any(isinstance(x, Graph) or is_data(x) for x in node.attributes.values())
