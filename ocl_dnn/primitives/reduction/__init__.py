"""`reduce`, softmax and the norms, as tasks of one shared reduction."""

from collections.abc import Callable, Sequence
from functools import partial

from ...core import views
from ...core.abilities import Abilities
from ...core.chain import Chain, Value
from ...core.desc import TensorDesc, dense_desc
from ...core.errors import Unsupported
from ...core.plan import Plan
from ...core.problems.base import Problem
from ...core.problems.elementwise import Elementwise
from ...core.problems.normalisation import Normalisation
from ...core.problems.reduce import Reduce
from .. import elementwise
from ..choice import Implementations
from . import tiles
from .kernels import loops, registers, split
from .task import Task, row_length

Method = Callable[[Task, Abilities], Plan]

_LINE_BYTES = 64
_SMALL_SIZE = 1 << 16  # elements up to which launches cost more than reading badly


def _reduce(method: Method, problem: Reduce, device: Abilities) -> Plan:
    src, dst, chain = problem.src, problem.dst, problem.chain
    if dst.padded_size > dst.size:
        plain = dense_desc(dst.shape, chain.first.dtype)
        bare = Reduce(Chain(chain.first, chain.real), plain, src, problem.alg, problem.dims)
        finish = elementwise.fastest(Elementwise(chain, dst, "reduce", plain), device).renamed(src="plain")
        return _reduce(method, bare, device).renamed(dst="plain") + finish + Plan(temporaries={"plain": plain})
    rank = len(src.shape)
    remaining = [dim for dim in range(rank) if len(dst.shape) == rank or dim not in problem.dims]
    dtype = Value.of(src, chain.real).dtype if problem.alg.startswith("arg") else chain.first.dtype
    length, tensors = row_length(src.shape, problem.dims), _tensors(problem, rank, remaining)
    dims = tuple(dim + 1 for dim in problem.dims)
    return method(Task(f"reduce_{problem.alg}", problem.alg, dtype, length, dims, tensors, chain, "result"), device)


def _normalise(method: Method, problem: Normalisation, device: Abilities) -> Plan:
    src, chain, groups, rank = problem.src, problem.chain, problem.groups, len(problem.src.shape)
    channels = src.shape[1] // groups if groups else 1
    length, tensors = channels * row_length(src.shape, problem.dims), _tensors(problem, rank, range(rank))
    dims = tuple(dim + 1 for dim in problem.dims)
    task = Task(problem.name, problem.name, chain.real, length, dims, tensors, chain, "elements", eps=problem.eps)
    if channels == 1:
        return method(task, device)
    if method is split:
        return split(task, device, groups)
    if any(desc.layout.block(2) > 1 for desc in tensors.values()):
        raise Unsupported("the channels are in blocks")
    interleaved = groups > 1 and src.strides[1] == 1 and length > channels
    if interleaved and channels * src.dtype.itemsize % _LINE_BYTES and src.size > _SMALL_SIZE:
        raise Unsupported("groups share cache lines")
    return method(task.in_groups(groups), device)


def _tensors(problem: Problem, rank: int, dst_dims: Sequence[int]) -> dict[str, TensorDesc]:
    """The operands in src's dims, after the one for parts."""
    return {
        name: views.spread(desc, [dim + 1 for dim in (range(rank) if name == "src" else dst_dims)], rank + 1)
        for name, desc in problem.operands.items()
        if isinstance(desc, TensorDesc)
    }


REDUCE: Implementations = {method.__name__: partial(_reduce, method) for method in (registers, loops, split)}
NORMALISE: Implementations = {
    "registers": partial(_normalise, registers),
    "loops": partial(_normalise, loops),
    "tiles": tiles.plan,
    "split": partial(_normalise, split),
}
