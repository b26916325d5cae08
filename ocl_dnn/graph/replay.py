"""A graph with its kernels built, its memory placed and its arguments bound."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from ..api.dispatch import log, prepare, submit_safely
from ..api.recorder import active
from ..api.tensor import Tensor
from ..core import dtypes
from ..core.desc import MAX_LANES, dense_desc
from ..core.problems import elementwise
from ..runtime.command import Command
from ..runtime.engine import Engine
from ..runtime.launch import Executable, Launch, Repetition, commands_of, enqueue
from ..runtime.memory import Storage, View
from .constants import Constants
from .recording import Graph, Node, Placeholder, map_tensors

MISMATCH = object()


def signature(inputs: Sequence[Tensor]) -> tuple[Any, ...]:
    """All that a recording assumes of its inputs."""
    return tuple((x.desc, x.offset % MAX_LANES, x.is_reshaped_copy) for x in inputs)


class Kernel(NamedTuple):
    """One launch of a program."""

    name: str
    implementation: str
    source: str

    def __repr__(self) -> str:
        return f"Kernel({self.name!r}, implementation={self.implementation!r})"


class Replay:
    """Per call, only inputs and results are bound: they are the `slots`. All other memory stays where it is."""

    def __init__(self, graph: Graph, engine: Engine, constants: Constants, implementation: str | None) -> None:
        self._graph, self._engine, self._constants = graph, engine, constants
        self._signature = signature(graph.inputs)
        self._written = {storage.origin()[0] for storage in graph.written} | constants.live.keys()
        self._slots: dict[Storage, int] = {tensor.storage: slot for slot, tensor in enumerate(graph.inputs)}
        self._result_sizes: list[int] = []
        map_tensors(self._add_result, graph.result)
        self._placed: dict[Storage, Storage] = {}
        self._constant: set[Storage] = set()
        self._live: list[Storage] = []
        self._nodes = [*self._initialisers(), *graph.nodes]

        self._commands: list[Command | Repetition] = []
        self._buffer_patches: list[tuple[Any, int, int]] = []
        self._offset_patches: list[tuple[Any, int, Any, int, int]] = []
        self._reports: list[str] = []
        self.kernels: list[Kernel] = []
        with ThreadPoolExecutor() as pool:  # drivers build without Python's lock
            executables = list(pool.map(lambda node: self._prepare(node, implementation), self._nodes))
        with engine.lock:
            for node, executable in zip(self._nodes, executables, strict=True):
                self._bind(node, executable)
        self._writes_outside = bool(self._live) or any(self._is_written(x.storage) for x in graph.inputs)

    def run(self, inputs: Sequence[Any]) -> Any:
        """fn's result, or MISMATCH unless the inputs are Tensors of the recorded signature."""
        engine, shared = self._engine, []
        storages: list[Storage] = []
        if len(inputs) != len(self._signature):
            return MISMATCH
        for desc, phase, is_copy in self._signature:
            x = inputs[len(storages)]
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
            enqueue(engine, self._commands, shared)
        if log.isEnabledFor(logging.DEBUG):
            for report in self._reports:
                log.debug("%s", report)
        result, slots = self._graph.result, self._slots
        if type(result) is Tensor:
            return Tensor(result.desc, storages[-1], engine, result.offset)
        return map_tensors(lambda t: Tensor(t.desc, storages[slots[t.storage]], engine, t.offset), result)

    def _add_result(self, tensor: Tensor) -> None:
        assert isinstance(tensor.storage, Placeholder)
        if tensor.storage not in self._slots:
            self._slots[tensor.storage] = len(self._slots)
            self._result_sizes.append(tensor.storage.nbytes)

    def _is_written(self, storage: Storage) -> bool:
        return storage.origin()[0] in self._written

    def _is_constant(self, storage: Storage) -> bool:
        is_given = not isinstance(storage, Placeholder) or storage.initial is not None
        return is_given and storage not in self._slots and not self._is_written(storage)

    def _prepare(self, node: Node, implementation: str | None) -> Executable:
        """What is constant only steers the choice of an implementation, so it must not overrule the caller's."""
        named = zip(node.problem.operands, node.operands, strict=True)
        constants = {name for name, x in named if isinstance(x, View) and self._is_constant(x.storage)}
        problem = node.problem if implementation else node.problem.with_constants(constants)
        return prepare(problem, self._engine, implementation)

    def _initialisers(self) -> list[Node]:
        """An array that fn uploads and then writes starts from its uploaded values in every call."""
        nodes = []
        for storage in self._graph.written:
            if isinstance(storage, Placeholder) and storage.initial:
                start = Placeholder(storage.nbytes, storage.initial)
                line = dense_desc((storage.nbytes,), dtypes.U8)
                nodes.append(
                    Node(elementwise.copy(line, line), [Tensor(line, s, self._engine) for s in (start, storage)])
                )
        return nodes

    def _place(self, storage: Storage) -> Storage:
        """The real memory behind a storage that is no slot."""
        if storage not in self._placed:
            if self._is_constant(storage):
                placed = getattr(storage, "initial", None) or self._constants.of_storage(storage)
                self._constant.add(placed)
            elif isinstance(storage, Placeholder):
                placed = self._engine.allocate(storage.nbytes)
            else:
                placed = storage
                self._live.append(storage)
            self._placed[storage] = placed
        return self._placed[storage]

    def _bind(self, node: Node, executable: Executable) -> None:
        temporaries, kept = executable.plan.temporaries, executable.kept_temporaries(self._engine, node.operands)
        operands = node.operands + [kept.get(name) or View(d, Placeholder(d.nbytes)) for name, d in temporaries.items()]
        named = dict(zip(executable.names, operands, strict=True))
        packings, launches = executable.plan.packings(), []
        for place, launch in enumerate(executable.launches):
            if target := packings.get(place):
                if target in kept:
                    continue
                key = self._constant_key(launch, [named[name] for name in sorted(launch.plan.operands - {target})])
                if key:
                    self._run_once(launch, operands, named[target].storage, key)
                    continue
            self._bind_launch(launch, operands)
            launches.append(launch)
            self.kernels.append(Kernel(launch.plan.name, executable.implementation, launch.plan.source))
        self._commands += commands_of(launches)
        self._reports.append(executable.report)

    def _constant_key(self, launch: Launch, reads: Sequence[Any]) -> tuple[Any, ...] | None:
        """What identifies the result of a launch that reads only constants; None if it reads more."""
        views = [value for value in reads if isinstance(value, View)]
        if not views or any(v.storage in self._slots or self._place(v.storage) not in self._constant for v in views):
            return None
        return launch.plan, *((self._place(v.storage), v.offset) if isinstance(v, View) else v for v in reads)

    def _run_once(self, launch: Launch, operands: Sequence[Any], target: Storage, key: tuple[Any, ...]) -> None:
        if key in self._constants.derived:
            self._placed[target] = self._constants.derived[key]
        else:
            self._bind_launch(launch, operands)
            enqueue(self._engine, [launch.command], ())
            self._constants.derived[key] = self._placed[target]
        self._constant.add(self._placed[target])

    def _bind_launch(self, launch: Launch, operands: Sequence[Any]) -> None:
        for index, place in launch.buffers:
            storage = operands[place].storage
            if storage in self._slots:
                self._buffer_patches.append((launch.set_buffer, index, self._slots[storage]))
            else:
                launch.set_buffer(index, self._place(storage).buffer)
        inputs = self._graph.inputs
        for index, place, pack in launch.offsets:
            view = operands[place]
            slot = self._slots.get(view.storage, len(inputs))
            if slot < len(inputs):
                self._offset_patches.append((launch.set_scalar, index, pack, slot, view.offset - inputs[slot].offset))
            else:
                launch.set_scalar(index, pack(view.offset))
        for index, place, pack in launch.numbers:
            launch.set_scalar(index, pack(operands[place]))

    def _aliased(self, storages: list[Storage]) -> bool:
        memories = [storage.origin()[0] for storage in storages]
        return len(set(memories)) < len(memories) or any(live.origin()[0] in memories for live in self._live)

    def _run_call_by_call(self, inputs: Sequence[Tensor]) -> Any:
        """For inputs that share written memory, which the recording did not foresee, and for a call from within fn."""
        engine, made = self._engine, {}

        def real(value: Any) -> Any:
            if not isinstance(value, Tensor):
                return value
            storage, offset = value.storage, value.offset
            if (slot := self._slots.get(storage, len(inputs))) < len(inputs):
                storage, offset = inputs[slot].storage, offset - self._graph.inputs[slot].offset + inputs[slot].offset
            elif isinstance(storage, Placeholder) and self._placed.get(storage) not in self._constant:
                if storage not in made:
                    made[storage] = (active.recorder or engine).allocate(storage.nbytes)
                storage = made[storage]
            else:
                storage = self._place(storage)
            return Tensor(value.desc, storage, engine, offset)

        for node in self._nodes:
            operands, count = [real(value) for value in node.operands], len(node.outputs)
            submit_safely(node.problem, operands[:-count], engine, operands[-count:])
        return map_tensors(real, self._graph.result)
