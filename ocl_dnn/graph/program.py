"""compile(), and the program that it returns."""

import statistics
import threading
from collections.abc import Callable, Sequence
from typing import Any

from cachetools import LRUCache

from ..api.intake import as_tensor, engine_of
from ..api.recorder import refuse_while_recording
from ..api.tensor import Tensor
from ..core import checks
from ..core.errors import InvalidArgument
from ..primitives import check_implementation_name
from .building import Progress
from .constants import Constants
from .model import Placeholder
from .passes import optimised
from .profile import Profile, Timing
from .recording import record, with_snapshots
from .replay import MISMATCH, Kernel, Replay, signature
from .schedule import Schedule
from .tuning import tuning_seconds
from .workspace import Workspace

MAX_RECORDINGS = 32


class Program:
    """A recorded function. A call only launches its kernels, and returns fresh Tensors. Thread-safe."""

    def __init__(
        self,
        fn: Callable[..., Any],
        examples: Sequence[Any],
        implementation: str | None,
        progress: Progress | None,
        share: "Program | None",
        rewrite: bool,
        tuning_seconds: float,
    ) -> None:
        self.engine = engine_of(examples)
        self._fn, self._arity, self._implementation = fn, len(examples), implementation
        self._progress, self._rewrites = progress, rewrite and not implementation
        self._tuning_seconds = tuning_seconds
        if share and share.engine is not self.engine:
            raise InvalidArgument(f"share was compiled for another engine than {self.engine}")
        self._constants: Constants = share._constants if share else Constants(self.engine)
        self._workspace: Workspace = share._workspace if share else Workspace(self.engine)
        self._replays: LRUCache[tuple[Any, ...], Replay] = LRUCache(MAX_RECORDINGS)
        self._lock: threading.RLock = share._lock if share else threading.RLock()
        self._latest = self._replay_for(self._tensors(examples))

    @property
    def kernels(self) -> list[Kernel]:
        """What a call with the latest input shapes runs."""
        return list(self._latest.kernels)

    @property
    def launches(self) -> int:
        """Of a call with the latest input shapes. A relay runs many kernels in one."""
        return self._latest.launches

    @property
    def nbytes(self) -> int:
        """The device memory that it holds for the latest input shapes: constants and intermediates."""
        return self._latest.nbytes

    def __call__(self, *inputs: Any) -> Any:
        result = self._latest.shortcut(inputs)
        if result is not None:
            return result
        result = self._latest.run(inputs)
        if result is MISMATCH:
            inputs = self._tensors(inputs)
            replay = self._latest = self._replay_for(inputs)
            return replay.run(inputs)
        return result

    def profile(self, *inputs: Any, repeats: int = 5) -> Profile:
        """Call the program `repeats` times, and give each kernel's median time by the device's clock."""
        refuse_while_recording("profile()")
        repeats, tensors = checks.integer("repeats", repeats, 1, 2**31), self._tensors(inputs)
        replay = self._latest = self._replay_for(tensors)
        calls = [replay.timed(tensors) for _ in range(repeats)]
        return Profile(map(Timing, replay.kernels, map(statistics.median, zip(*calls, strict=True))))

    def __str__(self) -> str:
        return "\n".join(map(str, self.kernels))

    def _tensors(self, values: Sequence[Any]) -> tuple[Tensor, ...]:
        return tuple(as_tensor(value, self.engine, f"input {place}") for place, value in enumerate(values))

    def _replay_for(self, inputs: Sequence[Tensor]) -> Replay:
        if len(inputs) != self._arity:
            raise InvalidArgument(f"the program takes {self._arity} inputs, not {len(inputs)}")
        with self._lock:
            replay = self._replays.get(key := signature(inputs))
            if replay is None:
                replay = self._replays[key] = self._record(inputs)
        return replay

    def _record(self, inputs: Sequence[Tensor]) -> Replay:
        engine, constants = self.engine, self._constants
        graph = record(self._fn, inputs, engine, constants)
        if constants.keep_live(storage for storage in graph.written if not isinstance(storage, Placeholder)):
            self._replays.clear()
        graph = with_snapshots(graph, constants)
        schedule = Schedule(
            optimised(graph, engine) if self._rewrites else graph,
            engine,
            constants,
            self._implementation,
            self._progress,
            self._tuning_seconds,
            allows_relays=self._rewrites,
        )
        return Replay(graph, schedule, engine, constants, self._workspace)


def compile(
    fn: Callable[..., Any],
    *examples: Any,
    implementation: str | None = None,
    progress: Progress | None = None,
    share: Program | None = None,
    rewrite: bool = True,
    tune: bool | float = False,
) -> Program:
    """Record `fn(*examples)`, build its kernels and bind their arguments. Nothing is written while recording.

    `implementation` names one to use for every call whose primitive has it, in place of the fastest that accepts.
    `progress(done, total)` is called as the kernels of each recording are built.
    `share` is a program with which to share constants, packed weights and the memory of intermediates.
    With `rewrite=False`, or with an `implementation`, each call keeps its own kernels and launches.
    `tune` times each call's candidates for up to a minute, or so many seconds, and remembers the fastest.
    """
    if not callable(fn):
        raise InvalidArgument(f"fn is {fn!r}; it must be callable")
    if implementation is not None:
        check_implementation_name(implementation)
    if progress is not None and not callable(progress):
        raise InvalidArgument(f"progress is {progress!r}; it must be a function of (done, total)")
    if share is not None and not isinstance(share, Program):
        raise InvalidArgument(f"share is {share!r}; it must be a program that compile() returned")
    if (seconds := tuning_seconds(tune)) and implementation:
        raise InvalidArgument("tune chooses the implementations, so it cannot go with implementation=")
    return Program(fn, examples, implementation, progress, share, checks.flag("rewrite", rewrite), seconds)
