"""Searching for each call's fastest implementation and tile, and remembering the winners on disk."""

import json
import logging
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from ..core import checks
from ..core.abilities import GUESSES
from ..core.errors import DeviceError, OutOfMemory
from ..core.plan import Plan
from ..primitives import Refusals, plans
from ..runtime import cache
from ..runtime.engine import Engine
from ..runtime.launch import Executable
from .building import Progress
from .trials import Call, Trial

log = logging.getLogger("ocl_dnn.tuner")

DEFAULT_SECONDS = 60.0
_MAX_KEPT_BYTES = 1 << 30  # of trials' operands
_GAIN = 0.97  # of the time to beat; anything less is noise
_HOPELESS = 2  # times the best, from which on an implementation's other guesses are not tried


def tuning_seconds(tune: Any) -> float:
    return DEFAULT_SECONDS * tune if isinstance(tune, bool) else checks.finite("tune", tune, minimum=0)


def tuned(calls: Sequence[Call], engine: Engine, seconds: float, progress: Progress | None) -> list[Executable]:
    """An executable for each call. Every call's likeliest candidates are tried before any call's next ones."""
    deadline = time.monotonic() + seconds
    searches = {_identity(call): _Search(call, engine) for call in calls}
    unknown = [search for search in searches.values() if search.call.takes_random_operands]
    unknown = [search for search in unknown if not search.recall(seconds)]
    if unknown:
        with engine.compiler.in_processes():
            _run_rounds(unknown, engine, deadline, progress)
    for search in unknown:
        search.remember(seconds if time.monotonic() > deadline else float("inf"))
    return [searches[_identity(call)].best.twin(engine) for call in calls]


def _run_rounds(searches: Sequence["_Search"], engine: Engine, deadline: float, progress: Progress | None) -> None:
    pool, room = ThreadPoolExecutor(), min(engine.abilities.max_allocation, _MAX_KEPT_BYTES)
    try:
        for guess in range(GUESSES):
            # Builds would disturb the timing, so a round's all come first.
            offers = list(pool.map(partial(_Search.built, guess=guess, deadline=deadline), searches))
            for place, (search, candidates) in enumerate(zip(searches, offers, strict=True), 1):
                with engine.lock, suppress(OutOfMemory):
                    search.compare(guess, candidates, deadline)
                if sum(other.trial.nbytes for other in searches if other.trial) > room:
                    search.trial = None
                if progress:
                    progress(guess * len(searches) + place, GUESSES * len(searches))
    finally:
        pool.shutdown(cancel_futures=True)
        for search in searches:
            search.trial = None
    engine.release_memory()


def _identity(call: Call) -> str:
    return f"{call.problem.key} {sorted(call.constants)}"


def _digest(plan: Plan) -> str:
    return cache.cache_key(*(f"{k.source} {k.groups} {[x.value for x in k.arguments]}" for k in plan.kernels))


class _Search:
    def __init__(self, call: Call, engine: Engine) -> None:
        self.call, self._engine = call, engine
        self.best, self._guess = call.default, 0
        self.trial: Trial | None = None  # kept from round to round, since filling it takes longer than timing
        self._seen, self._hopeless = {_digest(call.default.plan)}, set[str]()
        self._key = cache.cache_key(
            "tuning", _identity(call), *self._seen, repr(engine.abilities), *engine.compiler.target
        )

    def recall(self, seconds: float) -> bool:
        """Take the winner of a search that had as much time, if the planner still offers the very same."""
        if not (record := cache.read(self._key)):
            return False
        name, guess, digest, searched = json.loads(record)
        for found, plan in self._plans(guess):
            if (found, _digest(plan)) == (name, digest) and (executable := self._executable(name, plan)):
                self.best, self._guess = executable, guess
                return bool(searched >= seconds)
        return False

    def remember(self, seconds: float) -> None:
        record = self.best.implementation, self._guess, _digest(self.best.plan), seconds
        cache.write(self._key, json.dumps(record).encode())

    def built(self, guess: int, deadline: float) -> list[Executable]:
        candidates = []
        for name, plan in self._plans(guess) if time.monotonic() < deadline else ():
            if name not in self._hopeless and (digest := _digest(plan)) not in self._seen:
                self._seen.add(digest)
                candidates.append(self._executable(name, plan))
        return [candidate for candidate in candidates if candidate]

    def compare(self, guess: int, candidates: Sequence[Executable], deadline: float) -> None:
        if not candidates or time.monotonic() > deadline:
            return
        trial = self.trial = self.trial or Trial(self.call, self._engine)
        for candidate in candidates:
            name, ratio = candidate.implementation, trial.seconds(candidate) / trial.seconds(self.best)
            log.debug("%s: guess %d of %s takes %.2f of the best time", self.call.problem, guess, name, ratio)
            if ratio > _HOPELESS and name != self.best.implementation:
                self._hopeless.add(name)
            elif ratio < _GAIN and trial.seconds(self.best) * _GAIN > trial.seconds(candidate):
                if trial.agrees(candidate):
                    self.best, self._guess = candidate, guess
                else:
                    log.warning("%s: guess %d of %s gives another result", self.call.problem, guess, name)

    def _plans(self, guess: int) -> list[tuple[str, Plan]]:
        problem = self.call.problem
        return list(plans(problem, replace(self._engine.abilities, guess=guess), Refusals(problem), None))

    def _executable(self, name: str, plan: Plan) -> Executable | None:
        problem = self.call.problem
        try:
            return Executable(self._engine, plan, problem.operands, name, f"{problem}: ran {name}, as tuned")
        except DeviceError as error:
            log.warning("%s: the driver refused %s: %s", problem, name, error)
            return None
