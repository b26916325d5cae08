"""A model's graph as plain Python values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import onnx

from ..core import dtypes
from ..core.errors import Unsupported

SEEDS = "\0seeds"  # the input that random operators read: the session's entropy, and how often it has run
_DTYPES: dict[int, np.dtype] = {onnx.helper.np_dtype_to_tensor_dtype(dtype): dtype for dtype in dtypes.ALL}


class ValueInfo(NamedTuple):
    """An input or output. A dim is a number, a name or None, and an unknown rank has no shape."""

    name: str
    shape: list[int | str | None] | None
    dtype: np.dtype

    @property
    def type(self) -> str:
        """As onnxruntime spells it, such as "tensor(float)"."""
        return f"tensor({_type_name(onnx.helper.np_dtype_to_tensor_dtype(self.dtype))})"


@dataclass(frozen=True)
class Node:
    name: str
    operator: str
    opsets: Mapping[str, int]  # by domain
    inputs: tuple[str, ...]  # "" stands for one that is absent, as among the outputs
    outputs: tuple[str, ...]
    attributes: Mapping[str, Any]
    captures: tuple[str, ...]  # what it reads besides its inputs
    proto: onnx.NodeProto | None  # kept if its function body has to be expanded

    def __str__(self) -> str:
        return f"node {self.name!r} ({self.operator})"


@dataclass(frozen=True)
class Graph:
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    constants: Mapping[str, np.ndarray]
    nodes: tuple[Node, ...]

    @property
    def captures(self) -> set[str]:
        """The values of enclosing graphs that it reads."""
        return needed(self.nodes, self.outputs) - {*self.inputs, *self.constants}

    def nodes_for(self, outputs: Iterable[str]) -> list[Node]:
        """Those that the outputs depend on, in order."""
        wanted, kept = set(outputs), []
        for node in reversed(self.nodes):
            if wanted.intersection(node.outputs):
                wanted.update(filter(None, node.inputs), node.captures)
                kept.append(node)
        return kept[::-1]


def needed(nodes: Sequence[Node], outputs: Collection[str]) -> set[str]:
    """The values that must be there before these nodes run, for them to give the outputs."""
    names = set(outputs)
    for node in reversed(nodes):
        names.difference_update(node.outputs)
        names.update(node.inputs, node.captures)
    return names - {""}


def dtype_of(element_type: int) -> np.dtype:
    if element_type not in _DTYPES:
        raise Unsupported(f"the type {_type_name(element_type)}")
    return _DTYPES[element_type]


def _type_name(element_type: int) -> str:
    known = element_type in onnx.TensorProto.DataType.values()
    return onnx.TensorProto.DataType.Name(element_type).lower() if known else f"number {element_type}"
