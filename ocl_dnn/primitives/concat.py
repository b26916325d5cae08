"""Concat. As a rule, an elementwise kernel copies each part, through the chain, to its window of dst."""

import itertools
from dataclasses import replace

from ..core import views
from ..core.abilities import Abilities
from ..core.chain import Chain
from ..core.desc import TensorDesc, dense_desc
from ..core.errors import InvalidArgument, Unsupported
from ..core.layout import make_layout
from ..core.plan import Plan
from ..core.problems.copies import Concat
from ..core.problems.elementwise import Elementwise
from . import elementwise
from .choice import Implementations
from .sampling.sampler import Sampler
from .together import together
from .windows import Window, nested

_MAX_SHIFTED_PARTS = 8


def windows(problem: Concat, device: Abilities) -> Plan:
    plan, start, rank = Plan(), 0, len(problem.dst.shape)
    cut = {
        name: views.spread(desc, range(rank), rank)
        for name, desc in {**problem.chain.operands, "dst": problem.dst}.items()
        if isinstance(desc, TensorDesc)
    }
    cut = {name: desc for name, desc in cut.items() if desc.shape[problem.dim] == problem.dst.shape[problem.dim]}
    for name, part in zip(problem.inputs, problem.parts, strict=True):
        if not part.size:
            continue
        key = (*[slice(None)] * problem.dim, slice(start, start := start + part.shape[problem.dim]))
        try:
            seen = {operand: Window.on(operand, desc)[key] for operand, desc in cut.items()}
        except InvalidArgument:
            raise Unsupported("a part ends inside a block") from None
        descs = tuple(seen[n].desc if n in seen else desc for n, desc in problem.chain.operands.items())
        copy = Elementwise(replace(problem.chain, operand_descs=descs), seen["dst"].desc, "concat", part)
        plan += nested(elementwise.fastest(copy, device), name, seen).renamed(src=name)
    return together(plan, problem.operands, device)


def shifted(problem: Concat, device: Abilities) -> Plan:
    """For parts that end inside a block: each vector of dst takes its lanes from the parts' vectors around it."""
    parts = {name: part for name, part in zip(problem.inputs, problem.parts, strict=True) if part.size}
    if len(parts) > _MAX_SHIFTED_PARTS or len({part.dtype for part in parts.values()}) != 1:
        raise Unsupported(f"there are more than {_MAX_SHIFTED_PARTS} parts, or their dtypes differ")
    blocks = {desc.layout.blocks for desc in (problem.dst, *parts.values())}
    if len(blocks) > 1 or [dim if size > 1 else None for size, dim in blocks.pop()] != [problem.dim]:
        raise Unsupported("the tensors do not all have the same one block, on the joined dim")
    first, *others = parts
    if device.is_cpu and parts[first].dtype.itemsize < 4:
        raise Unsupported("a CPU is slow to shift lanes of less than a word")
    parts = {"src" if name == first else name: part for name, part in parts.items()}
    sampler = Sampler({**problem.chain.operands, **parts, "dst": problem.dst}, [problem.dim], device, *others)
    starts = itertools.accumulate((part.shape[problem.dim] for part in parts.values()), initial=0)
    spans = dict(zip(parts, itertools.pairwise(starts), strict=True))
    return sampler.plan("concat", problem.chain, max_rows=2, spans=spans).renamed(src=first)


def unblocked(problem: Concat, device: Abilities) -> Plan:
    """The parts are joined in a temporary without blocks, and the chain runs on the way from there."""
    chain, dst = problem.chain, problem.dst
    dtypes = {part.dtype for part in problem.parts}
    joined = dense_desc(
        dst.shape, dtypes.pop() if len(dtypes) == 1 else chain.first.dtype, make_layout(dst.layout.order)
    )
    join = windows(replace(problem, chain=Chain(chain.first, chain.real), dst=joined), device).renamed(dst="joined")
    finish = elementwise.fastest(Elementwise(chain, dst, "concat", joined), device).renamed(src="joined")
    return Plan(temporaries={"joined": joined}) + join + finish


IMPLEMENTATIONS: Implementations = {"windows": windows, "shifted": shifted, "unblocked": unblocked}
