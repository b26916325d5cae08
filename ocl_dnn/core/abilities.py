"""What a planner may know about a device."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

GUESSES = 6  # how many of a planner's candidates are ever tried
HOPPER_LOCAL_BYTES = 226 << 10  # what PTX can declare there


@dataclass(frozen=True)
class Abilities:
    is_cpu: bool
    compute_units: int
    max_group_size: int
    local_memory: int  # bytes
    max_argument_bytes: int
    max_allocation: int  # bytes
    cache_size: int  # bytes of the last-level cache
    fp64: bool
    vector_bytes: int = 16  # of a CPU's widest register
    item_registers: int = 64  # the 32-bit registers that a GPU's work-item can use without spilling
    nvidia_sm: int = 0  # 90 for Hopper; 0 where the NVIDIA code paths are off: other vendors, before sm_80, portable
    emulate_ptx: bool = False  # run those paths through the portable twins of their instructions
    portable: bool = False  # standard OpenCL C only
    guess: int = 0  # which of its candidates a planner takes, from the likeliest on; the tuner tries the others

    def pick(self, ranked: Iterable[T]) -> T:
        """The candidate that `guess` names, or the last."""
        return list(ranked)[: self.guess + 1][-1]

    @property
    def inline_ptx(self) -> bool:
        return bool(self.nvidia_sm) and not self.emulate_ptx

    @property
    def masks_lanes(self) -> bool:
        """Whether a part of a vector costs a CPU no more than the whole, as with AVX-512."""
        return self.is_cpu and self.vector_bytes == 64 and not self.portable

    @property
    def is_hopper(self) -> bool:
        """Whether the instructions that have no twins may be used."""
        return self.nvidia_sm == 90 and not self.emulate_ptx
