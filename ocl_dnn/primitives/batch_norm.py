"""Batch norm: one elementwise kernel makes a factor per channel, and one applies it. A small one takes one launch."""

from dataclasses import replace

from ..core.abilities import Abilities
from ..core.chain import Chain, Stage
from ..core.desc import dense_desc
from ..core.errors import Unsupported
from ..core.plan import Plan
from ..core.problems.elementwise import Elementwise
from ..core.problems.normalisation import BatchNorm
from . import elementwise
from .choice import Implementations
from .sampling.sampler import Sampler

_SUB, _MUL = Stage("binary", "sub"), Stage("binary", "mul")
_MAX_SAMPLED = 1 << 21  # elements


def as_elementwise(problem: BatchNorm) -> tuple[Elementwise, Elementwise]:
    """From var and scale to the factor; and from src, mean, the factor and the chain's operands to dst."""
    chain, scales = problem.chain, (problem.scale,) if problem.scale else ()
    factor = dense_desc(problem.var.shape, chain.real)
    inverse_root = Stage("eltwise", "linear", (1.0, problem.eps)), Stage("eltwise", "pow", (1.0, -0.5))
    of_var = Chain(chain.first, chain.real, inverse_root + (_MUL,) * len(scales), scales)
    of_src = replace(
        chain, stages=(_SUB, _MUL, *chain.stages), operand_descs=(problem.mean, factor, *chain.operand_descs)
    )
    return Elementwise(of_var, factor, "batch_norm_factor", problem.var), Elementwise(
        of_src, problem.dst, "batch_norm", problem.src
    )


def stages(problem: BatchNorm, device: Abilities) -> Plan:
    prepare, apply = as_elementwise(problem)
    names = dict(zip(apply.chain.operands, ["mean", "factor", *problem.chain.operands], strict=True))
    return (
        Plan(temporaries={"factor": prepare.dst})
        + elementwise.fastest(prepare, device).renamed(
            src="var", dst="factor", **dict.fromkeys(prepare.chain.operands, "scale")
        )
        + elementwise.fastest(apply, device).renamed(**names)
    )


def sample(problem: BatchNorm, device: Abilities) -> Plan:
    """Each work-item works out its own factors."""
    if device.is_cpu or problem.dst.size > _MAX_SAMPLED:
        raise Unsupported("a launch that makes the factors costs less than making them again and again")
    sampler = Sampler(problem.operands, [], device)
    return sampler.plan("batch_norm", problem.chain, dtype=problem.chain.real, max_rows=2, problem=problem)


IMPLEMENTATIONS: Implementations = {"sample": sample, "stages": stages}
