"""Planning and building the kernels of many problems at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed

from ..api.dispatch import prepare
from ..core.problems.base import Problem
from ..runtime.engine import Engine
from ..runtime.launch import Executable

Progress = Callable[[int, int], object]


def build(
    problems: Sequence[Problem], engine: Engine, implementation: str | None, progress: Progress | None
) -> list[Executable]:
    """An executable for each problem. Equal ones share a plan, but no kernel object, since those hold arguments."""
    distinct = {problem.key: problem for problem in problems}
    pool = ThreadPoolExecutor()  # drivers build without Python's lock
    try:
        futures = {key: pool.submit(prepare, problem, engine, implementation) for key, problem in distinct.items()}
        if progress:
            progress(0, len(futures))
            for done, future in enumerate(as_completed(futures.values()), 1):
                future.result()
                progress(done, len(futures))
        built = {key: future.result() for key, future in futures.items()}
    finally:
        pool.shutdown(cancel_futures=True)

    def own(problem: Problem) -> Executable:
        first = built[problem.key]
        if distinct.pop(problem.key, None):
            return first
        return Executable(engine, first.plan, problem.operands, first.implementation, first.report)

    return [own(problem) for problem in problems]
