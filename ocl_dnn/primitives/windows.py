"""Parts of a plan's operands and temporaries, and plans that work on such parts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core import views
from ..core.desc import MAX_LANES, NumberDesc, TensorDesc, dense_desc
from ..core.plan import Plan


@dataclass(frozen=True)
class Window:
    """A view that starts `shift` elements into the tensor called `name`."""

    name: str
    desc: TensorDesc
    shift: int = 0
    temporary: TensorDesc | None = None  # the whole of it, if it is one

    @staticmethod
    def on(name: str, desc: TensorDesc) -> "Window":
        """Every window is planned with an offset, so that the first layer shares its kernels with the others."""
        return Window(name, desc._replace(offset_alignment=desc.offset_alignment or MAX_LANES))

    @staticmethod
    def new(name: str, shape: tuple[int, ...], dtype: np.dtype, layout: str | None = None) -> "Window":
        desc = dense_desc(shape, dtype, layout)
        return replace(Window.on(name, desc), temporary=desc)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.desc.shape

    def __getitem__(self, key: Any) -> "Window":
        desc, shift = views.sliced(self.desc, key)
        aligned = desc._replace(offset_alignment=math.gcd(desc.offset_alignment, shift))
        return replace(self, desc=aligned, shift=self.shift + shift)

    def transposed(self, *axes: int) -> "Window":
        return replace(self, desc=views.transposed(self.desc, axes))

    def reshaped(self, *shape: int) -> "Window":
        desc = views.reshaped(self.desc, shape)
        assert desc, (self, shape)
        return replace(self, desc=desc)

    def merged(self, start: int, stop: int | None = None) -> "Window":
        """With those dims as one."""
        after = () if stop is None else self.shape[stop:]
        return self.reshaped(*self.shape[:start], math.prod(self.shape[start:stop]), *after)

    def by_direction(self) -> "Window":
        """From (steps, batch, directions, ...) to a matrix for each direction, with a row per step and sequence."""
        return self.merged(3).merged(0, 2).transposed(1, 0, 2)


class Number(NamedTuple):
    name: str
    desc: NumberDesc


Operand = Window | Number


def nested(plan: Plan, scope: str, operands: Mapping[str, Operand]) -> Plan:
    """The plan with its operands replaced by these, and with `scope` before the names of its own temporaries."""
    used = {name for kernel in plan.kernels for name in kernel.operands}
    windows = {name: window for name, window in operands.items() if isinstance(window, Window) and name in used}
    names = {name: f"{scope}_{name}" for name in plan.temporaries} | {name: x.name for name, x in operands.items()}
    temporaries = {window.name: window.temporary for window in windows.values() if window.temporary}
    shifted = plan.shifted(**{name: window.shift for name, window in windows.items()})
    return shifted.renamed(**names) + Plan(temporaries=temporaries)
