"""The commonest call, from plain Tensors to one, with all that is the same in each call worked out beforehand."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

import pyopencl as cl

from ..api.dispatch import log
from ..api.recorder import active
from ..api.tensor import Tensor
from ..runtime.guard import translated
from ..runtime.launch import Queueable
from ..runtime.memory import Storage

Run = Callable[[Sequence[Any]], Any]


def shortcut(
    examples: Sequence[Tensor],
    result: Tensor,
    nbytes: int,
    patches: Sequence[tuple[Any, int, int]],
    commands: Sequence[Queueable],
) -> Run:
    """A function that returns None, having done nothing, unless the call is as plain as the examples."""
    engine, desc, offset, count = result.engine, result.desc, result.offset, len(examples)
    pool, is_logging, debug = engine.pool, log.isEnabledFor, logging.DEBUG
    allocate, wanted = pool.quick_allocator(nbytes), [(slot, x.desc) for slot, x in enumerate(examples)]

    def run(inputs: Sequence[Any]) -> Tensor | None:
        if len(inputs) != count or active.recorder or is_logging(debug):
            return None
        for slot, expected in wanted:
            x = inputs[slot]
            if type(x) is not Tensor or (x.desc is not expected and x.desc != expected) or x.engine is not engine:
                return None
            if x.is_reshaped_copy or x.storage.events is not None:
                return None
        lock = engine.lock
        lock.acquire()  # far quicker than `with`
        try:
            target = Storage(allocate()) if allocate else pool.allocate(nbytes)
            for set_buffer, index, slot in patches:
                set_buffer(index, target.buffer if slot == count else inputs[slot].storage.buffer)
            for command in commands:
                command.enqueue()
        except cl.Error as error:
            raise translated(error, "run a program") from error
        finally:
            lock.release()
        return Tensor(desc, target, engine, offset)

    return run
