"""A graph as programs. Where a shape depends on values, one program ends and the next starts."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..api.creation import asarray
from ..api.tensor import Tensor
from ..core.errors import Unsupported
from ..core.layout import plain_layout
from ..graph.program import Program
from .calls import Value
from .context import ValueNeeded
from .graph import Node, ValueInfo, needed
from .translation import Translation

MAX_READS = 64  # within one node, such as a Loop, which starts over after each


class Task(NamedTuple):
    """What all segments of a run share."""

    nodes: Sequence[Node]
    outputs: Sequence[ValueInfo]
    is_half: bool


class Start(NamedTuple):
    place: int  # of the first node
    known: Mapping[str, np.ndarray]  # the values that are on the host
    answers: tuple[np.ndarray, ...] = ()  # to the first node's reads of what it computes itself


class Split(NamedTuple):
    """Where a segment stops, and what must be read back for the next one."""

    start: Start
    tensors: list[str]  # those that live on
    read: list[str]  # the names of the tensor to read; none if it is a node's own


def as_list(outputs: Tensor | list[Tensor]) -> list[Tensor]:
    return [outputs] if isinstance(outputs, Tensor) else outputs


class Segment:
    """The nodes from a start up to the next split, for certain input shapes and values read back so far."""

    def __init__(
        self, task: Task, start: Start, tensors: Mapping[str, Tensor], compile: Callable[..., Program]
    ) -> None:
        self._task, self._start, self._names = task, start, tuple(tensors)
        self.split: Split | None = None
        self.program = compile(self._record, *tensors.values())

    def inputs(self, tensors: Mapping[str, Tensor]) -> list[Tensor]:
        return [tensors[name] for name in self._names]

    def next_start(self, value: np.ndarray) -> Start:
        assert self.split
        start = self.split.start
        if self.split.read:
            return start._replace(known={**start.known, **dict.fromkeys(self.split.read, value)})
        if len(start.answers) >= MAX_READS:
            raise Unsupported(f"{self._task.nodes[start.place]} reads back more than the limit of {MAX_READS} values")
        return start._replace(answers=(*start.answers, value))

    def _record(self, *tensors: Tensor) -> Any:
        """The outputs; or at a split, the tensors that it has made, with a node's own under the name ""."""
        task, start = self._task, self._start
        scope: dict[str, Value] = {**start.known, **dict(zip(self._names, tensors, strict=True))}
        for place in range(start.place, len(task.nodes)):
            answers = start.answers if place == start.place else ()
            try:
                Translation(place, answers, task.is_half).translate(task.nodes[place], scope)
            except ValueNeeded as stop:
                return self._stop(place, answers, scope, stop.tensor)
        outputs = [
            asarray(x := scope[info.name], dtype=info.dtype if task.is_half else None, layout=plain_layout(x.ndim))
            for info in task.outputs
        ]
        return outputs[0] if len(outputs) == 1 else outputs  # a program returns a lone Tensor soonest

    def _stop(self, place: int, answers: tuple[np.ndarray, ...], scope: Mapping[str, Value], wanted: Tensor) -> Any:
        live = sorted(needed(self._task.nodes[place:], [info.name for info in self._task.outputs]))
        tensors = {name: scope[name] for name in live if isinstance(scope[name], Tensor)}
        # On the host it could fold away one of the node's earlier reads, and the answers would be out of step.
        read = [name for name, tensor in tensors.items() if tensor is wanted and not answers]
        known = {name: scope[name] for name in live if name not in tensors}
        self.split = Split(Start(place, known, answers), [name for name in tensors if name not in read], read)
        made = {name: tensor for name, tensor in tensors.items() if name not in self._names}
        return made if read else made | {"": wanted}
