"""Each primitive's implementations, from problem to plan."""

from collections.abc import Iterator

from ..core import checks
from ..core.abilities import Abilities
from ..core.plan import Plan
from ..core.problems.attention import Attention
from ..core.problems.base import Problem
from ..core.problems.conv import Conv
from ..core.problems.copies import Concat, Gather, Pad, Scatter
from ..core.problems.elementwise import Elementwise
from ..core.problems.lrn import Lrn, LrnBackward
from ..core.problems.matmul import Matmul
from ..core.problems.noise import RandomNormal
from ..core.problems.normalisation import BatchNorm, Normalisation
from ..core.problems.reduce import Reduce
from ..core.problems.rnn import Rnn, RnnBackward
from ..core.problems.sequences import Accumulate, Argsort
from ..core.problems.spatial import Pool, Resample
from . import (
    accumulate,
    argsort,
    attention,
    batch_norm,
    concat,
    conv,
    elementwise,
    lines,
    lrn,
    matmul,
    noise,
    reduction,
    rnn,
    sampling,
    scatter,
)
from .choice import Implementations, Refusals, accepted

__all__ = ["IMPLEMENTATIONS", "Refusals", "check_implementation_name", "plans"]

IMPLEMENTATIONS: dict[type[Problem], Implementations] = {
    Accumulate: {"lines": lines.accumulate, **accumulate.IMPLEMENTATIONS},
    Argsort: {"lines": lines.argsort, **argsort.IMPLEMENTATIONS},
    Attention: attention.IMPLEMENTATIONS,
    BatchNorm: batch_norm.IMPLEMENTATIONS,
    Concat: concat.IMPLEMENTATIONS,
    Conv: conv.IMPLEMENTATIONS,
    Elementwise: elementwise.IMPLEMENTATIONS,
    Gather: sampling.GATHER,
    Lrn: lrn.FORWARD,
    LrnBackward: lrn.BACKWARD,
    Matmul: matmul.IMPLEMENTATIONS,
    Normalisation: reduction.NORMALISE,
    Pad: sampling.PAD,
    Pool: sampling.POOL,
    RandomNormal: noise.IMPLEMENTATIONS,
    Reduce: reduction.REDUCE,
    Resample: sampling.RESAMPLE,
    Rnn: rnn.FORWARD,
    RnnBackward: rnn.BACKWARD,
    Scatter: {"lines": lines.scatter, **scatter.IMPLEMENTATIONS},
}


def plans(problem: Problem, device: Abilities, refusals: Refusals, only: str | None) -> Iterator[tuple[str, Plan]]:
    """The plans on offer, fastest first; just that of `only` if the primitive has an implementation of that name."""
    if not any(nbytes for _, nbytes in problem.output_sizes):
        return iter([("nothing", Plan())])
    implementations = IMPLEMENTATIONS[type(problem)]
    if only is not None and only in implementations:
        implementations = {only: implementations[only]}
    return accepted(implementations, problem, device, refusals)


def check_implementation_name(name: str) -> None:
    checks.choice("implementation", name, {known: None for named in IMPLEMENTATIONS.values() for known in named})
