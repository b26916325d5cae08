"""Plans made ready to run: kernels built, and their sizes bound. Running needs the engine's lock."""

import math
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from ..core.plan import KernelPlan, Plan
from .command import Command
from .engine import Engine
from .guard import driver_call, translated
from .memory import Storage, View

_FORMATS = {"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q", "float32": "f", "float64": "d"}


def _packer(dtype: np.dtype) -> Callable[[Any], bytes]:
    pack = struct.Struct(f"={_FORMATS[dtype.name]}").pack

    def pack_float32(value: float) -> bytes:
        try:
            return pack(value)
        except OverflowError:
            return pack(math.copysign(math.inf, value))

    return pack_float32 if dtype == np.float32 else pack


class Launch:
    """One kernel object of its own. Its arguments come from a list of operands, by place."""

    def __init__(self, engine: Engine, plan: KernelPlan, names: Sequence[str]) -> None:
        self.plan = plan
        with driver_call(f"create {plan.name}"):
            kernel = cl.Kernel(engine.compiler.program(plan.name, plan.source), plan.name)
        # The public set_arg takes a hundred times longer for a scalar: it first tries, and fails, every other type.
        self.set_buffer, self.set_scalar = kernel.set_arg, kernel._set_arg_buf
        self.command = Command(engine.queue, kernel, plan.groups, plan.group_size)
        self.buffers: list[tuple[int, int]] = []
        self.offsets: list[tuple[int, int, Callable[[Any], bytes]]] = []
        self.numbers: list[tuple[int, int, Callable[[Any], bytes]]] = []
        for index, (kind, name, dtype, value) in enumerate(plan.arguments):
            if kind == "size":
                self.set_scalar(index, _packer(dtype)(value))
            elif kind == "buffer":
                self.buffers.append((index, names.index(name)))
            else:
                (self.offsets if kind == "offset" else self.numbers).append((index, names.index(name), _packer(dtype)))

    def bind(self, operands: Sequence[Any]) -> None:
        for index, place in self.buffers:
            self.set_buffer(index, operands[place].storage.buffer)
        for index, place, pack in self.offsets:
            self.set_scalar(index, pack(operands[place].offset))
        for index, place, pack in self.numbers:
            self.set_scalar(index, pack(operands[place]))


class Executable:
    """A plan's launches. They take the problem's operands, followed by the plan's temporaries."""

    def __init__(self, engine: Engine, plan: Plan, names: Iterable[str], implementation: str, report: str) -> None:
        self.plan, self.implementation, self.report = plan, implementation, report
        self.names = [*names, *plan.temporaries]
        self.launches = [Launch(engine, kernel, self.names) for kernel in plan.kernels]
        self._temporaries = [(desc, desc.nbytes) for desc in plan.temporaries.values()]
        self._commands = [launch.command for launch in self.launches]

    def run(self, engine: Engine, operands: list[Any], shared: Sequence[Storage]) -> None:
        if self._temporaries:
            operands = operands + [View(desc, engine.pool.allocate(nbytes)) for desc, nbytes in self._temporaries]
        for launch in self.launches:
            launch.bind(operands)
        enqueue(engine, self._commands, shared)


def enqueue(engine: Engine, commands: Sequence[Command], shared: Sequence[Storage]) -> None:
    """Launch bound kernels, in step with the pyopencl arrays that share these storages."""
    try:
        if shared and (events := [event for storage in shared for event in storage.events or ()]):
            cl.enqueue_barrier(engine.queue, wait_for=events)
        for command in commands:
            command.enqueue()
        if shared:
            publish(engine, shared)
    except cl.Error as error:
        raise translated(error, "launch a kernel") from error


def publish(engine: Engine, shared: Sequence[Storage]) -> None:
    """Make the arrays that share these storages wait for all work queued so far, which follows their own events."""
    done = cl.enqueue_marker(engine.queue)
    engine.queue.flush()
    for storage in shared:
        assert storage.events is not None
        storage.events[:] = [done]
    # A caller's own pool would reuse an array that is dropped while our queue still works on it.
    engine.forget_finished()
    engine.shared_in_use.append((done, shared))
