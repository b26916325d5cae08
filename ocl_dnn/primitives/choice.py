"""Walking a primitive's implementations, fastest first."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..core.abilities import Abilities
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems.base import Problem

# By name, fastest first. Each returns a plan, or raises Unsupported with its reason.
Implementations = Mapping[str, Callable[[Any, Abilities], Plan]]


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
    for name, implementation in implementations.items():
        try:
            yield name, implementation(problem, device)
        except Unsupported as reason:
            refusals.add(name, reason)


def first_plan(implementations: Implementations, problem: Problem, device: Abilities) -> Plan:
    """For a plan that nests another."""
    refusals = Refusals(problem)
    for _, plan in accepted(implementations, problem, device, refusals):
        return plan
    raise refusals.error()
