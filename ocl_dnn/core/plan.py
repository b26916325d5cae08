"""A plan: the kernels and temporaries that solve a problem on one device. It is plain data."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from .abilities import RelayLimits
from .desc import TensorDesc

TURN = "turn"  # the size through which a kernel in a loop learns its turn, from 0
BAD_INDEX = "bad_index"  # the engine's own int32, which a kernel sets to make the next wait raise


class Argument(NamedTuple):
    """One kernel argument: an operand's buffer, offset or number, or a size that the plan has fixed."""

    kind: Literal["buffer", "offset", "number", "size"]
    name: str  # the operand's, or the size's
    dtype: np.dtype
    value: int = 0  # the size, or the elements that are added to the offset

    @property
    def is_fixed(self) -> bool:
        """These travel in one struct, the last parameter, since each parameter makes every launch dearer."""
        return self.kind == "size" and self.name != TURN


class Loop(NamedTuple):
    """Neighbouring kernels that share a loop are launched one after the other, `turns` times over."""

    name: str
    turns: int


class Leg(NamedTuple):
    """A kernel as a function, `run`, so that a relay can run it among others in one launch."""

    code: str
    group_size: int
    local_bytes: int
    awaits_inputs: bool  # by itself, so that it can start before the legs that write them are done

    def most_abreast(self, limits: RelayLimits) -> int:
        """How many of its work-groups fit into one of the relay's."""
        return min(limits.items // self.group_size, limits.local_bytes // self.local_bytes if self.local_bytes else 15)


@dataclass(frozen=True)
class KernelPlan:
    name: str
    source: str
    arguments: tuple[Argument, ...]
    writes: frozenset[str]
    groups: int
    group_size: int
    loop: Loop | None = None
    leg: Leg | None = field(default=None, repr=False, compare=False)

    @property
    def operands(self) -> set[str]:
        return {argument.name for argument in self.arguments if argument.kind != "size"} - {BAD_INDEX}


@dataclass(frozen=True)
class Plan:
    kernels: tuple[KernelPlan, ...] = ()
    temporaries: Mapping[str, TensorDesc] = field(default_factory=dict)

    def __add__(self, later: "Plan") -> "Plan":
        return Plan(self.kernels + later.kernels, {**self.temporaries, **later.temporaries})

    def packings(self) -> dict[int, str]:
        """By their place, the kernels that make a temporary all by themselves and write nothing else, with its name."""
        writers = Counter(name for kernel in self.kernels for name in kernel.writes)
        return {
            place: name
            for place, kernel in enumerate(self.kernels)
            for name in kernel.writes
            if len(kernel.writes) == writers[name] == 1 and name in self.temporaries and not kernel.loop
        }

    def parted(self, constants: Set[str]) -> tuple["Plan", "Plan"]:
        """The kernels that make a temporary of the constants alone, or of what such kernels made; and the others."""
        known, once, packings = set(constants), set(), self.packings()
        for place, kernel in enumerate(self.kernels):
            if place in packings and kernel.operands - kernel.writes <= known:
                known |= kernel.writes
                once.add(place)
        rest = tuple(kernel for place, kernel in enumerate(self.kernels) if place not in once)
        return Plan(tuple(self.kernels[place] for place in sorted(once))), replace(self, kernels=rest)

    def looped(self, loop: Loop) -> "Plan":
        return replace(self, kernels=tuple(replace(kernel, loop=loop, leg=None) for kernel in self.kernels))

    def shifted(self, **elements: int) -> "Plan":
        """The plan with these operands, which it must have taken to have an offset, that much further on."""

        def shift(argument: Argument) -> Argument:
            if argument.kind != "offset":
                return argument
            return argument._replace(value=argument.value + elements.get(argument.name, 0))

        return replace(self, kernels=tuple(replace(k, arguments=tuple(map(shift, k.arguments))) for k in self.kernels))

    def renamed(self, **names: str) -> "Plan":
        """The plan with its operands and temporaries under the names that an enclosing plan uses."""

        def rename(kernel: KernelPlan) -> KernelPlan:
            arguments = tuple(
                argument if argument.kind == "size" else argument._replace(name=names.get(argument.name, argument.name))
                for argument in kernel.arguments
            )
            return replace(kernel, arguments=arguments, writes=frozenset(names.get(old, old) for old in kernel.writes))

        temporaries = {names.get(name, name): desc for name, desc in self.temporaries.items()}
        return Plan(tuple(map(rename, self.kernels)), temporaries)
