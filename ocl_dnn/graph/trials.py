"""Running a call's candidates on random operands of its own, to time them and to compare their results."""

import time
from collections.abc import Set
from typing import Any, NamedTuple

import numpy as np
import pyopencl as cl

from ..core import dtypes
from ..core.desc import MAX_LANES, TensorDesc
from ..core.problems.base import Problem
from ..reference.accuracy import disagreement
from ..runtime.engine import Engine
from ..runtime.guard import driver_call
from ..runtime.launch import Executable, commands_of, enqueue
from ..runtime.memory import View
from .model import Node

_PERIOD = 100_003  # of the random values; a prime, so that no layout repeats in step with it
_SPREAD = 0.1  # small enough that a recurrent network forgets its roundings
_MAX_COMPARED = 1 << 20  # elements, spread over a result
_BATCH_SECONDS, _MAX_BATCH, _BATCHES = 2e-3, 50, 3


class Call(NamedTuple):
    problem: Problem
    node: Node
    constants: Set[str]
    default: Executable

    @property
    def takes_random_operands(self) -> bool:
        """Not indices or lengths, which decide what is done; nor padding, which must be zero."""
        inputs = [desc for desc in self.problem.inputs.values() if isinstance(desc, TensorDesc)]
        is_plain = all(desc.padded_size == desc.size for desc in inputs)
        return is_plain and not any(desc.dtype in (dtypes.S32, dtypes.S64) for desc in inputs)


class Trial:
    """It needs the engine's lock."""

    def __init__(self, call: Call, engine: Engine) -> None:
        self._call, self._engine = call, engine
        self._operands: dict[str, Any] = {
            name: self._like(value) if isinstance(value, View) else value for name, value in call.node.operands.items()
        }
        for name, view in self._operands.items():
            if isinstance(view, View) and name not in call.problem.outputs:
                self._fill(name)
        self._wanted = self._results(call.default)
        self.nbytes = sum(_bytes(view) for view in self._operands.values() if isinstance(view, View))

    def agrees(self, candidate: Executable) -> bool:
        """With the default, from which it may lie as far as two roundings do."""
        pairs = zip(self._results(candidate), self._wanted, strict=True)
        distances = (disagreement(got, want, self._call.problem) for got, want in pairs)
        return all(error <= 2 * allowed for error, allowed in distances)

    def seconds(self, candidate: Executable) -> float:
        """By the host's clock, so that each launch counts; without what `compile` runs only once."""
        held = self._bind(candidate)
        once = candidate.plan.parted(self._call.constants)[0].kernels
        commands = commands_of(launch for launch in candidate.launches if launch.plan not in once)

        def batch(calls: int) -> float:
            start = time.perf_counter()
            enqueue(self._engine, commands * calls, ())
            self._engine.finish()
            return (time.perf_counter() - start) / calls

        enqueue(self._engine, commands_of(candidate.launches), ())
        self._engine.finish()
        calls = min(_MAX_BATCH, int(_BATCH_SECONDS / batch(1)) + 1)
        fastest = min(batch(calls) for _ in range(_BATCHES))
        del held
        return fastest

    def _results(self, candidate: Executable) -> list[np.ndarray]:
        """Whole buffers, so that a result that is not written, or a gap that is, shows."""
        for name in self._call.problem.outputs:
            self._fill(name)
        candidate.run(self._engine, list(self._operands.values()), ())
        samples = []
        for view in map(self._operands.__getitem__, self._call.problem.outputs):
            values = self._engine.download(view.storage, 0, _bytes(view)).view(view.desc.dtype)
            samples.append(values[:: values.size // _MAX_COMPARED | 1].copy())
        return samples

    def _bind(self, candidate: Executable) -> list[View]:
        """Returns the temporaries, which must outlive the launches."""
        temporaries = [View(desc, self._engine.allocate(desc.nbytes)) for desc in candidate.plan.temporaries.values()]
        for launch in candidate.launches:
            launch.bind([*self._operands.values(), *temporaries])
        return temporaries

    def _like(self, view: View) -> View:
        low = view.desc.span[0]
        twin = View(view.desc, view.storage, view.offset and -low + (view.offset + low) % MAX_LANES)
        twin.storage = self._engine.allocate(_bytes(twin))
        return twin

    def _fill(self, name: str) -> None:
        view, rng = self._operands[name], np.random.default_rng(list(self._operands).index(name))
        dtype, values = view.desc.dtype, rng.standard_normal(_PERIOD)
        scaled = values > 0 if dtype == dtypes.BOOL else values * (_SPREAD if dtypes.is_float(dtype) else 30)
        data = np.resize(dtypes.convert(scaled, dtype), _bytes(view) // dtype.itemsize)
        if data.size:
            with driver_call("copy to the device"):
                cl.enqueue_copy(self._engine.queue, view.storage.buffer, data.view(np.uint8))


def _bytes(view: View) -> int:
    reach = (view.offset + view.desc.span[1]) * view.desc.dtype.itemsize
    return view.desc.nbytes if view.desc.compensation else reach
