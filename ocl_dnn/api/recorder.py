"""The hook through which `compile` sees this thread's calls."""

import threading
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from ..core.errors import InvalidArgument
from ..core.problems.base import Problem
from ..runtime.engine import Engine
from ..runtime.memory import Storage


class Recorder(Protocol):
    engine: Engine

    def allocate(self, nbytes: int) -> Storage: ...

    def upload(self, data: Callable[[], np.ndarray], source: np.ndarray, dtype: np.dtype) -> Storage: ...

    def record(self, problem: Problem, operands: list[Any]) -> None: ...


class _Active(threading.local):
    recorder: Recorder | None = None


active = _Active()


def refuse_while_recording(action: str) -> None:
    if active.recorder:
        raise InvalidArgument(f"{action} needs a value, and there are none while compile() records")
