"""A graph's launches, split into those of every call and those that make constants, which run once."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..core.plan import BAD_INDEX
from ..runtime.engine import Engine
from ..runtime.launch import Executable, Launch, commands_of, enqueue
from ..runtime.memory import Storage, View
from .building import Progress, Request, build
from .constants import Constants
from .model import Constant, Graph, Node, Placeholder, is_snapshot
from .relays import as_legs
from .trials import Call
from .tuning import tuned


@dataclass
class Job:
    """Some or all of a node's launches."""

    node: Node
    executable: Executable
    launches: list[Launch]
    operands: list[Any]  # the node's, then the plan's temporaries

    @property
    def storages(self) -> list[Storage]:
        places = (place for launch in self.launches for _, place in launch.buffers)
        return list({self.operands[place].storage: None for place in places})

    @property
    def written(self) -> set[Storage]:
        names = {name for launch in self.launches for name in launch.plan.writes}
        return {x.storage for name, x in zip(self.executable.names, self.operands, strict=True) if name in names}

    def placed(self, memory: Mapping[Storage, Storage]) -> list[Any]:
        """The operands, in the memory that takes the place of their storages."""
        return [
            View(x.desc, memory.get(x.storage, x.storage), x.offset) if isinstance(x, View) else x
            for x in self.operands
        ]


class Schedule:
    """`jobs` is what a call does, and `memory` holds the constants that they read."""

    def __init__(
        self,
        graph: Graph,
        engine: Engine,
        constants: Constants,
        implementation: str | None,
        progress: Progress | None,
        tuning_seconds: float,
        allows_relays: bool,
    ) -> None:
        self._engine, self._constants = engine, constants
        self._keys: dict[Storage, bytes] = {}  # of the constants that kernels make
        self._setup: list[Job] = []
        self.jobs: list[Job] = []
        for node in graph.nodes:
            if node in graph.folded:
                for name in node.problem.outputs:
                    self._name(node.operands[name], (node.problem.key, name), self._given(node))
        # What is constant only steers the choice of an implementation, so it must not overrule the caller's.
        fixed = {node: {name for name, x in node.reads.items() if self._key(x.storage)} for node in graph.nodes}
        problems = [node.problem if implementation else node.problem.with_constants(fixed[node]) for node in fixed]
        requests = {node: Request(problem, engine.abilities) for node, problem in zip(fixed, problems, strict=True)}
        if allows_relays:
            requests |= as_legs({n: requests[n] for n in graph.nodes if n not in graph.folded}, fixed, constants.plans)
        executables = build(list(requests.values()), engine, implementation, progress, constants.plans)
        if tuning_seconds:
            # The tuner times launches, so it cannot judge legs.
            places = [
                p for p, node in enumerate(fixed) if node not in graph.folded and not requests[node].device.in_relay
            ]
            calls = [Call(problems[p], graph.nodes[p], fixed[graph.nodes[p]], executables[p]) for p in places]
            for place, executable in zip(places, tuned(calls, engine, tuning_seconds, progress), strict=True):
                executables[place] = executable
        with engine.lock:
            for node, executable in zip(graph.nodes, executables, strict=True):
                self._add(node, executable, node in graph.folded)
            self.memory = self._made({s for job in self.jobs for s in job.storages if self._key(s)})

    @staticmethod
    def _given(node: Node) -> list[Any]:
        return [value for name, value in node.operands.items() if name not in node.problem.outputs]

    def _key(self, storage: Storage) -> bytes | None:
        if isinstance(storage, Constant):
            return storage.key
        return b"%d" % id(storage) if is_snapshot(storage) else self._keys.get(storage)

    def _name(self, target: View, maker: object, reads: Iterable[Any]) -> None:
        """Key a constant by how it is made, so that other recordings find it."""
        sources = [(self._key(x.storage), x.offset) if isinstance(x, View) else x for x in reads]
        self._keys[target.storage] = hashlib.sha256(repr((maker, sources)).encode()).digest()

    def _add(self, node: Node, executable: Executable, is_folded: bool) -> None:
        plan, operands = executable.plan, list(node.operands.values())
        kept = executable.kept_temporaries(self._engine, operands)
        operands += [kept.get(name) or View(desc, Placeholder(desc.nbytes)) for name, desc in plan.temporaries.items()]
        named, packings = dict(zip(executable.names, operands, strict=True)), plan.packings()
        job = Job(node, executable, [], operands)
        for place, launch in enumerate(executable.launches):
            if (target := packings.get(place)) in kept:
                continue
            if target and not is_folded:
                reads = [named[name] for name in sorted(launch.plan.operands - {target})]
                if all(self._key(value.storage) for value in reads if isinstance(value, View)):
                    self._name(named[target], launch.plan, reads)
                    self._setup.append(Job(node, executable, [launch], operands))
                    continue
            job.launches.append(launch)
        (self._setup if is_folded else self.jobs).append(job)

    def _made(self, wanted: set[Storage]) -> dict[Storage, Storage]:
        """Device memory with these constants. What they are made from is there only while it is needed."""
        on_device, kept = self._constants.on_device, set(map(self._identity, wanted))
        memory: dict[object, Storage] = {key: found for key in self._keys.values() if (found := on_device.get(key))}

        def place(storage: Storage) -> Storage:
            if (identity := self._identity(storage)) not in memory:
                memory[identity] = self._fresh(storage)
            return memory[identity]

        jobs = self._needed_jobs(kept, set(memory))
        last_use = {self._identity(storage): job for job in jobs for storage in job.storages}
        for job in jobs:
            self._run(job, {storage: place(storage) for storage in job.storages})
            for identity in set(map(self._identity, job.storages)):
                if isinstance(identity, bytes):
                    on_device[identity] = memory[identity]
                if identity not in kept and last_use[identity] is job:
                    del memory[identity]
        if jobs:
            self._engine.release_memory()
        return {storage: place(storage) for storage in wanted}

    def _identity(self, storage: Storage) -> object:
        return self._keys.get(storage, storage)

    def _needed_jobs(self, wanted: set[object], found: set[object]) -> list[Job]:
        """Of several that make the same constant, the first."""
        makers: dict[object, Job] = {}
        for job in self._setup:
            for storage in job.written:
                makers.setdefault(self._identity(storage), job)
        needed, missing = [], wanted - found
        for job in reversed(self._setup):
            if any(makers[identity] is job for identity in missing & set(map(self._identity, job.written))):
                needed.append(job)
                missing |= set(map(self._identity, job.storages)) - found
        return needed[::-1]

    def _run(self, job: Job, memory: dict[Storage, Storage]) -> None:
        operands = job.placed(memory)
        for launch in job.launches:
            launch.bind(operands)
        enqueue(self._engine, commands_of(job.launches), ())
        if any(argument.name == BAD_INDEX for launch in job.launches for argument in launch.plan.arguments):
            self._engine.finish()  # raises now, since no call would meet that index again

    def _fresh(self, storage: Storage) -> Storage:
        if is_snapshot(storage):
            return self._constants.load(storage)
        assert isinstance(storage, Placeholder)
        return self._engine.allocate(storage.nbytes)
