"""An elementwise result that would repeat itself along a dim, as an attention mask often does, is made only once."""

from typing import Any

import numpy as np

from ...core import views
from ...core.desc import dense_desc
from ...core.problems.attention import Attention
from ...core.problems.elementwise import Elementwise
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import new_view, unrepeated, window
from .nodes import Link, elementwise, is_rewritable, links_of

_MAX_INSPECTED = 4096  # elements of a constant


def shrink_broadcasts(flow: Flow) -> None:
    for node in flow:
        if isinstance(node.problem, Attention) and "mask" in node.operands:
            flow.redirect({(node, "mask"): unrepeated(node.operands["mask"])})
        elif isinstance(node.problem, Elementwise) and is_rewritable(node) and flow.is_private(node.operands["dst"]):
            _shrink(flow, node)


def _shrink(flow: Flow, node: Node) -> None:
    dst = node.operands["dst"]
    reads = [_least(flow, view) for view in node.reads.values()]
    shape = np.broadcast_shapes((1,) * len(dst.desc.shape), *(view.desc.shape for view in reads))
    if shape == dst.desc.shape or not all(_takes_repeats(*use) for use in flow.readers(dst)):
        return
    small = new_view(dense_desc(shape, dst.desc.dtype))
    if moves := flow.moves(dst, View(views.broadcast(small.desc, dst.desc.shape), small.storage)):
        links = [Link(stage, tuple(_least(flow, x) for x in operands)) for stage, operands in links_of(node)]
        src = _least(flow, node.operands["src"])
        flow.insert(elementwise(node.problem.title, src, links, small, node.problem.chain.real), node)
        flow.redirect({use: unrepeated(view) for use, view in moves.items()})


def _takes_repeats(reader: Node, name: str) -> bool:
    return isinstance(reader.problem, Elementwise) or name == "mask" or name not in reader.problem.inputs


def _least(flow: Flow, operand: Any) -> Any:
    """The least that broadcasts to an operand."""
    if not isinstance(operand, View):
        return operand
    operand = unrepeated(operand)
    values = flow.host_values(operand) if 1 < operand.desc.size <= _MAX_INSPECTED else None
    if values is not None and values.tobytes() == values[:1].tobytes() * len(values):
        for dim in range(len(operand.desc.shape)):
            operand = window(operand, dim, 0, 1)
    return operand
