"""What a planner may know about a device."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

T = TypeVar("T")

GUESSES = 6  # how many of a planner's candidates are ever tried
_MAX_LEG_VALUES = 112  # of a relay's 168 registers
HOPPER_LOCAL_BYTES = 226 << 10  # what PTX can declare there


class RelayLimits(NamedTuple):
    """Of a relay's work-group, which has a compute unit to itself."""

    items: int
    table_bytes: int
    local_bytes: int  # what is left for the legs
    has_barriers: bool  # for parts of it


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
    in_relay: bool = False  # whether the plan is one of many, so that its kernels may become the legs of a relay

    def pick(self, ranked: Iterable[T]) -> T:
        """The candidate that `guess` names, or the last."""
        return list(ranked)[: self.guess + 1][-1]

    def holding(self, values: int) -> "Abilities":
        """For a kernel whose work-items hold so many sums and factors. With too many for a relay, it is no leg."""
        return replace(self, in_relay=False) if values > _MAX_LEG_VALUES else self

    def has_spare(self, items: int) -> bool:
        """Whether a relay would run so many work-items at once. Each had then better do as little as it can."""
        return self.in_relay and self.relay is not None and items <= self.relay.items * self.compute_units

    @property
    def inline_ptx(self) -> bool:
        return bool(self.nvidia_sm) and not self.emulate_ptx

    @property
    def masks_lanes(self) -> bool:
        """Whether a part of a vector costs a CPU no more than the whole, as with AVX-512."""
        return self.is_cpu and self.vector_bytes == 64 and not self.portable

    @property
    def is_avx2(self) -> bool:
        """Whether a CPU has 16 registers of 32 bytes. AVX-512 and NEON have 32 registers."""
        return self.is_cpu and self.vector_bytes == 32

    @property
    def masks_words(self) -> bool:
        """Whether AVX2's builtins may move and permute a vector's words."""
        return self.is_avx2 and not self.portable

    @property
    def relay(self) -> RelayLimits | None:
        """OpenCL promises work-groups no view of each other's writes, so only PTX and its twins have relays."""
        if self.is_hopper:
            return RelayLimits(384, 30 << 10, HOPPER_LOCAL_BYTES - (33 << 10), True)
        return RelayLimits(2 * self.max_group_size, 8 << 10, 0, False) if self.emulate_ptx else None

    @property
    def is_hopper(self) -> bool:
        """Whether the instructions that have no twins may be used."""
        return self.nvidia_sm == 90 and not self.emulate_ptx
