"""Batch norm on the elementwise kernels: one makes a factor per channel, and one applies it ahead of the chain."""

from dataclasses import replace

from ..core.abilities import Abilities
from ..core.chain import Chain, Stage
from ..core.desc import dense_desc
from ..core.plan import Plan
from ..core.problems.elementwise import Elementwise
from ..core.problems.normalisation import BatchNorm
from . import elementwise
from .choice import Implementations

_SUB, _MUL = Stage("binary", "sub"), Stage("binary", "mul")


def stages(problem: BatchNorm, device: Abilities) -> Plan:
    chain, scales = problem.chain, (problem.scale,) if problem.scale else ()
    factor = dense_desc(problem.var.shape, chain.real)
    inverse_root = Stage("eltwise", "linear", (1.0, problem.eps)), Stage("eltwise", "pow", (1.0, -0.5))
    of_var = Chain(chain.first, chain.real, inverse_root + (_MUL,) * len(scales), scales)
    prepare = elementwise.fastest(Elementwise(of_var, factor, "batch_norm_factor", problem.var), device)
    of_src = replace(
        chain, stages=(_SUB, _MUL, *chain.stages), operand_descs=(problem.mean, factor, *chain.operand_descs)
    )
    apply = elementwise.fastest(Elementwise(of_src, problem.dst, "batch_norm", problem.src), device)
    return (
        Plan(temporaries={"factor": factor})
        + prepare.renamed(src="var", dst="factor", **dict.fromkeys(of_var.operands, "scale"))
        + apply.renamed(**dict(zip(of_src.operands, ["mean", "factor", *chain.operands], strict=True)))
    )


IMPLEMENTATIONS: Implementations = {"stages": stages}
