"""Walking a primitive's implementations, fastest first."""

import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from cachetools import LRUCache

from ..core.abilities import Abilities
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems.base import Problem

# By name, fastest first. Each returns a plan, or raises Unsupported with its reason.
Implementation = Callable[[Any, Abilities], Plan]
Implementations = Mapping[str, Implementation]

_MAX_REMEMBERED = 4096


class PlanMemory:
    """The implementations' latest answers. A function's next recording asks for many again, such as its packings."""

    def __init__(self) -> None:
        self._answers: LRUCache[tuple[Any, ...], Plan | str] = LRUCache(_MAX_REMEMBERED)
        self._lock = threading.Lock()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """For this thread's plans, and those that they nest."""
        token = _memory.set(self)
        try:
            yield
        finally:
            _memory.reset(token)

    def plan(self, implementation: Implementation, problem: Problem, device: Abilities) -> Plan:
        key = implementation, problem.key, device
        with self._lock:
            answer = self._answers.get(key)
        if answer is None:
            try:
                answer = implementation(problem, device)
            except Unsupported as reason:
                answer = str(reason)
            with self._lock:
                self._answers[key] = answer
        if isinstance(answer, str):
            raise Unsupported(answer)
        return answer


_memory: ContextVar[PlanMemory | None] = ContextVar("plan memory", default=None)


class Refusals:
    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._reasons: list[str] = []

    def add(self, name: str, reason: object) -> None:
        self._reasons.append(f"{name} refused: {reason}")

    def error(self) -> Unsupported:
        return Unsupported(f"no implementation runs {self._problem}{self}")

    def __str__(self) -> str:
        return "".join(f"; {reason}" for reason in self._reasons)


def accepted(
    implementations: Implementations, problem: Problem, device: Abilities, refusals: Refusals
) -> Iterator[tuple[str, Plan]]:
    memory = _memory.get()
    for name, implementation in implementations.items():
        try:
            yield name, memory.plan(implementation, problem, device) if memory else implementation(problem, device)
        except Unsupported as reason:
            refusals.add(name, reason)


def first_plan(implementations: Implementations, problem: Problem, device: Abilities) -> Plan:
    """For a plan that nests another."""
    refusals = Refusals(problem)
    for _, plan in accepted(implementations, problem, device, refusals):
        return plan
    raise refusals.error()
