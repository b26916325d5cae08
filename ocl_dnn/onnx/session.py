"""Session: a model, ready to run."""

import functools
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache

from ..api.dispatch import copy
from ..api.intake import as_tensor
from ..api.tensor import Tensor
from ..core import checks
from ..core.errors import InvalidArgument
from ..core.layout import plain_layout
from ..graph.profile import Profile, Timing
from ..graph.program import MAX_RECORDINGS, Program, compile
from ..graph.tuning import tuning_seconds
from ..runtime.engine import Engine, default_engine
from .feeds import checked_feeds
from .graph import SEEDS, ValueInfo
from .loading import load
from .rerun import Rerun
from .segments import Segment, Start, Task, as_list


class Session:
    """An ONNX model on an engine, with onnxruntime's interface. Thread-safe.

    `path_or_model` is a path, a file's bytes or a ModelProto. `precision="float16"` runs a float32 model in half
    precision. Kernels are built at the first run with each set of input shapes, which reports to `progress` as
    `compile` does. `tune` is `compile`'s too.
    """

    def __init__(
        self,
        path_or_model: Any,
        *,
        engine: Engine | None = None,
        precision: str | None = None,
        progress: Callable[[int, int], None] | None = None,
        tune: bool | float = False,
    ) -> None:
        if engine is not None and not isinstance(engine, Engine):
            raise InvalidArgument(f"engine is {engine!r}; it must be an ocl_dnn.Engine")
        self._is_half = precision is not None and bool(checks.choice("precision", precision, ("float16",)))
        self._tuning_seconds = tuning_seconds(tune)
        self._model, self._progress = load(path_or_model), progress
        self.engine = engine or default_engine()
        self.programs: list[Program] = []  # those of the latest run: one, and another after each split
        self._first_program: Program | None = None
        self._rerun: Rerun | None = None
        self._segments: dict[int, LRUCache[Any, Segment]] = defaultdict(lambda: LRUCache(MAX_RECORDINGS))  # by depth
        self._is_random, self._runs = SEEDS in self._model.graph.captures, 0
        self._nodes_for = functools.lru_cache(MAX_RECORDINGS)(self._model.graph.nodes_for)
        self._lock = threading.Lock()

    def get_inputs(self) -> list[ValueInfo]:
        return [info for name, info in self._model.inputs.items() if name not in self._model.graph.constants]

    def get_outputs(self) -> list[ValueInfo]:
        return list(self._model.outputs.values())

    def run(self, output_names: Sequence[str] | None, feeds: Mapping[str, Any]) -> list[np.ndarray]:
        """The named outputs, or all of them, as NumPy arrays. `feeds` holds an array or a Tensor for each input."""
        return [tensor.numpy() for tensor in self.run_on_device(output_names, feeds)]

    def run_on_device(self, output_names: Sequence[str] | None, feeds: Mapping[str, Any]) -> list[Tensor]:
        """As `run`, but it returns Tensors, and waits only at splits."""
        results = rerun.run(output_names, feeds) if (rerun := self._rerun) else None
        return results or self._run(output_names, feeds)

    def profile(self, feeds: Mapping[str, Any]) -> Profile:
        """The time of each kernel of a run, by the device's clock."""
        timings: list[Timing] = []
        self._run(None, feeds, timings)
        return Profile(timings)

    def _run(self, output_names: Any, feeds: Any, timings: list[Timing] | None = None) -> list[Tensor]:
        names, given = self._output_names(output_names), checked_feeds(self._model, feeds)
        if self._is_random:
            given[SEEDS] = self._next_seeds()
        tensors = {name: self._tensor(name, value) for name, value in given.items()}
        key: Any = names, tuple((name, tensor.shape) for name, tensor in tensors.items())
        start: Callable[[], Start] = functools.partial(Start, 0, self._model.graph.constants)
        programs: list[Program] = []
        while True:
            segment = self._segment(len(programs), key, names, start, tensors)
            programs.append(segment.program)
            results = segment.program(*segment.inputs(tensors))
            if timings is not None:
                timings += segment.program.profile(*segment.inputs(tensors))
            if not segment.split:
                is_repeatable = len(programs) == 1 and not self._is_random
                self.programs, self._rerun = (
                    programs,
                    Rerun(segment, output_names, tensors) if is_repeatable else None,
                )
                return as_list(results)
            tensors |= results
            read = next(iter(segment.split.read), "")
            value = np.array(
                given[read] if isinstance(given.get(read), np.ndarray) else tensors[read], tensors[read].dtype
            )
            tensors = {name: tensors[name] for name in segment.split.tensors}
            key, start = (segment, value.tobytes()), functools.partial(segment.next_start, value)

    def _tensor(self, name: str, feed: Any) -> Tensor:
        """Without blocks, which most operators' views could not cut."""
        tensor = as_tensor(feed, self.engine, f"input {name!r}")
        return copy(tensor, plain_layout(tensor.ndim)) if tensor.desc.layout.blocks else tensor

    def _segment(
        self, depth: int, key: Any, names: tuple[str, ...], start: Callable[[], Start], tensors: Mapping[str, Tensor]
    ) -> Segment:
        with self._lock:
            segment = self._segments[depth].get(key)
            if segment is None:
                outputs = [self._model.outputs[name] for name in names]
                task = Task(self._nodes_for(names), outputs, self._is_half)
                segment = self._segments[depth][key] = Segment(task, start(), tensors, self._compile)
        return segment

    def _compile(self, fn: Callable[..., Any], *examples: Tensor) -> Program:
        with self.engine:
            program = compile(
                fn, *examples, progress=self._progress, share=self._first_program, tune=self._tuning_seconds
            )
        self._first_program = self._first_program or program
        return program

    def _next_seeds(self) -> np.ndarray:
        with self._lock:
            self._runs += 1
            return np.array([secrets.randbits(63), self._runs], np.int64)

    def _output_names(self, names: Any) -> tuple[str, ...]:
        known = self._model.outputs
        if names is not None and not isinstance(names, list | tuple):
            raise InvalidArgument(f"output_names is {names!r}; it must be a list of names, or None for all")
        return (
            tuple(checks.choice("an output name", name, known) for name in names)
            if names
            else self._model.graph.outputs
        )
