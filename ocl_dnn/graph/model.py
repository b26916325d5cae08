"""A recorded function: problems in order, and the memory that they read and write."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ..api.tensor import Tensor
from ..core.errors import InvalidArgument
from ..core.problems.base import Problem
from ..runtime.memory import Frozen, Storage, View


class Placeholder(Storage):
    """Memory that a recording speaks of: an input's, an intermediate's, or an uploaded array's."""

    __slots__ = ("initial", "nbytes")

    def __init__(self, nbytes: int, initial: "Constant | None" = None) -> None:
        self.nbytes, self.initial, self.events = nbytes, initial, None

    def origin(self) -> tuple[int, int]:
        return -id(self), 0

    def __getattr__(self, name: str) -> Any:
        if name != "buffer":
            raise AttributeError(name)
        raise InvalidArgument("this Tensor was made while compile() recorded, and has no values; return it from fn")


class Constant(Placeholder):
    """A snapshot: bytes on the host, or a copy on the device. Equal keys mean equal contents."""

    __slots__ = ("contents", "key")

    def __init__(self, nbytes: int, key: bytes, contents: Any) -> None:
        super().__init__(nbytes)
        self.key, self.contents = key, contents


def is_snapshot(storage: Storage) -> bool:
    return isinstance(storage, Constant | Frozen)


@dataclass(eq=False)
class Node:
    problem: Problem
    operands: dict[str, Any]  # views and numbers, by the problem's names and in its order

    @property
    def outputs(self) -> list[View]:
        return [self.operands[name] for name in self.problem.outputs]

    @property
    def views(self) -> dict[str, View]:
        return {name: value for name, value in self.operands.items() if isinstance(value, View)}

    @property
    def reads(self) -> dict[str, View]:
        written = () if self.problem.chain.reads_dst else self.problem.outputs
        return {name: view for name, view in self.views.items() if name not in written}

    def on(self, storages: Mapping[Storage, Storage]) -> "Node":
        """The node with these storages replaced."""
        views = {name: View(x.desc, storages.get(x.storage, x.storage), x.offset) for name, x in self.views.items()}
        return Node(self.problem, self.operands | views)


@dataclass(frozen=True)
class Graph:
    inputs: list[Tensor]
    nodes: list[Node]
    result: Any  # what fn returned: Tensors, maybe in tuples, lists and dicts
    folded: frozenset[Node] = frozenset()  # those that compute constants, and so run only once

    @property
    def written(self) -> list[Storage]:
        return list({view.storage: None for node in self.nodes for view in node.outputs})

    @property
    def returned(self) -> list[Placeholder]:
        """The memory of the result."""
        storages: dict[Any, None] = {}
        map_tensors(lambda tensor: storages.setdefault(tensor.storage), self.result)
        return list(storages)


def map_tensors(function: Callable[[Any], Any], result: Any) -> Any:
    """Rebuild fn's result with `function` applied to each array in it."""
    if isinstance(result, dict):
        return {key: map_tensors(function, value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        items = [map_tensors(function, value) for value in result]
        return getattr(type(result), "_make", type(result))(items)
    if result is None or isinstance(result, int | float | str):
        return result
    return function(result)
