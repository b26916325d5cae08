"""compile(), and the program that it returns."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from cachetools import LRUCache

from ..api.intake import as_tensor, engine_of
from ..api.tensor import Tensor
from ..core.errors import InvalidArgument
from ..primitives import check_implementation_name
from .constants import Constants
from .recording import Placeholder, record
from .replay import MISMATCH, Kernel, Replay, signature

MAX_RECORDINGS = 32


class Program:
    """A recorded function. A call only launches its kernels, and returns fresh Tensors. Thread-safe."""

    def __init__(self, fn: Callable[..., Any], examples: Sequence[Any], implementation: str | None) -> None:
        self.engine = engine_of(examples)
        self._fn, self._arity, self._implementation = fn, len(examples), implementation
        self._constants = Constants(self.engine)
        self._replays: LRUCache[tuple[Any, ...], Replay] = LRUCache(MAX_RECORDINGS)
        self._lock = threading.RLock()
        self._latest = self._replay_for(self._tensors(examples))

    @property
    def kernels(self) -> list[Kernel]:
        """What a call with the latest input shapes launches."""
        return list(self._latest.kernels)

    def __call__(self, *inputs: Any) -> Any:
        result = self._latest.run(inputs)
        if result is MISMATCH:
            inputs = self._tensors(inputs)
            replay = self._latest = self._replay_for(inputs)
            return replay.run(inputs)
        return result

    def _tensors(self, values: Sequence[Any]) -> tuple[Tensor, ...]:
        return tuple(as_tensor(value, self.engine, f"input {place}") for place, value in enumerate(values))

    def _replay_for(self, inputs: Sequence[Tensor]) -> Replay:
        if len(inputs) != self._arity:
            raise InvalidArgument(f"the program takes {self._arity} inputs, not {len(inputs)}")
        with self._lock:
            replay = self._replays.get(key := signature(inputs))
            if replay is None:
                graph = record(self._fn, inputs, self.engine, self._constants)
                if self._constants.keep_live(s for s in graph.written if not isinstance(s, Placeholder)):
                    self._replays.clear()
                replay = self._replays[key] = Replay(graph, self.engine, self._constants, self._implementation)
        return replay


def compile(fn: Callable[..., Any], *examples: Any, implementation: str | None = None) -> Program:
    """Record `fn(*examples)`, build its kernels and bind their arguments. Nothing is written while recording.

    `implementation` names one to use for every call whose primitive has it, in place of the fastest that accepts.
    """
    if not callable(fn):
        raise InvalidArgument(f"fn is {fn!r}; it must be callable")
    if implementation is not None:
        check_implementation_name(implementation)
    return Program(fn, examples, implementation)
