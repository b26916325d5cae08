"""The coordinates of the recurrent kernels, and their loads and stores."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from ...codegen.access import Access
from ...codegen.conversions import widened
from ...codegen.kernel import Kernel
from ...codegen.space import Digit, Space
from ...core.abilities import Abilities
from ...core.desc import MAX_LANES
from ...core.plan import Plan
from ...core.recurrent.network import Network
from ..windows import Operand, Window, nested


class Dim(IntEnum):
    STEP = 0  # in the order of the walk
    TIME = 1  # in the order of x
    SLOT = 2  # which of two buffers a step's products read
    DIRECTION = 3
    SEQUENCE = 4
    GATE = 5
    UNIT = 6  # of the hidden width
    CHANNEL = 7  # of h, or of x
    STATE_DEPTH = 8
    MIDDLE_DEPTH = 9


class Placed(NamedTuple):
    """A window with the coordinate for each of its dims. Vectors run along the last."""

    window: Window
    dims: tuple[Dim, ...]


def per_step(window: Window, *inner: Dim) -> Placed:
    return Placed(window, (Dim.TIME, Dim.SEQUENCE, Dim.DIRECTION, *inner))


def per_sequence(window: Window, *inner: Dim) -> Placed:
    return Placed(window, (Dim.DIRECTION, Dim.SEQUENCE, *inner))


def extents_of(network: Network) -> dict[Dim, int]:
    return {
        Dim.DIRECTION: network.directions,
        Dim.SEQUENCE: network.batch,
        Dim.UNIT: network.units,
        Dim.CHANNEL: network.channels,
    }


def cell_lanes(device: Abilities, dtype: np.dtype) -> int:
    """A cache line on a CPU. A GPU's neighbouring work-items are its lanes."""
    return min(MAX_LANES, 64 // dtype.itemsize) if device.is_cpu else 1


@dataclass(frozen=True)
class Tensors:
    """What a template sees: vectors of `lanes` values of the float type `real`, by the tensor's name."""

    kernel: Kernel
    placed: Mapping[str, Placed]
    real: np.dtype
    lanes: int

    @classmethod
    def for_kernel(
        cls,
        name: str,
        device: Abilities,
        items: int,
        placed: Mapping[str, Placed],
        extents: Mapping[Dim, int],
        real: np.dtype,
    ) -> "Tensors":
        placements = {}
        for tensor, (window, dims) in placed.items():
            strides = dict(zip(dims, window.desc.strides, strict=False))
            placements[tensor] = tuple((Digit(int(d), 1, None, strides[d]),) if d in strides else () for d in Dim)
        sizes = tuple(extents.get(dim, 1) for dim in Dim)
        descs = {tensor: window.desc for tensor, (window, _) in placed.items()}
        kernel = Kernel(name, device, Space(sizes, sizes, tuple((dim,) for dim in Dim), descs, placements), items)
        kernel.defines |= {dim.name: f"i{dim}" for dim in Dim}
        return cls(kernel, placed, real, cell_lanes(device, real))

    def __contains__(self, name: str) -> bool:
        return name in self.placed

    def takes(self, name: str) -> bool:
        """Whether a store under this name goes anywhere."""
        return name in self

    def dtype(self, name: str) -> np.dtype:
        return self.placed[name].window.desc.dtype

    def access(self, name: str) -> Access:
        return Access(self.kernel, int(self.placed[name].dims[-1]), self.lanes)

    def load_bits(self, name: str, gate: int = 0) -> str:
        return self.access(name).load_bits(name, _with_gate("at", gate))

    def scalar(self, name: str, dtype: np.dtype) -> str:
        return widened(self.kernel, replace(self, lanes=1).load_bits(name), self.dtype(name), dtype, 1)

    def load(self, name: str, gate: int = 0) -> str:
        """At the point `at`. Zero for a tensor that the call lacks."""
        if name not in self:
            return "(reals)0"
        return widened(self.kernel, self.load_bits(name, gate), self.dtype(name), self.real, self.lanes)

    def store(self, name: str, value: str, gate: int = 0, at: str = "at") -> str:
        return self.access(name).store(name, _with_gate(at, gate), value, self.real)

    def plan(self, template: str, groups: int, numbers: Mapping[str, Operand], **context: Any) -> Plan:
        plan = self.kernel.plan(f"rnn/{template}.mako", groups, tensors=self, Dim=Dim, **context)
        return nested(plan, "", {**{name: placed.window for name, placed in self.placed.items()}, **numbers})


def _with_gate(at: str, gate: int) -> str:
    return f"in_gate({at}, {gate})" if gate else at
