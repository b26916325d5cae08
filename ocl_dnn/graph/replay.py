"""A graph with its kernels built, its memory placed and its arguments bound."""

import logging
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ..api.dispatch import log, submit_safely
from ..api.recorder import active
from ..api.tensor import Tensor
from ..core.desc import MAX_LANES
from ..core.errors import InvalidArgument
from ..runtime.command import Command
from ..runtime.engine import Engine
from ..runtime.launch import Launch, Queueable, Repetition, commands_of, enqueue
from ..runtime.memory import Storage, View
from ..runtime.stopwatch import Stopwatch
from .constants import Constants
from .model import Constant, Graph, Placeholder, map_tensors
from .relay_table import Step
from .relays import relayed
from .schedule import Job, Schedule
from .shortcut import Run, shortcut
from .workspace import Workspace

MISMATCH = object()


def signature(inputs: Sequence[Tensor]) -> tuple[Any, ...]:
    """All that a recording assumes of its inputs."""
    return tuple((x.desc, x.offset % MAX_LANES, x.is_reshaped_copy) for x in inputs)


class Kernel(NamedTuple):
    """One launch of a program."""

    name: str
    implementation: str
    source: str
    call: str  # what it computes, or helps to

    def __repr__(self) -> str:
        return f"Kernel({self.name!r}, implementation={self.implementation!r})"

    def __str__(self) -> str:
        return f"{self.name}: {self.call}"


class Replay:
    """Per call, only inputs and results are bound: they are the `slots`. All other memory stays where it is."""

    def __init__(
        self, graph: Graph, schedule: Schedule, engine: Engine, constants: Constants, workspace: Workspace
    ) -> None:
        """`graph` is as it was recorded; the schedule may come from a rewritten one."""
        self._graph, self._engine, self._constants = graph, engine, constants
        self._signature = [(slot, *assumed) for slot, assumed in enumerate(signature(graph.inputs))]
        inputs, returned = [x.storage for x in graph.inputs], graph.returned
        self._slots = {storage: slot for slot, storage in enumerate([*inputs, *returned])}
        self._result_sizes = [storage.nbytes for storage in returned]

        jobs = schedule.jobs
        others = {s for job in jobs for s in job.storages} - self._slots.keys() - schedule.memory.keys()
        self._memory = schedule.memory | workspace.place(jobs, {s for s in others if isinstance(s, Placeholder)})
        used = {view.storage for node in graph.nodes for view in node.views.values()}
        self._live = [s for s in used if not isinstance(s, Placeholder) and s.origin()[0] in constants.live]
        self._writes_outside = bool(self._live) or not set(inputs).isdisjoint(graph.written)

        self._buffer_patches: list[tuple[Any, int, int]] = []
        self._offset_patches: list[tuple[Any, int, Any, int, int]] = []
        for job in jobs:
            for launch in job.launches:
                self._bind(launch, job.operands)
        self._separate = [command for job in jobs for command in commands_of(job.launches)]
        self._commands = relayed(engine, self._separate, dict(self._steps(jobs)), self._bind_buffer)
        self.launches = sum(len(item) if isinstance(item, Repetition) else 1 for item in self._commands)
        self._launched = [launch.command for job in jobs for launch in job.launches]
        self._reports = [job.executable.report for job in jobs]
        self.kernels = [
            Kernel(launch.plan.name, job.executable.implementation, launch.plan.source, str(job.node.problem))
            for job in jobs
            for launch in job.launches
        ]
        self.shortcut: Run = lambda inputs: None
        is_plain = not any(x.offset or x.is_reshaped_copy for x in graph.inputs) and not self._writes_outside
        if is_plain and type(graph.result) is Tensor:
            self.shortcut = shortcut(
                graph.inputs, graph.result, returned[0].nbytes, self._buffer_patches, self._commands
            )

    @property
    def nbytes(self) -> int:
        return sum(storage.buffer.size for storage in set(self._memory.values()))

    def run(self, inputs: Sequence[Any], instead: Sequence[Queueable] = ()) -> Any:
        """fn's result, or MISMATCH unless the inputs are Tensors of the recorded signature."""
        engine, storages, shared = self._engine, [], []
        if len(inputs) != len(self._signature):
            return MISMATCH
        for slot, desc, phase, is_copy in self._signature:
            x = inputs[slot]
            if type(x) is not Tensor or x.engine is not engine or (x.desc is not desc and x.desc != desc):
                return MISMATCH
            if x.offset % MAX_LANES != phase or x.is_reshaped_copy != is_copy:
                return MISMATCH
            storages.append(storage := x.storage)
            if storage.events is not None:
                shared.append(storage)
        if active.recorder or (self._writes_outside and self._aliased(storages)):
            return self._run_call_by_call(inputs)
        if self._live:
            shared += [storage for storage in self._live if storage.events is not None]
        with engine.lock:
            for nbytes in self._result_sizes:
                storages.append(engine.pool.allocate(nbytes))
            for set_buffer, index, slot in self._buffer_patches:
                set_buffer(index, storages[slot].buffer)
            for set_scalar, index, pack, slot, shift in self._offset_patches:
                set_scalar(index, pack(inputs[slot].offset + shift))
            enqueue(engine, instead or self._commands, shared)
        if log.isEnabledFor(logging.DEBUG):
            for report in self._reports:
                log.debug("%s", report)
        result = self._graph.result
        if type(result) is Tensor:
            return Tensor(result.desc, storages[-1], engine, result.offset)
        return self._results_in(storages)

    def timed(self, inputs: Sequence[Tensor]) -> list[float]:
        """Each kernel's seconds in one call."""
        if self._writes_outside and self._aliased([x.storage for x in inputs]):
            raise InvalidArgument("the program writes memory that these inputs share; profile it on separate ones")
        stopwatch = Stopwatch(self._engine, self._separate)
        self.run(inputs, [stopwatch])
        return [stopwatch.seconds[command] for command in self._launched]

    def _results_in(self, storages: Sequence[Storage]) -> Any:
        engine, slots = self._engine, self._slots
        return map_tensors(lambda t: Tensor(t.desc, storages[slots[t.storage]], engine, t.offset), self._graph.result)

    def _bind_buffer(self, set_buffer: Any, index: int, storage: Storage) -> None:
        if storage in self._slots:
            self._buffer_patches.append((set_buffer, index, self._slots[storage]))
        else:
            set_buffer(index, self._memory.get(storage, storage).buffer)

    def _bind(self, launch: Launch, operands: Sequence[Any]) -> None:
        for index, place in launch.buffers:
            self._bind_buffer(launch.set_buffer, index, operands[place].storage)
        inputs = self._graph.inputs
        for index, place, pack in launch.offsets:
            view = operands[place]
            slot = self._slots.get(view.storage, len(inputs))
            launch.set_scalar(index, pack(view.offset))
            if slot < len(inputs) and inputs[slot].offset:
                self._offset_patches.append((launch.set_scalar, index, pack, slot, view.offset - inputs[slot].offset))
        for index, place, pack in launch.numbers:
            launch.set_scalar(index, pack(operands[place]))

    def _steps(self, jobs: Sequence[Job]) -> Iterator[tuple[Command, Step]]:
        """Of the launches that can be legs. A relay's table cannot hold an offset that changes from call to call."""
        patched = {set_scalar for set_scalar, *_ in self._offset_patches}
        for job in jobs:
            for launch in job.launches:
                if launch.plan.leg and launch.set_scalar not in patched:
                    operands = dict(zip(job.executable.names, job.placed(self._memory), strict=True))
                    yield launch.command, Step(launch.plan, operands, self._engine)

    def _aliased(self, storages: list[Storage]) -> bool:
        memories = [storage.origin()[0] for storage in storages]
        return len(set(memories)) < len(memories) or any(live.origin()[0] in memories for live in self._live)

    def _run_call_by_call(self, inputs: Sequence[Tensor]) -> Any:
        """For inputs that share written memory, which the recording did not foresee, and for a call from within fn."""
        engine, made = self._engine, {}

        def real(value: Any) -> Any:
            if not isinstance(value, View):
                return value
            storage, offset = value.storage, value.offset
            if (slot := self._slots.get(storage, len(inputs))) < len(inputs):
                storage, offset = inputs[slot].storage, offset - self._graph.inputs[slot].offset + inputs[slot].offset
            elif isinstance(storage, Placeholder):
                if storage not in made:
                    made[storage] = self._stand_in(storage)
                storage = made[storage]
            return Tensor(value.desc, storage, engine, offset)

        for node in self._graph.nodes:
            operands, count = [real(value) for value in node.operands.values()], len(node.outputs)
            submit_safely(node.problem, operands[:-count], engine, operands[-count:])
        return map_tensors(real, self._graph.result)

    def _stand_in(self, storage: Placeholder) -> Storage:
        if not isinstance(storage, Constant):
            return (active.recorder or self._engine).allocate(storage.nbytes)
        if active.recorder:
            return Placeholder(storage.nbytes, storage)
        return self._memory.setdefault(storage, self._constants.load(storage))
