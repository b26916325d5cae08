"""Timing each kernel by the device's own clock."""

from collections import defaultdict
from collections.abc import Sequence

import pyopencl as cl

from .command import Command
from .engine import Engine
from .launch import Repetition


class Stopwatch:
    """Stands in for some commands. It runs them on a profiling queue, between two waits."""

    def __init__(self, engine: Engine, commands: Sequence[Command | Repetition]) -> None:
        self._engine, self._commands = engine, commands
        self.seconds: defaultdict[Command, float] = defaultdict(float)

    def enqueue(self) -> None:
        engine = self._engine
        queue = cl.CommandQueue(engine.context, engine.device, cl.command_queue_properties.PROFILING_ENABLE)
        engine.queue.finish()
        try:
            events = [
                (command, command.enqueue_on(queue))
                for item in self._commands
                for command in (item.unrolled() if isinstance(item, Repetition) else [item])
            ]
        finally:
            queue.finish()
        for command, event in events:
            self.seconds[command] += 1e-9 * (event.profile.end - event.profile.start)
