"""What mma and wgmma share: the problems that they take, and getting operands into them."""

from dataclasses import replace
from typing import Any

from ...codegen.access import GPU_ACCESS_BYTES
from ...core import dtypes
from ...core.abilities import Abilities
from ...core.desc import TensorDesc, dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.attention import Attention
from ...core.problems.elementwise import copy
from ...core.problems.matmul import MAX_EXTENT
from .. import elementwise

_MAX_WIDTH = 256
_UNIT = GPU_ACCESS_BYTES // 2


def prepared(problem: Attention, device: Abilities) -> tuple[Plan, Attention, dict[str, str]]:
    """The copies that align q, k and v, the problem with those in their place, and what the plan calls them."""
    if problem.q.dtype.itemsize != 2 or problem.chain.real != dtypes.F32:
        raise Unsupported("it takes float16 and bfloat16, and sums in float32")
    if not problem.k.size or max(widths(problem)) > _MAX_WIDTH:
        raise Unsupported(f"it needs a key, and widths from 1 to {_MAX_WIDTH}")
    if max(*problem.q.shape, *problem.k.shape) > MAX_EXTENT:
        raise Unsupported("it counts in 32 bits")
    plan, names = Plan(), {}
    packed: dict[str, Any] = {}
    for name, desc in {"q": problem.q, "k": problem.k, "v": problem.v}.items():
        if not _is_aligned(desc):
            buffer = dense_desc((*desc.shape[:3], desc.shape[3] + -desc.shape[3] % _UNIT), desc.dtype)
            names[name], packed[name] = f"packed_{name}", buffer._replace(shape=desc.shape)
            plan += elementwise.fastest(copy(desc, packed[name]), device).renamed(src=name, dst=names[name])
            plan += Plan(temporaries={names[name]: buffer})
    return plan, replace(problem, **packed), names


def widths(problem: Attention) -> tuple[int, int]:
    """Those of q and of v, in whole instructions."""
    depth, columns = problem.q.shape[3], problem.v.shape[3]
    return depth + -depth % 16, columns + -columns % 16


def _is_aligned(desc: TensorDesc) -> bool:
    """Whether hardware can copy it: rows that start on 16 bytes, with positive strides."""
    strides = (stride for extent, stride in zip(desc.shape[:3], desc.strides, strict=False) if extent > 1)
    has_rows = not desc.layout.blocks and desc.strides[3] == 1 and desc.offset_alignment % _UNIT == 0
    return has_rows and all(stride > 0 and stride % _UNIT == 0 for stride in strides)
