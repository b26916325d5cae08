"""What all problems share: a chain, a destination, and the rules that derive them from a call."""

from collections.abc import Callable, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from .. import dtypes, views
from ..chain import MAX_POST_OPS_WITH_TENSORS, ROLES, Chain, Stage, Value
from ..desc import OperandDesc, TensorDesc, dense_desc
from ..errors import InvalidArgument
from ..layout import Layout, as_layout


class Call(NamedTuple):
    """A call's operands as descriptions, and its `post_ops`, `dtype`, `layout` and `out`, not yet checked."""

    inputs: tuple[Any, ...]  # descriptions, with None for an optional input that is absent
    post_ops: tuple[tuple[Stage, ...], ...] = ()
    post_operands: tuple[OperandDesc, ...] = ()
    dtype: Any = None
    layout: Any = None
    out: TensorDesc | None = None


@dataclass(frozen=True)
class Problem:
    """All that decides a primitive's kernels. Its operands are its inputs, the chain's, and its outputs, in order."""

    chain: Chain
    dst: TensorDesc

    # Whether dst may be the very same view as an input. For an operand of the chain it always may.
    inputs_in_place: ClassVar[bool] = False

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        raise NotImplementedError

    @property
    def outputs(self) -> dict[str, TensorDesc]:
        return {"dst": self.dst}

    @cached_property
    def operands(self) -> dict[str, OperandDesc]:
        return {**self.inputs, **self.chain.operands, **self.outputs}

    @cached_property
    def key(self) -> str:
        """Equal for equal problems, and far quicker to look up."""
        return repr(self)

    @cached_property
    def output_sizes(self) -> tuple[tuple[TensorDesc, int], ...]:
        return tuple((desc, desc.nbytes) for desc in self.outputs.values())

    @property
    def title(self) -> str:
        return type(self).__name__.lower()

    def with_constants(self, names: Set[str]) -> "Problem":
        """The problem, told which operands are the same in every call, so that packing them costs nothing."""
        return self

    def __str__(self) -> str:
        inputs = " ".join(map(str, self.inputs.values()))
        return f"{self.title} {inputs} -> {self.dst}" + (f" chain {self.chain}" if self.chain.stages else "")


@dataclass(frozen=True)
class Unary(Problem):
    src: TensorDesc

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src}


Build = TypeVar("Build", bound=Callable[..., Problem])
_INPUT_NAMES: dict[Callable[..., Problem], tuple[str, ...]] = {}


def takes(*names: str) -> Callable[[Build], Build]:
    """Note what the public function calls the inputs from which a problem is built, for errors to name them."""

    def register(build: Build) -> Build:
        _INPUT_NAMES[build] = names
        return build

    return register


def operand_name(build: Callable[..., Problem], place: int, count: int) -> str:
    """Of a call with `count` inputs. The last name also serves any further ones."""
    names = _INPUT_NAMES[build]
    return names[min(place, len(names) - 1)] if place < count else "a post-op's operand"


def chain_and_dst(
    call: Call,
    shape: tuple[int, ...],
    first: Value,
    dtype: np.dtype,
    layout: Layout | None,
    *,
    own_stages: tuple[Stage, ...] = (),
    own_operands: tuple[OperandDesc, ...] = (),
    real: np.dtype = dtypes.F32,
) -> tuple[Chain, TensorDesc]:
    """Check a call's chain and destination.

    The primitive gives its result's shape, the value that it hands over, the dtype and layout that it would
    choose, the stages that it runs ahead of the caller's, and the float type that its inputs ask for.
    """
    stages = own_stages + tuple(stage for post_op in call.post_ops for stage in post_op)
    _check_post_operands(call, shape)
    wanted = None if call.dtype is None else dtypes.as_dtype(call.dtype)
    if call.out is not None:
        _check_out(call, call.out, shape, wanted)
        wanted = call.out.dtype
    _check_sums(stages, call.out)
    real = dtypes.float_for(real, first.dtype, dtype, dtype if wanted is None else wanted)
    chain = Chain(first if first.bounds else Value(real), real, stages, own_operands + call.post_operands)
    if wanted is None:
        wanted = _lossless_dtype(chain, dtype, has_post_ops=bool(call.post_ops))
    dst = call.out or dense_desc(shape, wanted, layout if call.layout is None else call.layout)
    return replace(chain, dst_dtype=wanted), dst


def same_shape(name: str, desc: TensorDesc, other_name: str, other: TensorDesc) -> None:
    if desc.shape != other.shape:
        raise InvalidArgument(f"{name} has shape {desc.shape}, but {other_name} has {other.shape}")


def check_broadcast(name: str, operand: OperandDesc, shape: tuple[int, ...], target: str = "the result's") -> None:
    extents = zip(reversed(operand.shape), reversed(shape), strict=False)
    if len(operand.shape) > len(shape) or any(own not in (1, extent) for own, extent in extents):
        raise InvalidArgument(
            f"{name} has shape {operand.shape}, which does not broadcast to {target} {shape}; "
            "dims align at the right, as in NumPy"
        )


def per_channel(name: str, parameter: TensorDesc | None, shape: tuple[int, ...]) -> TensorDesc | None:
    """A view of a (C,) parameter that broadcasts to `shape`."""
    if parameter is None:
        return None
    if parameter.shape != shape[1:2]:
        raise InvalidArgument(f"{name} has shape {parameter.shape}; it must be {shape[1:2]}, one per channel")
    return views.spread(parameter, [1], len(shape))


def required(name: str, desc: TensorDesc | None) -> TensorDesc:
    if desc is None:
        raise InvalidArgument(f"{name} is None; it must be an array or a Tensor")
    return desc


def _lossless_dtype(chain: Chain, dtype: np.dtype, has_post_ops: bool) -> np.dtype:
    if chain.stages and chain.stages[-1].kind == "quantize":
        raise InvalidArgument("a chain that ends in quantize needs dtype= or out=, such as dtype=np.int8")
    if dtypes.is_float(dtype) or (dtype == dtypes.BOOL and not has_post_ops and _is_logical(chain)):
        return dtype
    last = chain.last
    if last.bounds is None:
        return chain.real
    return last.dtype if dtype == dtypes.BOOL and not 0 <= last.bounds[0] <= last.bounds[1] <= 1 else dtype


def _is_logical(chain: Chain) -> bool:
    """Whether a `binary` that NumPy types as bool loses nothing there: a comparison, or bools added as `or`."""
    return all(stage.kind == "binary" and stage.alg not in ("sub", "div") for stage in chain.stages)


def _check_post_operands(call: Call, shape: tuple[int, ...]) -> None:
    operands, with_tensors = iter(call.post_operands), 0
    for place, post_op in enumerate(call.post_ops):
        named = [(role, next(operands)) for stage in post_op for role in ROLES[stage.kind]]
        with_tensors += any(isinstance(operand, TensorDesc) for _, operand in named)
        for role, operand in named:
            if operand is None:
                raise InvalidArgument(f"the {role} of post-op {place} is None; it must be a number or an array")
            check_broadcast(f"the {role} of post-op {place}", operand, shape)
    if with_tensors > MAX_POST_OPS_WITH_TENSORS:
        raise InvalidArgument(f"{with_tensors} post-ops have tensor operands; the limit is {MAX_POST_OPS_WITH_TENSORS}")


def _check_out(call: Call, out: TensorDesc, shape: tuple[int, ...], dtype: np.dtype | None) -> None:
    if out.shape != shape:
        raise InvalidArgument(f"out has shape {out.shape}, but the result has {shape}")
    if dtype is not None and dtype != out.dtype:
        raise InvalidArgument(f"dtype is {dtype}, but out holds {out.dtype}")
    if call.layout is not None and as_layout(call.layout, len(shape)) != out.layout:
        raise InvalidArgument(f"layout is {call.layout!r}, but out has {out.layout}")
    if out.compensation:
        raise InvalidArgument("out has compensation, which only a reorder with the same compensation can write")
    reach = 0
    for stride, extent in sorted((abs(stride), extent) for stride, extent in zip(out.strides, shape, strict=True)):
        if extent > 1 and stride <= reach and out.size and not out.layout.blocks:
            raise InvalidArgument(f"out has strides {out.strides}, under which its elements may share memory")
        reach += stride * (extent - 1)


def _check_sums(stages: tuple[Stage, ...], out: TensorDesc | None) -> None:
    for stage in stages:
        if stage.kind != "sum":
            continue
        if out is None:
            raise InvalidArgument("post.sum adds what out held, so it needs out=")
        if stage.old_dtype is not None and stage.old_dtype.itemsize != out.dtype.itemsize:
            raise InvalidArgument(f"post.sum cannot read out's {out.dtype} as {stage.old_dtype}: their sizes differ")
