"""Times a case's contenders side by side, after checking each against the reference."""

import itertools
import statistics
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

import ocl_dnn as dnn
from ocl_dnn.cli.measure import batch_timer
from ocl_dnn.reference.accuracy import disagreement

OURS = "ocl_dnn"
GRAPH = " graph"  # ends the name of a peer under CUDA graph replay
_ROUNDS = 7


class Contender(NamedTuple):
    call: Callable[[], Any]
    wait: Callable[[], object]
    sample: Callable[[Any], np.ndarray]  # from what `call` returns to the part that is checked
    slack: float = 1  # times the usual tolerance, for a peer that rounds between stages
    calls: int = 1  # how many times `call` does the work, as a captured graph may
    setting: Callable[[], AbstractContextManager[object]] = nullcontext  # entered around its turns


class Work(NamedTuple):
    """A case for the suites that take it through each of our interfaces."""

    function: Callable[..., Any]
    inputs: Sequence[Any]
    model: Callable[[], Any]  # gives an `OnnxModel`


@dataclass
class Contest:
    expected: np.ndarray
    contenders: dict[str, Contender]
    bytes_moved: int = 0
    flops: int = 0
    implementation: str = ""
    work: Work | None = None


class Case(Protocol):
    name: str

    def build(self) -> None:
        """Compile what the case needs. Runs in another process, to fill the disk caches."""

    def contest(self, peers: bool) -> Contest: ...


@dataclass
class Row:
    name: str
    implementation: str
    bytes_moved: int
    flops: int
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def best_peer(self) -> str | None:
        return min((name for name in self.seconds if not name.startswith(OURS)), key=self.seconds.get, default=None)

    @property
    def speedup(self) -> float | None:
        return self.best_peer and self.seconds[self.best_peer] / self.seconds[OURS]


def engine_for(portable: bool) -> dnn.Engine:
    """On the default engine's queue, since a GPU takes long to make a context, and to switch to another."""
    default = dnn.default_engine()
    return dnn.Engine(queue=default.queue, portable=True) if portable else default


def measure(case: Case, peers: bool = True, budget: float = 0.1, rest: float = 0) -> Row:
    """Contenders take turns, so that a drift in the clocks or the load meets them all.

    `rest` is for PyTorch's threads, which spin on after its turn and would slow down the next contender.
    """
    contest, timers = case.contest(peers), {}
    for name, contender in contest.contenders.items():
        with contender.setting():
            result = contender.call()
            contender.wait()
            error, allowed = disagreement(contender.sample(result), contest.expected)
            if not error <= allowed * contender.slack:
                raise AssertionError(f"{case.name}: {name} is off by {error:.1e}")
            del result
            timers[name] = batch_timer(contender.call, contender.wait, budget / _ROUNDS)
    times: dict[str, list[float]] = {name: [] for name in timers}
    for _, (name, contender) in itertools.product(range(_ROUNDS), contest.contenders.items()):
        with contender.setting():
            contender.call()  # a GPU's switch from one library's context to another's belongs to neither
            contender.wait()
            times[name].append(timers[name]() / contender.calls)
        time.sleep(rest if name == "PyTorch" else 0)
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    return Row(case.name, contest.implementation, contest.bytes_moved, contest.flops, medians)
