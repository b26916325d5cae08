"""The table of operators, each with the function that translates it."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, TypeVar

from ...core.errors import Unsupported
from ..graph import Node

Function = TypeVar("Function", bound=Callable[..., Any])


class Operator(NamedTuple):
    """Its function takes a `Context`, the inputs in order, and the attributes by name.

    It returns a value for each output, or NotImplemented to have the node run as ONNX's function for it.
    """

    function: Callable[..., Any]
    signature: inspect.Signature
    only: Mapping[str, Collection[Any]]  # the attributes that are limited, with the values that are built
    max_outputs: int | None
    note: str  # for the manual's table

    def check(self, node: Node) -> None:
        """An attribute that the function does not name is refused, so that none is ever ignored."""
        for name, value in node.attributes.items():
            if name not in self.signature.parameters:
                raise Unsupported(f"{node.operator} with the attribute {name}")
            if name in self.only and value not in self.only[name]:
                raise Unsupported(f"{node.operator} with {name}={value!r}")
        if self.max_outputs and any(node.outputs[self.max_outputs :]):
            raise Unsupported(f"{node.operator} with more outputs than {self.max_outputs}")
        try:
            self.signature.bind(None, *node.inputs, **node.attributes)
        except TypeError as error:
            raise Unsupported(f"{node.operator} in this form ({error})") from error


OPERATORS: dict[str, Operator] = {}


def operator(
    *names: str, only: Mapping[str, Collection[Any]] | None = None, max_outputs: int | None = None, note: str = ""
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        for name in names:
            OPERATORS[name] = Operator(function, inspect.signature(function), only or {}, max_outputs, note)
        return function

    return register


def family(function: Callable[..., Any], members: Mapping[str, Any], note: str = "") -> None:
    """Operators that differ only in the function's first argument."""
    for name, argument in members.items():
        operator(name, note=note)(functools.partial(function, argument))
