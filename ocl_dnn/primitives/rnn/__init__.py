"""Recurrent networks. The implementations differ only in how they run the time loop of a layer."""

from functools import partial

from ..choice import Implementations
from . import backward, forward, fused, persistent, unfused
from .time_loop import Implementation

RECURRENCES: dict[str, Implementation] = {
    "persistent": persistent.plan,
    "resident": fused.resident,
    "per_step": fused.per_step,
    "unfused": unfused.plan,
}
FORWARD: Implementations = {name: partial(forward.plan, recur=recur) for name, recur in RECURRENCES.items()}
BACKWARD: Implementations = {name: partial(backward.plan, recur=recur) for name, recur in RECURRENCES.items()}
