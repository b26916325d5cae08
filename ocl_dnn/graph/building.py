"""Planning and building the kernels of many problems at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from typing import NamedTuple

from ..api.dispatch import prepare
from ..core.abilities import Abilities
from ..core.plan import Plan
from ..core.problems.base import Problem
from ..primitives import Refusals, plans
from ..primitives.choice import PlanMemory
from ..runtime.engine import Engine
from ..runtime.launch import Executable

Progress = Callable[[int, int], object]

_MANY = 8  # problems, from which on it pays to start processes


class Request(NamedTuple):
    problem: Problem
    device: Abilities  # to plan for

    @property
    def key(self) -> tuple[str, Abilities]:
        return self.problem.key, self.device

    def first_plan(self, implementation: str | None, memory: PlanMemory) -> Plan:
        """What will run, unless the driver refuses it."""
        with memory.in_use():
            return next(plans(self.problem, self.device, Refusals(self.problem), implementation), ("", Plan()))[1]


def build(
    requests: Sequence[Request],
    engine: Engine,
    implementation: str | None,
    progress: Progress | None,
    memory: PlanMemory,
) -> list[Executable]:
    """An executable for each request. Equal ones share a plan, but no kernel object, since those hold arguments."""
    distinct = {request.key: request for request in requests}
    built: dict[object, Executable] = {}

    def prepared(request: Request) -> Executable:
        with memory.in_use():
            return prepare(request.problem, engine, implementation, request.device)

    def note(key: object, executable: Executable) -> None:
        built[key] = executable
        if progress:
            progress(len(built), len(distinct))

    with ExitStack() as stack:
        if len(distinct) >= _MANY:
            stack.enter_context(engine.compiler.in_processes())
        pool = ThreadPoolExecutor()  # drivers build without Python's lock, but planners would only fight over it
        stack.callback(pool.shutdown, cancel_futures=True)
        if progress:
            progress(0, len(distinct))
        pending = {}
        for key, request in distinct.items():
            if all(engine.compiler.has(kernel.source) for kernel in request.first_plan(implementation, memory).kernels):
                note(key, prepared(request))
            else:
                pending[pool.submit(prepared, request)] = key
        for future in as_completed(pending):
            note(pending[future], future.result())
    return [built[r.key] if distinct.pop(r.key, None) else built[r.key].twin(engine) for r in requests]
