"""Random numbers. Each element hashes its own place, so no work-item depends on another."""

from ..core import dtypes
from ..core.abilities import Abilities
from ..core.desc import dense_desc
from ..core.plan import Plan
from ..core.problems.noise import RandomNormal
from .choice import Implementations
from .sampling.sampler import Sampler

_COST = 16  # of an element, in those of a copy


def hashes(problem: RandomNormal, device: Abilities) -> Plan:
    """`counter` is never read: an offset into it is an element's row-major place."""
    sampler = Sampler({**problem.operands, "counter": dense_desc(problem.dst.shape, dtypes.U8)}, [], device)
    return sampler.plan("normal", problem.chain, dtype=problem.chain.real, max_rows=1, cost=_COST)


IMPLEMENTATIONS: Implementations = {"hashes": hashes}
