"""Temporaries made from one operand alone. Under `compile`, those of a constant are made once."""

from dataclasses import replace

import numpy as np

from ...core import views
from ...core.abilities import Abilities
from ...core.chain import Chain, Value
from ...core.desc import NumberDesc, laid_out
from ...core.errors import Unsupported
from ...core.layout import make_layout
from ...core.plan import Plan
from .. import elementwise
from . import skinny
from .gemm import Gemm

_PITCH_BYTES = 128


def packed(
    gemm: Gemm,
    device: Abilities,
    side: str,
    dtype: np.dtype,
    *,
    depth_major: bool,
    panel: int = 0,
    subtract: bool = False,
) -> tuple[Plan, Gemm]:
    """Copy an operand into aligned runs of `dtype`, or into panels of so many lines; with `subtract`, less its zero."""
    if gemm.sides[side == "rhs"].patches:
        raise Unsupported(f"x would have to become {dtype}")
    source, rank = gemm.tensor(side), len(gemm.shape)
    line, depth = (rank - 3 if side == "lhs" else rank - 2), rank - 1
    inner = (line, depth) if depth_major or panel else (depth, line)
    layout = make_layout((*(dim for dim in range(rank) if dim not in inner), *inner), ((panel, line),) if panel else ())
    room = list(source.shape)
    if not panel:
        room[inner[-1]] += -room[inner[-1]] % (_PITCH_BYTES // dtype.itemsize)
    buffer = laid_out(tuple(room), dtype, layout)
    target, name = buffer._replace(shape=source.shape), f"packed_{gemm.names[side]}"
    zero_name = f"{side}_zero_point"
    zero_point = gemm.operands.get(zero_name) if subtract else None
    plan = elementwise.copy_less(source, zero_point, target, device).renamed(src=gemm.names[side], dst=name)
    if zero_point is not None:
        plan, gemm = plan.renamed(zero_point=gemm.names[zero_name]), gemm.without(zero_name)
    return plan + Plan(temporaries={name: buffer}), gemm.with_operand(side, views.without_idle_strides(target), name)


def with_line_sums(gemm: Gemm, device: Abilities, side: str) -> tuple[Plan, Gemm]:
    """Add the operand `<side>_sums`: each line's stored values, added up over the depth."""
    if side == "lhs":
        plan, transposed = with_line_sums(gemm.transposed(), device, "rhs")
        return plan, transposed.transposed()
    source, name = gemm.tensor("rhs"), f"sums_of_{gemm.names['rhs']}"
    shape, layout = (*source.shape[:-1], 1), make_layout(tuple(range(len(gemm.shape))))
    sums = views.without_idle_strides(laid_out(shape, gemm.accumulator, layout))
    ones_times_rhs = replace(
        gemm,
        shape=source.shape,
        operands={"rhs": source, "dst": sums},
        names={"rhs": gemm.names["rhs"], "dst": name, "partials": f"partial_{name}"},
        chain=Chain(Value.of(NumberDesc(sums.dtype), sums.dtype), gemm.chain.real),
        pixels=gemm.pixels if gemm.sides[1].patches else None,
    )
    plan = skinny.plan(ones_times_rhs, device) + Plan(temporaries={name: sums})
    return plan, gemm.with_operand("rhs_sums", sums, name)
