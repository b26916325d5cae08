"""Constant scales and shifts after a product, such as a bias and a batch norm, become one of each."""

import itertools

import numpy as np

from ...core.desc import dense_desc
from ...core.problems.product import Product
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import new_view
from .nodes import Link, assemble, binary, desc_of, elementwise, inputs_of, links_of

_SCALES, _SHIFTS = ("mul", "div"), ("add", "sub")


def merge_affine_stages(flow: Flow) -> None:
    for node in flow:
        if not isinstance(node.problem, Product) or flow.is_folded(node):
            continue
        links, merged = links_of(node), list[Link]()
        steps = zip(links, node.problem.chain.steps(), strict=True)
        for is_affine, run in itertools.groupby(
            steps, lambda pair: not pair[1].value.bounds and _is_affine(flow, pair[0])
        ):
            members = [link for link, _ in run]
            merged += _merged(flow, node, members) if is_affine else members
        if len(merged) < len(links):
            flow.replace(node, assemble(node.problem, inputs_of(node), merged, node.operands["dst"]))


def _is_affine(flow: Flow, link: Link) -> bool:
    return link.stage.kind == "binary" and link.stage.alg in _SCALES + _SHIFTS and flow.is_constant(link.operands[0])


def _merged(flow: Flow, node: Node, run: list[Link]) -> list[Link]:
    """The scale is what the scales make of 1, and the shift is what the whole run makes of 0."""
    scales = [link for link in run if link.stage.alg in _SCALES]
    has_shift, real = len(scales) < len(run), node.problem.chain.real
    shapes = [desc_of(link.operands[0]).shape for link in run]
    is_per_channel = sum(extent > 1 for extent in np.broadcast_shapes(*shapes)) <= 1
    if len(run) <= bool(scales) + has_shift or not is_per_channel:
        return run

    def result(start: float, links: list[Link]) -> View:
        shape = np.broadcast_shapes(*(desc_of(link.operands[0]).shape for link in links))
        return flow.insert(elementwise("affine", start, links, new_view(dense_desc(shape, real)), real), node)

    merged = scales if len(scales) < 2 else [binary("mul", result(1.0, scales))]
    return [*merged, binary("add", result(0.0, run))] if has_shift else merged
