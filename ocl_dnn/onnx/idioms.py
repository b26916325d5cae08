"""Formulas that lose accuracy when each of their nodes rounds, put back together."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .graph import Graph, Node


def with_log_softmax(graph: Graph) -> Graph:
    """x - log(sum(exp(x))) as LogSoftmax."""
    makers = {name: node for node in graph.nodes for name in node.outputs}
    return replace(graph, nodes=tuple(_log_softmax(node, makers, graph.constants) or node for node in graph.nodes))


def _log_softmax(node: Node, makers: Mapping[str, Node], constants: Mapping[str, np.ndarray]) -> Node | None:
    if node.operator != "Sub":
        return None
    x, name, chain = node.inputs[0], node.inputs[-1], {}
    for operator in "Log", "ReduceSum", "Exp":
        if name not in makers or makers[name].operator != operator:
            return None
        chain[operator], name = makers[name], makers[name].inputs[0]
    total = chain["ReduceSum"]
    axes = total.attributes.get("axes")
    for given in total.inputs[1:]:
        is_constant = given in makers and makers[given].operator == "Constant"
        axes = makers[given].attributes.get("value") if is_constant else constants.get(given)
    if name != x or axes is None or np.size(axes) != 1 or not total.attributes.get("keepdims", 1):
        return None
    return replace(
        node, operator="LogSoftmax", opsets={"": 13}, inputs=(x,), attributes={"axis": np.ravel(axes).item()}
    )
