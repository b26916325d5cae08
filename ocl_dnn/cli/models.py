"""Running, timing, profiling and tuning an ONNX model."""

import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import Progress

from ..api.creation import asarray
from ..core import checks, dtypes
from ..core.errors import InvalidArgument
from ..onnx import Session
from ..onnx.graph import ValueInfo
from ..runtime.engine import Engine
from . import syntax
from .measure import seconds_per_call


def run_model(path: Path, words: Sequence[str], engine: Engine, precision: str | None, profile: bool) -> None:
    start = time.perf_counter()
    session, feeds, results = _first_run(path, words, engine, precision, 0)
    loading = time.perf_counter() - start
    print(f"device:     {engine.device.name}")
    for name, x in feeds.items():
        print(f"input:      {name} {x.dtype}{list(x.shape)}")
    for info, y in zip(session.get_outputs(), results, strict=True):
        values = f", from {float(y.min()):.4g} to {float(y.max()):.4g}" if y.size else ""
        print(f"output:     {info.name} {y.dtype}{list(y.shape)}{values}")
    print(f"first run:  {loading:.2f} s, with loading and compiling")
    resident = {name: asarray(x, engine=engine) for name, x in feeds.items()}
    for label, call in (
        ("from NumPy:", lambda: session.run(None, feeds)),
        ("on device: ", lambda: session.run_on_device(None, resident)),
    ):
        first = session.programs
        seconds = seconds_per_call(call, engine.finish)
        caveat = "" if session.programs == first else ", which may include compiling: its shapes vary from run to run"
        print(f"{label} {1e3 * seconds:.3f} ms{caveat}")
    if profile:
        print(session.profile(resident))


def tune_model(path: Path, words: Sequence[str], engine: Engine, precision: str | None, seconds: float) -> None:
    print(f"device:  {engine.device.name}")
    for label, budget in ("untuned:", 0), ("tuned:  ", seconds):
        session, feeds, _ = _first_run(path, words, engine, precision, budget)
        resident = {name: asarray(x, engine=engine) for name, x in feeds.items()}
        print(f"{label} {1e3 * seconds_per_call(partial(session.run_on_device, None, resident), engine.finish):.3f} ms")


def _first_run(
    path: Path, words: Sequence[str], engine: Engine, precision: str | None, tune: float
) -> tuple[Session, dict[str, np.ndarray], list[np.ndarray]]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("tuning" if tune else "compiling", total=None)
        session = Session(
            path,
            engine=engine,
            precision=precision,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
            tune=tune,
        )
        feeds = _feeds(session.get_inputs(), words, engine)
        return session, feeds, session.run(None, feeds)


def _feeds(inputs: Sequence[ValueInfo], words: Sequence[str], engine: Engine) -> dict[str, np.ndarray]:
    known = [info.name for info in inputs] + [
        dim for info in inputs for dim in info.shape or () if isinstance(dim, str)
    ]
    given = {}
    for name, equals, value in (word.partition("=") for word in words):
        if not equals:
            raise InvalidArgument(f"{name!r} must be INPUT=SHAPE, INPUT=FILE.npy or DIM=EXTENT")
        given[checks.choice("the name before =", name, dict.fromkeys(known))] = value
    return {info.name: _feed(info, given, engine) for info in inputs}


def _feed(info: ValueInfo, given: dict[str, str], engine: Engine) -> np.ndarray:
    """Floats are random. Integers are 1, which suits a mask, a length and a token alike."""
    shape: Any = syntax.shape(given[info.name]) if info.name in given else _declared_shape(info, given)
    if shape is None:
        return syntax.array_file(given[info.name])
    engine.pool.check_size(math.prod(shape) * info.dtype.itemsize)
    if dtypes.is_float(info.dtype):
        return np.asarray(np.random.default_rng(0).standard_normal(shape, np.float32), info.dtype)
    return np.ones(shape, info.dtype)


def _declared_shape(info: ValueInfo, given: dict[str, str]) -> list[int]:
    if info.shape is None:
        raise InvalidArgument(f"the model gives no shape for {info.name}; pass one, as in {info.name}=1x3x224x224")
    return [
        dim
        if isinstance(dim, int)
        else checks.integer(f"dim {dim}", syntax.parameter(given.get(dim or "", "1")), 0, 2**62)
        for dim in info.shape
    ]
