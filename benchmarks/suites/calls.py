"""What a call costs the host: tiny problems back to back, with and without the driver's launch."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.runtime.command import Command

from ..harness import OURS, Contender, Contest

_X = np.random.default_rng(0).standard_normal((16, 16), np.float32)


def _relu(library: Any, x: Any) -> Any:
    return library.eltwise(x, "relu")


def _ten_relus(library: Any, x: Any) -> Any:
    for _ in range(10):
        x = _relu(library, x)
    return x


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "relu": _relu,
    "binary": lambda library, x: library.binary(x, x, "mul"),
    "LRN with 2 post-ops": lambda library, x: library.lrn(x, post_ops=[post.eltwise("relu"), post.binary("mul", x)]),
    "matmul": lambda library, x: library.matmul(x, x),
    "10 relus": _ten_relus,
    "binary of two inputs": lambda library, x, y: library.binary(x, y, "mul"),
}


@dataclass(frozen=True)
class CallCase:
    function: str
    compiled: bool

    @property
    def name(self) -> str:
        return f"{self.function}, {'compiled' if self.compiled else 'eager'}"

    def build(self) -> None:
        self.contest(peers=False)

    def contest(self, peers: bool) -> Contest:
        function, x = _FUNCTIONS[self.function], dnn.asarray(_X)
        inputs = [x] * (function.__code__.co_argcount - 1)
        program, result = dnn.compile(partial(function, dnn), *inputs, rewrite=False), function(dnn, *inputs)
        call = partial(program, *inputs) if self.compiled else partial(function, dnn, *inputs)
        ours = Contender(call, x.engine.finish, np.asarray)
        contenders = {
            OURS: ours,
            f"{OURS}'s Python": ours._replace(sample=lambda _: result.numpy(), setting=_no_launch),
        }
        return Contest(function(dnn.reference, *inputs), contenders, implementation=program.kernels[-1].implementation)


def _no_launch() -> AbstractContextManager[object]:
    return mock.patch.object(Command, "enqueue", lambda command: None)


def cases(is_cpu: bool) -> list[CallCase]:
    eager = [CallCase(name, compiled=False) for name in list(_FUNCTIONS)[:-2]]
    return eager + [CallCase(name, compiled=True) for name in ("relu", "binary of two inputs", "10 relus")]
