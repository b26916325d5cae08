"""Planning and building the kernels of many problems at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack

from ..api.dispatch import prepare
from ..core.problems.base import Problem
from ..runtime.engine import Engine
from ..runtime.launch import Executable

Progress = Callable[[int, int], object]

_MANY = 8  # problems, from which on it pays to start processes


def build(
    problems: Sequence[Problem], engine: Engine, implementation: str | None, progress: Progress | None
) -> list[Executable]:
    """An executable for each problem. Equal ones share a plan, but no kernel object, since those hold arguments."""
    distinct = {problem.key: problem for problem in problems}
    with ExitStack() as stack:
        if len(distinct) >= _MANY:
            stack.enter_context(engine.compiler.in_processes())
        pool = ThreadPoolExecutor()  # drivers build without Python's lock
        stack.callback(pool.shutdown, cancel_futures=True)
        futures = {key: pool.submit(prepare, problem, engine, implementation) for key, problem in distinct.items()}
        if progress:
            progress(0, len(futures))
            for done, future in enumerate(as_completed(futures.values()), 1):
                future.result()
                progress(done, len(futures))
        built = {key: future.result() for key, future in futures.items()}

    def own(problem: Problem) -> Executable:
        first = built[problem.key]
        if distinct.pop(problem.key, None):
            return first
        return Executable(engine, first.plan, problem.operands, first.implementation, first.report)

    return [own(problem) for problem in problems]
