"""Copies that need not be made: their readers look at the source, or its producer writes into place."""

import math

from ...core.problems.copies import Concat
from ...core.problems.elementwise import Elementwise
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import innermost, is_alike, is_whole, window
from .nodes import elementwise, inputs_of

_ALIGNMENT_BYTES = 16  # a misaligned dst would cost its producer more than the copy


def skip_copies(flow: Flow) -> None:
    """Those that reshape() makes, for example. One that transposes stays, unless all its readers can do that well."""
    for node in flow:
        if not isinstance(node.problem, Elementwise) or node.problem.chain.stages or flow.is_folded(node):
            continue
        src, dst = node.operands["src"], node.operands["dst"]
        if not isinstance(src, View) or not is_alike(src, dst) or not flow.is_stable(src):
            continue
        if not flow.is_private(dst) or src.desc.layout.blocks != dst.desc.layout.blocks or dst.desc.compensation:
            continue
        readers = [reader.problem for reader, _ in flow.readers(dst)]
        is_harmless = innermost(src.desc) == innermost(dst.desc) or [type(x) for x in readers] == [Elementwise]
        if is_harmless and (moves := flow.moves(dst, src)):
            flow.redirect(moves)


def concatenate_in_place(flow: Flow) -> None:
    """It comes last, since a concat's dst is then no value any more. Outer concats go before those inside them."""
    plain = [node for node in flow if isinstance(node.problem, Concat) and not node.problem.chain.stages]
    for node in reversed([node for node in plain if flow.writer(node.operands["dst"]) and not flow.is_folded(node)]):
        _place_parts(flow, node)


def _place_parts(flow: Flow, node: Node) -> None:
    problem, dst = node.problem, node.operands["dst"]
    assert isinstance(problem, Concat)
    if dst.desc.layout.blocks:
        return
    places, start = {}, 0
    for name, part in inputs_of(node).items():
        places[name] = window(dst, problem.dim, start, part.desc.shape[problem.dim])
        start += part.desc.shape[problem.dim]
    placed = set()
    for name, place in places.items():
        part = node.operands[name]
        if _can_lie_in(flow, part, place) and (moves := flow.moves(part, place, writer_too=True)):
            flow.redirect(moves)
            placed.add(name)
    if placed:
        for name, place in places.items():
            if name not in placed:
                flow.insert(elementwise("concat", node.operands[name], [], place, problem.chain.real), node)
        flow.remove(node)


def _can_lie_in(flow: Flow, part: View, place: View) -> bool:
    if not flow.is_private(part) or flow.is_constant(part) or not is_whole(part) or part.desc.dtype != place.desc.dtype:
        return False

    def alignment(view: View) -> int:
        steps = [
            stride for extent, stride in zip(view.desc.shape, view.desc.strides, strict=True) if extent > 1 < stride
        ]
        return math.gcd(_ALIGNMENT_BYTES, *(step * view.desc.dtype.itemsize for step in (view.offset, *steps)))

    return innermost(part.desc) == innermost(place.desc) and alignment(place) >= alignment(part)
