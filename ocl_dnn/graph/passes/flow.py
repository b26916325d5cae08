"""A graph under change, which knows who writes and who reads each piece of memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ...core.desc import TensorDesc
from ...runtime.engine import Engine
from ...runtime.memory import Storage, View
from ..model import Constant, Graph, Node, Placeholder, is_snapshot
from .geometry import is_whole, moved
from .nodes import is_rewritable, redescribed

Use = tuple[Node, str]


class Flow:
    """A *value* is an intermediate that one node writes, all of it, before anything reads it.

    Passes move only reads of *stable* memory: a value, or what the graph never writes. The rest keeps its order.
    """

    def __init__(self, graph: Graph, engine: Engine) -> None:
        self._graph, self._engine = graph, engine
        self._returned = set(graph.returned)
        self._writers: dict[Storage, Node] = {}
        self._readers: defaultdict[Storage, dict[Use, None]] = defaultdict(dict)
        self._folded: set[Node] = set()
        self._earlier: defaultdict[Node, list[Node]] = defaultdict(list)
        self._dropped: set[Node] = set()
        self._rewritable: set[Node] = set()
        self._nodes = _renamed(graph)
        self._changing = _changing(self._nodes, graph)
        for node in self._nodes:
            self._enter(node)
        for node in self._nodes[::-1]:
            self._drop_if_dead([node])

    def fits(self, desc: TensorDesc) -> bool:
        return desc.nbytes <= self._engine.abilities.max_allocation

    def __iter__(self) -> Iterator[Node]:
        return (node for node in self._in_order() if node not in self._dropped)

    def __reversed__(self) -> Iterator[Node]:
        return (node for node in self._in_order()[::-1] if node not in self._dropped)

    def graph(self) -> Graph:
        """The nodes that make constants come first."""
        folded = [redescribed(node) for node in self if node in self._folded]
        nodes = folded + [redescribed(node) for node in self if node not in self._folded]
        return replace(self._graph, nodes=nodes, folded=frozenset(folded))

    def writer(self, operand: Any) -> Node | None:
        """The node that makes the value which a view looks at."""
        return self._writers.get(operand.storage) if isinstance(operand, View) else None

    def readers(self, view: View) -> dict[Use, None]:
        return self._readers[view.storage]

    def is_stable(self, operand: Any) -> bool:
        return not isinstance(operand, View) or _memory(operand) not in self._changing

    def is_constant(self, operand: Any) -> bool:
        return not isinstance(operand, View) or is_snapshot(operand.storage) or self.writer(operand) in self._folded

    def is_folded(self, node: Node) -> bool:
        return node in self._folded

    def is_private(self, operand: Any) -> bool:
        """Whether it is a value that the caller never sees."""
        return self.writer(operand) is not None and operand.storage not in self._returned

    def has_one_use(self, operand: Any) -> bool:
        return self.is_private(operand) and len(self.readers(operand)) == 1

    def host_values(self, operand: Any) -> np.ndarray | None:
        """Those of a number, or of a snapshot without gaps, in memory order."""
        if not isinstance(operand, View):
            return np.array([operand])
        storage, desc = operand.storage, operand.desc
        if not isinstance(storage, Constant) or not desc.is_dense or desc.layout.blocks:
            return None
        start, nbytes = operand.offset * desc.dtype.itemsize, desc.size * desc.dtype.itemsize
        if isinstance(storage.contents, Storage):
            return self._engine.download(storage.contents, start, nbytes).view(desc.dtype)
        return storage.contents[start : start + nbytes].view(desc.dtype)

    def insert(self, node: Node, before: Node) -> View:
        """Add a node, and return its dst."""
        self._earlier[before].append(node)
        self._enter(node)
        return node.outputs[0]

    def replace(self, node: Node, other: Node) -> None:
        """Do another node's work in this one's place. What only the old work needed is dropped."""
        sources = self._leave(node)
        node.problem, node.operands = other.problem, other.operands
        self._enter(node)
        self._drop_if_dead(sources)

    def remove(self, node: Node) -> None:
        self._dropped.add(node)
        self._drop_if_dead(self._leave(node))

    def moves(self, old: View, new: View, *, writer_too: bool = False) -> dict[Use, View] | None:
        """The views that the readers of `old` would have of `new`, or None if one of them cannot follow."""
        uses = [*self.readers(old), *[(self._writers[old.storage], "dst")] * writer_too]
        views = {}
        for node, name in uses:
            if node not in self._rewritable or (view := moved(node.operands[name], old, new)) is None:
                return None
            views[node, name] = view
        return views

    def redirect(self, views: dict[Use, View]) -> None:
        """Give uses other views. A node whose value so loses its last reader is dropped."""
        sources = []
        for (node, name), view in views.items():
            old, node.operands[name] = node.operands[name], view
            if name == "dst":
                del self._writers[old.storage]
                self._note_output(node, view)
            else:
                del self._readers[old.storage][node, name]
                self._readers[view.storage][node, name] = None
                sources.append(old)
        self._drop_if_dead([writer for view in sources if (writer := self.writer(view))])

    def _in_order(self) -> list[Node]:
        ordered, pending = [], self._nodes
        while pending:
            ordered.append(node := pending.pop())
            pending += self._earlier.pop(node, ())
        self._nodes = ordered[::-1]
        return list(self._nodes)

    def _enter(self, node: Node) -> None:
        reads = node.reads
        for name, view in reads.items():
            self._readers[view.storage][node, name] = None
        for view in node.outputs:
            self._note_output(node, view)
        if all(map(self.is_private, node.outputs)) and all(map(self.is_constant, reads.values())):
            self._folded.add(node)
        if is_rewritable(node):
            self._rewritable.add(node)

    def _note_output(self, node: Node, view: View) -> None:
        if not is_whole(view):
            self._changing.add(_memory(view))
            self._writers.pop(view.storage, None)
        elif self.is_stable(view):
            self._writers[view.storage] = node

    def _leave(self, node: Node) -> list[Node]:
        """Forget a node, and return those that it read from."""
        reads = node.reads
        for name, view in reads.items():
            del self._readers[view.storage][node, name]
        for view in node.outputs:
            if self.writer(view) is node:
                del self._writers[view.storage]
        self._folded.discard(node)
        return [writer for view in reads.values() if (writer := self.writer(view))]

    def _drop_if_dead(self, pending: list[Node]) -> None:
        while pending:
            node = pending.pop()
            if node not in self._dropped and all(self.is_private(x) and not self.readers(x) for x in node.outputs):
                self._dropped.add(node)
                pending += self._leave(node)


def _renamed(graph: Graph) -> list[Node]:
    """Copies of the nodes, in which an intermediate that is overwritten whole was other memory before."""
    inputs, names, nodes = {x.storage for x in graph.inputs}, dict[Storage, Storage](), []
    for node in reversed(graph.nodes):
        outputs = {name: view for name, view in node.on(names).operands.items() if name in node.problem.outputs}
        for view in node.outputs:
            if view.storage not in inputs and is_whole(view) and not node.problem.chain.reads_dst:
                names[view.storage] = Placeholder(view.desc.nbytes)
        nodes.append(Node(node.problem, node.on(names).operands | outputs))
    return nodes[::-1]


def _changing(nodes: list[Node], graph: Graph) -> set[object]:
    """The memories that are written and are no values."""
    writes = Counter(view.storage for node in nodes for view in node.outputs)
    seen, changing = {x.storage for x in graph.inputs}, set()
    for node in nodes:
        seen.update(view.storage for view in node.reads.values())
        for view in node.outputs:
            if writes[view.storage] > 1 or view.storage in seen or not is_whole(view) or not view.desc.size:
                changing.add(_memory(view))
    return changing


def _memory(view: View) -> object:
    return view.storage if isinstance(view.storage, Placeholder) else view.storage.origin()[0]
