"""Plans made ready to run: kernels built, and their sizes bound. Running needs the engine's lock."""

import functools
import itertools
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
import pyopencl as cl

from ..core.plan import BAD_INDEX, KernelPlan, Plan
from .command import Command
from .engine import Engine
from .guard import driver_call, translated
from .memory import Frozen, Storage, View

_FORMATS = {"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q", "float32": "f", "float64": "d"}


@functools.lru_cache(maxsize=256)
def packer(dtype: np.dtype, shift: int = 0) -> Callable[[Any], bytes]:
    pack = struct.Struct(f"={_FORMATS[dtype.name]}").pack

    def pack_float32(value: float) -> bytes:
        try:
            return pack(value)
        except OverflowError:
            return pack(math.copysign(math.inf, value))

    if shift:
        return lambda offset: pack(offset + shift)
    return pack_float32 if dtype == np.float32 else pack


class Queueable(Protocol):
    def enqueue(self) -> None: ...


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
        self.turn: tuple[int, Callable[[Any], bytes]] | None = None
        parameters = [argument for argument in plan.arguments if not argument.is_fixed]
        if sizes := [argument for argument in plan.arguments if argument.is_fixed]:
            fields = b"".join(packer(size.dtype)(size.value) for size in sizes)  # the widest come first
            self.set_scalar(len(parameters), fields + bytes(-len(fields) % sizes[0].dtype.itemsize))
        for index, (kind, name, dtype, value) in enumerate(parameters):
            if kind == "size":
                self.set_scalar(index, packer(dtype)(value))
                self.turn = index, packer(dtype)
            elif name == BAD_INDEX:
                self.set_buffer(index, engine.bad_index_flag().buffer)
            elif kind == "buffer":
                self.buffers.append((index, names.index(name)))
            else:
                scalars = self.offsets if kind == "offset" else self.numbers
                scalars.append((index, names.index(name), packer(dtype, value)))

    def bind(self, operands: Sequence[Any] | Mapping[int, Any]) -> None:
        for index, place in self.buffers:
            self.set_buffer(index, operands[place].storage.buffer)
        for index, place, pack in self.offsets:
            self.set_scalar(index, pack(operands[place].offset))
        for index, place, pack in self.numbers:
            self.set_scalar(index, pack(operands[place]))


class Repetition:
    """The launches of a loop. They are bound once, and only the turn changes between them."""

    def __init__(self, launches: Sequence[Launch], turns: int) -> None:
        self._launches, self._turns = launches, turns

    def __len__(self) -> int:
        return len(self._launches) * self._turns

    def enqueue(self) -> None:
        for command in self.unrolled():
            command.enqueue()

    def unrolled(self) -> Iterator[Command]:
        """Each command in turn. It must be queued before the next is asked for."""
        for turn in range(self._turns):
            for launch in self._launches:
                if launch.turn:
                    launch.set_scalar(launch.turn[0], launch.turn[1](turn))
                yield launch.command


def commands_of(launches: Iterable[Launch]) -> list[Command | Repetition]:
    commands: list[Command | Repetition] = []
    for loop, group in itertools.groupby(launches, lambda launch: launch.plan.loop):
        members = list(group)
        commands += [Repetition(members, loop.turns)] if loop else [launch.command for launch in members]
    return commands


class Executable:
    """A plan's launches. They take the problem's operands, followed by the plan's temporaries."""

    def __init__(self, engine: Engine, plan: Plan, names: Iterable[str], implementation: str, report: str) -> None:
        self.plan, self.implementation, self.report = plan, implementation, report
        self.names = [*names, *plan.temporaries]
        self.launches = [Launch(engine, kernel, self.names) for kernel in plan.kernels]
        self._temporaries = [(name, desc, desc.nbytes) for name, desc in plan.temporaries.items()]
        self._commands = commands_of(self.launches)
        self._packings = [
            (launch, self.names.index(sources.pop()), self.names.index(target))
            for launch, target in ((self.launches[place], target) for place, target in plan.packings().items())
            if len(sources := launch.plan.operands - {target}) == 1
        ]

    def twin(self, engine: Engine) -> "Executable":
        """The same plan with kernel objects of its own, since those hold arguments."""
        operands = self.names[: len(self.names) - len(self._temporaries)]
        return Executable(engine, self.plan, operands, self.implementation, self.report)

    def run(self, engine: Engine, operands: list[Any], shared: Sequence[Storage]) -> None:
        launches, commands = self.launches, self._commands
        if self._temporaries:
            kept, allocate = self.kept_temporaries(engine, operands), engine.pool.allocate
            operands = operands + [
                kept.get(name) or View(desc, allocate(size)) for name, desc, size in self._temporaries
            ]
            if kept:
                launches = [launch for launch in launches if launch.plan.writes.isdisjoint(kept)]
                commands = commands_of(launches)
        for launch in launches:
            launch.bind(operands)
        enqueue(engine, commands, shared)

    def kept_temporaries(self, engine: Engine, operands: Sequence[Any]) -> dict[str, View]:
        """Those that come from one frozen operand alone, such as packed weights. Each is made on its first use."""
        kept: dict[str, View] = {}
        for launch, source_place, target_place in self._packings:
            source = operands[source_place] if source_place < len(operands) else kept.get(self.names[source_place])
            if not isinstance(source, View) or not isinstance(source.storage, Frozen):
                continue
            name, key = self.names[target_place], (launch.plan, source.offset)
            if (target := source.storage.derived.get(key)) is None:
                desc = self.plan.temporaries[name]
                target = View(desc, Frozen(engine.pool.allocate(desc.nbytes).buffer))
                launch.bind({source_place: source, target_place: target})
                enqueue(engine, [launch.command], ())
                source.storage.derived[key] = target
            kept[name] = target
        return kept


def enqueue(engine: Engine, commands: Sequence[Queueable], shared: Sequence[Storage]) -> None:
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
