"""A plan: the kernels and temporaries that solve a problem on one device. It is plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np

from .desc import TensorDesc


class Argument(NamedTuple):
    """One kernel argument: an operand's buffer, offset or number, or a size that the plan has fixed."""

    kind: Literal["buffer", "offset", "number", "size"]
    name: str  # the operand's, or the size's
    dtype: np.dtype
    value: int = 0


@dataclass(frozen=True)
class KernelPlan:
    name: str
    source: str
    arguments: tuple[Argument, ...]
    writes: frozenset[str]
    groups: int
    group_size: int

    @property
    def operands(self) -> set[str]:
        return {argument.name for argument in self.arguments if argument.kind != "size"}


@dataclass(frozen=True)
class Plan:
    kernels: tuple[KernelPlan, ...] = ()
    temporaries: Mapping[str, TensorDesc] = field(default_factory=dict)

    def __add__(self, later: "Plan") -> "Plan":
        return Plan(self.kernels + later.kernels, {**self.temporaries, **later.temporaries})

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
