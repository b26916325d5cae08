"""Several kernels as one launch. A GPU's work-groups each run one of them, and a CPU's a share of each in turn."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..core import dtypes
from ..core.abilities import Abilities
from ..core.desc import OperandDesc, dense_desc
from ..core.plan import BAD_INDEX, KernelPlan, Plan
from . import library
from .kernel import Kernel
from .scoping import apart
from .space import collapse
from .syntax import size_of

_ENTRY = re.compile(r"(?m)^kernel __attribute__.*\nvoid \w+\(")
_SCRATCH = re.compile(r"local scratch_t scratch\[(\d+)\].*;")


class Guest(NamedTuple):
    """The kernels with one source, which differ only in their arguments."""

    prefix: str
    members: list[KernelPlan]

    @property
    def source(self) -> str:
        """With names of its own, and with the entry point as the function `enter(tile, memory, ...)`."""
        source = _ENTRY.sub("INLINE void enter(uint tile, local void *memory,", self.members[0].source)
        source = _SCRATCH.sub("local scratch_t *scratch = (local scratch_t *)memory;", source)
        source = source.replace("get_group_id(0)", "tile").replace("get_local_id(0)", "(get_local_id(0) % GROUP_SIZE)")
        return apart(source, self.prefix, {"GROUP_SIZE": f"{self.prefix}GROUP_SIZE"})

    @property
    def scratch_bytes(self) -> int:
        source = self.members[0].source
        count, element = _SCRATCH.search(source), re.search(r"typedef (\w+) scratch_t;", source)
        return int(count[1]) * size_of(element[1]) if count and element else 0


def can_join(kernel: KernelPlan, largest: KernelPlan, device: Abilities) -> bool:
    """Several small work-groups may share a large one, unless they have barriers.

    Different sources put their barriers inside conditions, which only NVIDIA's compiler is trusted with.
    """
    words, others = (library.words(_ENTRY.split(x.source)[0]) for x in (kernel, largest))
    if kernel.loop or words & {"get_group_id", "get_num_groups"}:
        return False
    if "barrier" in words | others and kernel.source != largest.source and not device.inline_ptx:
        return False
    return largest.group_size == kernel.group_size or not ("barrier" in words or largest.group_size % kernel.group_size)


def side_by_side(kernels: Sequence[KernelPlan], operands: Mapping[str, OperandDesc], device: Abilities) -> Plan:
    """All must be able to join the one with the largest work-groups."""
    # A plan's names may be anything, such as that of a kernel's own variable.
    names = {name: f"operand{place}" for place, name in enumerate(sorted({n for k in kernels for n in k.operands}))}
    kernels = Plan(tuple(kernels)).renamed(**names).kernels
    by_source: dict[str, list[KernelPlan]] = {}
    for kernel in kernels:
        by_source.setdefault(kernel.source, []).append(kernel)
    guests = [Guest(f"guest{place}_", members) for place, members in enumerate(by_source.values())]
    items, nothing = max(kernel.group_size for kernel in kernels), collapse((), {"dst": dense_desc((), dtypes.U8)})
    host = Kernel(f"{kernels[0].name}_and_more", device, nothing, items)
    groups = {kernel: -(-kernel.groups * kernel.group_size // items) for kernel in kernels}
    in_turn = device.is_cpu and items == 1
    described = {own: operands[name] for name, own in names.items()} | {BAD_INDEX: dense_desc((), dtypes.S32)}
    return host.plan(
        "common/side_by_side.mako",
        (max if in_turn else sum)(groups.values()),
        scratch=("uchar", max(guest.scratch_bytes for guest in guests)),
        guests=guests,
        group_counts=groups,
        operands=described,
        in_turn=in_turn,
    ).renamed(**{own: name for name, own in names.items()})
