"""The kernel of a GPU's running sums and sorts, in which work-items share whole rows along one dim."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...codegen.access import Access
from ...codegen.chain import Epilogue
from ...codegen.kernel import Kernel
from ...codegen.walk import Axis, locator
from ...core.abilities import Abilities
from ...core.chain import Chain
from ...core.desc import OperandDesc
from ...core.errors import Unsupported
from ...core.plan import Plan
from .sampler import Sampler


class Rows:
    """Along `dim`, src and `indices` may be longer than dst."""

    def __init__(self, operands: Mapping[str, OperandDesc], dim: int, device: Abilities) -> None:
        if device.is_cpu:
            raise Unsupported("it is for GPUs")
        sampler = Sampler(operands, [dim], device, "indices")
        self._space, self._device = sampler.space, device
        if self._space.padded_dims:
            raise Unsupported("dst has padding")
        ((self.dim, self.length),) = sampler.extents.items()
        self.are_innermost = self.dim == sampler.along
        others = [Axis(own, 1, extent) for own, extent in enumerate(self._space.extents) if own != self.dim]
        self._axes = others[::-1] or [Axis(self.dim, 1, 1)]
        self.count = math.prod(axis.count for axis in self._axes)

    def plan(self, template: str, chain: Chain, items: int, groups: int, width: int, **context: Any) -> Plan:
        """The template gets `locate`, the function from a row's number to its start."""
        kernel = Kernel(f"{template}_{items}", self._device, self._space, items, reach=8 * groups * items)
        access = Access(kernel, self.dim, width)
        context |= {"access": access, "epilogue": Epilogue(access, chain), "locate": locator(kernel, self._axes)}
        source = replace(access, mapped=frozenset({self.dim}))
        return kernel.plan(f"sampling/{template}.mako", groups, rows=self, source=source, **context)
