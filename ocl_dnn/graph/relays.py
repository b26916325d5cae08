"""Stretches of small kernels, each run by one launch: a relay."""

import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

import numpy as np
import pyopencl as cl

from ..codegen.relay import PROGRESS_WORDS, relay_source
from ..core.abilities import Abilities
from ..core.errors import DeviceError
from ..core.plan import Leg
from ..primitives.choice import PlanMemory
from ..runtime.command import Command
from ..runtime.engine import Engine
from ..runtime.guard import driver_call
from ..runtime.launch import Queueable
from ..runtime.memory import Storage
from .building import Request
from .model import Node
from .relay_table import Step, Table, storages

log = logging.getLogger("ocl_dnn.compiler")

MIN_LEGS, _MIN_SHARE = 8, 0.25  # of a program's calls; fewer do not earn back the relay's build
_MIN_STRETCH = 4  # calls
_MAX_DISTINCT_LEGS = 24  # in one source, whose build time grows faster than their number
_MAX_BUFFERS, _BUFFER_STEP = 256, 32  # each is a parameter, and relays share a binary only with as many

Binder = Callable[[Callable[[int, Any], None], int, Storage], None]  # of a kernel's setter, a parameter and its memory


class Relay:
    def __init__(self, engine: Engine, program: cl.Program, table: Table, room: int, bind: Binder) -> None:
        """`room` is how many buffers the program takes."""
        device, contents, tickets = engine.abilities, np.frombuffer(bytes(table), np.uint8), table.headings[-1].end
        assert device.relay
        self._held = engine.upload(np.zeros(4 * PROGRESS_WORDS, np.uint8)), engine.upload(contents)
        own = [*(storage.buffer for storage in self._held), np.uint32(contents.size // 16), np.uint32(tickets)]
        with driver_call("create a relay"):
            kernel = cl.Kernel(program, "relay")
            for index, value in enumerate([*own, *[None] * room]):
                kernel.set_arg(index, value)
            for storage, place in table.buffers.items():
                bind(kernel.set_arg, len(own) + place, storage)
        self._command = Command(engine.queue, kernel, min(tickets, device.compute_units), device.relay.items)

    def enqueue(self) -> None:
        self._command.enqueue()


def as_legs(
    calls: Mapping[Node, Request], constants: Mapping[Node, Set[str]], memory: PlanMemory
) -> dict[Node, Request]:
    """New requests for those of a program's calls that make long stretches of legs. The others keep their own plans."""
    if len(calls) < MIN_LEGS or not all(call.device.relay for call in calls.values()):
        return {}
    requests = {node: call._replace(device=replace(call.device, in_relay=True)) for node, call in calls.items()}
    plans = {node: request.first_plan(None, memory).parted(constants[node])[1] for node, request in requests.items()}
    runs = itertools.groupby(calls, lambda node: all(kernel.leg for kernel in plans[node].kernels))
    stretches = (list(nodes) for are_legs, nodes in runs if are_legs)
    legs = {node: requests[node] for stretch in stretches if len(stretch) >= _MIN_STRETCH for node in stretch}
    return legs if len(legs) >= max(MIN_LEGS, _MIN_SHARE * len(calls)) else {}


def relayed(engine: Engine, commands: Sequence[Queueable], steps: Mapping[Any, Step], bind: Binder) -> list[Queueable]:
    """The commands, with a relay in the place of each stretch of those that have a step."""
    if not steps:
        return list(commands)
    device, relays = engine.abilities, {}
    for stretches in _by_source(_stretches(device, [steps.get(command) for command in commands])):
        legs = sorted({step.leg for stretch in stretches.values() for step in stretch})
        most = max(len(storages(stretch)) for stretch in stretches.values())
        room = most + -most % _BUFFER_STEP
        try:
            program = engine.compiler.program("relay", relay_source(legs, room, device))
        except DeviceError as error:
            log.warning("the driver refused a relay, so each of its kernels has its own launch: %s", error)
            continue
        for places, stretch in stretches.items():
            relays[places] = Relay(engine, program, Table(stretch, legs, device), room, bind)
    result = list(commands)
    for places, relay in reversed(relays.items()):
        result[places.start : places.stop] = [relay]
    return result


def _stretches(device: Abilities, steps: Sequence[Step | None]) -> Iterator[tuple[range, list[Step]]]:
    """Runs of steps with their places, each as long as a relay has room for."""
    assert device.relay
    most_buffers = min(_MAX_BUFFERS, device.max_argument_bytes // 8 - _BUFFER_STEP)
    stretch, buffers, legs, table_bytes = list[Step](), set[Storage](), set[Leg](), 0
    for place, step in enumerate([*steps, None]):
        own = set(storages([step] if step else []))
        if stretch and not (
            step
            and len(buffers | own) <= most_buffers
            and len(legs | {step.leg}) <= _MAX_DISTINCT_LEGS
            and table_bytes + step.table_bytes <= device.relay.table_bytes
        ):
            yield range(place - len(stretch), place), stretch
            stretch, buffers, legs, table_bytes = [], set(), set(), 0
        if step:
            stretch.append(step)
            buffers |= own
            legs.add(step.leg)
            table_bytes += step.table_bytes


def _by_source(stretches: Iterable[tuple[range, list[Step]]]) -> list[dict[range, list[Step]]]:
    """Neighbours share a source as long as it has room for their legs."""
    groups, legs = list[dict[range, list[Step]]](), set[Leg]()
    for places, stretch in stretches:
        legs |= (own := {step.leg for step in stretch})
        if not groups or len(legs) > _MAX_DISTINCT_LEGS:
            groups.append({})
            legs = own
        groups[-1][places] = stretch
    return groups
