"""A relay's source: the code of several kernels, each under names of its own, in one kernel that takes them in turn."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ..core.abilities import Abilities
from ..core.plan import Leg
from . import library
from .kernel import templates
from .scoping import apart

PROGRESS_WORDS = 128  # zeros: the counts of tickets drawn and done, far enough apart not to share a cache line
_BUILT_INS = {"get_local_id": "LEG_LOCAL_ID", "barrier": "LEG_BARRIER"}
_FUNCTION = re.compile(r"(?m)^INLINE [^(\n]*\(const args_t \*a\b.*(?:\n(?: .*|#(?:pragma|if|else|endif).*|))*")
_SHARED_NAMES = {
    "slot_t",
    "count_as_done",
    "unforeseen",
    "await_baton",
    *_BUILT_INS.values(),
}


class Heading(NamedTuple):
    """What the table says of a leg, in 32-bit words. The legs' records of arguments follow the last heading."""

    first: int  # of its tickets
    end: int
    due: int  # the tickets that must be done before it reads or writes
    code: int  # its place among the relay's distinct legs
    tiles: int
    abreast: int  # tiles to a ticket
    record: int  # its byte in the table


def relay_source(legs: Sequence[Leg], buffers: int, device: Abilities) -> str:
    """It takes `progress`, the table, its 16-byte words, the number of tickets, and so many buffers."""
    limits = device.relay
    assert limits
    local_bytes = max(16, *(leg.local_bytes * leg.most_abreast(limits) for leg in legs))
    is_large = local_bytes + limits.table_bytes + 8 * (buffers + 4) > device.local_memory
    return templates.get_template("common/relay.mako").render(
        shared=library.used(library.read("relay.cl", device.inline_ptx), set(_SHARED_NAMES)),
        large_local=library.used(library.read("hopper.cl", True), {"DECLARE_LARGE_LOCAL"}) if is_large else [],
        codes=[apart(_with_own_id(leg.code), f"leg{number}_", _BUILT_INS) for number, leg in enumerate(legs)],
        legs=legs,
        heading=Heading._fields,
        items=limits.items,
        legs_wait=limits.has_barriers,
        buffers=buffers,
        progress_words=PROGRESS_WORDS,
        table_bytes=limits.table_bytes,
        local_bytes=local_bytes,
    )


def _with_own_id(code: str) -> str:
    """A function that has the arguments takes the work-item's id from them."""
    return _FUNCTION.sub(lambda function: function[0].replace("get_local_id(0)", "a->local_id"), code)
