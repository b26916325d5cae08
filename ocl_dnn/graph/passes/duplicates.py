"""A call that repeats an earlier one takes its result."""

from typing import Any

from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import identity


def share_duplicates(flow: Flow) -> None:
    seen: dict[tuple[Any, ...], Node] = {}
    for node in flow:
        given = [value for name, value in node.operands.items() if name not in node.problem.outputs]
        if not all(map(flow.is_private, node.outputs)) or not all(map(flow.is_stable, given)):
            continue
        first = seen.setdefault((node.problem.key, *map(identity, given)), node)
        if first is node:
            continue
        for own, shared in zip(node.outputs, first.outputs, strict=True):
            views = {(reader, name): reader.operands[name] for reader, name in flow.readers(own)}
            flow.redirect({use: View(view.desc, shared.storage, view.offset) for use, view in views.items()})
