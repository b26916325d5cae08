"""The table of a relay: its legs' tickets, what each waits for, and their arguments."""

import struct
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from ..codegen.relay import Heading
from ..core import dtypes
from ..core.abilities import Abilities
from ..core.desc import dense_desc
from ..core.plan import BAD_INDEX, Argument, KernelPlan, Leg
from ..runtime.engine import Engine
from ..runtime.launch import packer
from ..runtime.memory import Storage, View

_HEADING = struct.Struct(f"={len(Heading._fields)}I4x")  # heading_t, which is aligned to 16 bytes like the records
_SLOT = struct.Struct("=II")  # slot_t


class Step:
    """A leg with its operands by name. A view's storage is real memory, or stands for an input or a result."""

    def __init__(self, plan: KernelPlan, operands: dict[str, Any], engine: Engine) -> None:
        assert plan.leg
        self.plan, self.leg, self.operands = plan, plan.leg, operands
        names = [argument.name for argument in plan.arguments if argument.kind == "buffer"]
        if BAD_INDEX in names:
            self.operands = {**operands, BAD_INDEX: View(dense_desc((1,), dtypes.S32), engine.bad_index_flag())}
        self.views: list[View] = [self.operands[name] for name in names]
        self.touched = set(map(_memory, self.views))
        self.written = {_memory(self.operands[name]) for name in plan.writes}
        self.record_bytes = -(-sum(argument.dtype.itemsize for argument in plan.arguments) // 16) * 16
        self.table_bytes = _HEADING.size + self.record_bytes


class Table:
    """`legs` are the distinct ones, in the order of the relay's source."""

    def __init__(self, steps: Sequence[Step], legs: Sequence[Leg], device: Abilities) -> None:
        self._steps, self._legs, self._device = steps, legs, device
        self.buffers = {storage: place for place, storage in enumerate(storages(steps))}

    def __bytes__(self) -> bytes:
        return b"".join([*(_HEADING.pack(*heading) for heading in self.headings), *self._records()])

    @cached_property
    def headings(self) -> list[Heading]:
        """Neighbours that share no written memory have the same `due`, and so run at once."""
        assert self._device.relay
        headings, first, due, record = [], 0, 0, len(self._steps) * _HEADING.size
        touched, written = set[int](), set[int]()
        for place, step in enumerate(self._steps):
            if step.touched & written or step.written & touched:
                due, touched, written = first, set(), set()
            touched |= step.touched
            written |= step.written
            tiles = step.plan.groups
            abreast = min(step.leg.most_abreast(self._device.relay), -(-tiles // self._units_for(place)))
            end, code = first + -(-tiles // abreast), self._legs.index(step.leg)
            headings.append(Heading(first, end, due, code, tiles, abreast, record))
            first, record = end, record + step.record_bytes
        return headings

    def _units_for(self, place: int) -> int:
        """If the next leg can start early, it should find its compute units free."""
        units, later = self._device.compute_units, self._steps[place + 1 : place + 2]
        return max(units - sum(step.plan.groups for step in later if step.leg.awaits_inputs), units // 3, 1)

    def _records(self) -> Iterator[bytes]:
        written = set[int]()
        for step in self._steps:
            fields = (self._field(step, argument, written) for argument in step.plan.arguments)
            yield b"".join(fields).ljust(step.record_bytes, b"\0")
            written |= step.written

    def _field(self, step: Step, argument: Argument, written: set[int]) -> bytes:
        if argument.kind == "size":
            return packer(argument.dtype)(argument.value)
        operand = step.operands[argument.name]
        if argument.kind != "buffer":
            return packer(argument.dtype, argument.value)(operand.offset if argument.kind == "offset" else operand)
        return _SLOT.pack(self.buffers[operand.storage], _memory(operand) in written)


def storages(steps: Sequence[Step]) -> list[Storage]:
    return list({view.storage: None for step in steps for view in step.views})


def _memory(view: View) -> int:
    return view.storage.origin()[0]
