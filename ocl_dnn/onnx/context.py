"""What an operator's function can ask about its node."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..api.tensor import Tensor
from ..core import checks
from .calls import Value
from .graph import Graph


class ValueNeeded(Exception):
    """The translation cannot go on until the device has computed this tensor."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor


@dataclass(frozen=True)
class Context:
    opset: int
    outputs: int  # up to the last one that is used
    dtype: np.dtype | None  # of the result, where half precision decides it
    is_half: bool
    answers: Iterator[np.ndarray]  # to the reads at which earlier translations of this node stopped
    run: Callable[[Graph, Sequence[Value]], list[Value]]  # a subgraph, in the node's scope
    seed: Callable[[float | None], Value]  # a new one for each call and run

    def read(self, value: Any) -> np.ndarray:
        """An input or attribute on the host. For a Tensor, the graph is split here and the node translated anew."""
        if not isinstance(value, Tensor):
            return np.asarray(value)
        answer = next(self.answers, None)
        if answer is None:
            raise ValueNeeded(value)
        return answer

    def ints(self, value: Any) -> list[int]:
        return [int(item) for item in self.read(value).reshape(-1)]

    def number(self, value: Any) -> Any:
        return self.read(value).item()

    def axes(self, value: Any, rank: int) -> list[int]:
        return [checks.axis("an axis", axis, rank) for axis in self.ints(value)]
