"""Planning and building the kernels of many problems at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

from ..api.dispatch import prepare
from ..core.plan import Plan
from ..core.problems.base import Problem
from ..primitives import Refusals, plans
from ..primitives.choice import PlanMemory
from ..runtime.engine import Engine
from ..runtime.launch import Executable

Progress = Callable[[int, int], object]

_MANY = 8  # problems, from which on it pays to start processes


def build(
    problems: Sequence[Problem],
    engine: Engine,
    implementation: str | None,
    progress: Progress | None,
    memory: PlanMemory,
) -> list[Executable]:
    """An executable for each problem. Equal ones share a plan, but no kernel object, since those hold arguments."""
    distinct = {problem.key: problem for problem in problems}
    built: dict[str, Executable] = {}

    def prepared(problem: Problem) -> Executable:
        with memory.in_use():
            return prepare(problem, engine, implementation)

    def needs_the_compiler(problem: Problem) -> bool:
        with memory.in_use():
            _, plan = next(plans(problem, engine.abilities, Refusals(problem), implementation), ("", Plan()))
        return not all(engine.compiler.has(kernel.source) for kernel in plan.kernels)

    def note(key: str, executable: Executable) -> None:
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
        for key, problem in distinct.items():
            if needs_the_compiler(problem):
                pending[pool.submit(prepared, problem)] = key
            else:
                note(key, prepared(problem))
        for future in as_completed(pending):
            note(pending[future], future.result())
    return [built[p.key] if distinct.pop(p.key, None) else built[p.key].twin(engine) for p in problems]
