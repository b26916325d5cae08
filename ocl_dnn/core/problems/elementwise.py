"""Eltwise, its backward, binary, where and reorder: each loads one operand and runs a chain on it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..chain import BINARY_ALGS, COMPARISONS, Stage, Value
from ..desc import Compensation, NumberDesc, OperandDesc, TensorDesc
from ..eltwise import FORWARD_ONLY, GRADIENT_FROM_DST, as_function
from ..errors import InvalidArgument
from .base import Call, Problem, chain_and_dst, required, same_shape, takes

COMPENSATIONS = ("s8s8", "asymmetric")


@dataclass(frozen=True)
class Elementwise(Problem):
    """dst = chain(src), with src broadcast to dst's shape."""

    name: str
    src: OperandDesc

    inputs_in_place = True

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src}

    @property
    def title(self) -> str:
        return self.name


@takes("x")
def eltwise(call: Call, alg: Any, alpha: Any, beta: Any) -> Elementwise:
    src = required("x", call.inputs[0])
    stage = Stage("eltwise", *as_function(alg, alpha, beta))
    return _problem("eltwise", call, src, src.shape, src.dtype, src, stage)


@takes("diff_dst", "src", "dst")
def eltwise_backward(call: Call, alg: Any, alpha: Any, beta: Any) -> Elementwise:
    diff_dst, src, dst = required("diff_dst", call.inputs[0]), *call.inputs[1:]
    function = as_function(alg, alpha, beta)
    if function.alg in FORWARD_ONLY:
        raise InvalidArgument(f"{function.alg} runs forward only")
    if (src is None) == (dst is None):
        raise InvalidArgument("eltwise_backward needs exactly one of src= and dst=")
    if dst is not None and function.alg not in GRADIENT_FROM_DST:
        raise InvalidArgument(f"{function.alg} needs src=; dst= serves only {', '.join(GRADIENT_FROM_DST)}")
    if dst is not None and function.alg in ("relu", "elu") and function.parameters[0] < 0:
        raise InvalidArgument(f"{function.alg} with a negative alpha needs src=, since dst hides its sign")
    saved = src or dst
    same_shape("src" if src else "dst", saved, "diff_dst", diff_dst)
    stage = Stage("gradient" if src else "gradient_from_dst", *function)
    return _problem("eltwise_backward", call, diff_dst, saved.shape, diff_dst.dtype, diff_dst, stage, saved)


@takes("a", "b")
def binary(call: Call, alg: Any) -> Elementwise:
    alg = checks.choice("alg", alg, BINARY_ALGS)
    a, b = required("a", call.inputs[0]), required("b", call.inputs[1])
    (shape, like), promoted = _broadcast(a=a, b=b), _promoted(a, b)
    # Post-ops after a comparison of floats compute on 0.0 and 1.0, so they keep the floats' dtype.
    gives_bool = alg in COMPARISONS and not (call.post_ops and dtypes.is_float(promoted))
    dtype = dtypes.BOOL if gives_bool else promoted
    return _problem("binary", call, a, shape, dtype, like, Stage("binary", alg), b, promoted=promoted)


@takes("a", "condition", "b")
def where(call: Call) -> Elementwise:
    a, condition, b = map(required, ("a", "condition", "b"), call.inputs)
    if dtypes.is_float(condition.dtype):
        raise InvalidArgument(f"condition holds {condition.dtype}; it must hold bools or integers")
    (shape, like), promoted = _broadcast(condition=condition, a=a, b=b), _promoted(a, b)
    return _problem("where", call, a, shape, promoted, like, Stage("where"), condition, b, promoted=promoted)


@takes("x")
def reorder(call: Call, compensation: Any = (), groups: Any = False) -> Elementwise:
    src = required("x", call.inputs[0])
    trailer = _as_compensation(compensation, bool(groups), src)
    if trailer and call.out:
        if call.out.compensation != trailer:
            raise InvalidArgument("out must come from a reorder with the same compensation and groups")
        call = call._replace(out=call.out._replace(compensation=None))
    problem = _problem("reorder", call, src, src.shape, src.dtype, src)
    if trailer and problem.dst.dtype != dtypes.S8:
        raise InvalidArgument(f"compensation belongs to int8 weights, but the result is {problem.dst.dtype}")
    return replace(problem, dst=problem.dst._replace(compensation=trailer))


def copy(src: TensorDesc, dst: TensorDesc) -> Elementwise:
    """A reorder with no chain, for plans and passes that need one."""
    return reorder(Call((src,), out=dst))


@takes("value")
def fill(call: Call) -> Elementwise:
    """Write a number all over `out`."""
    assert call.out is not None
    return _problem("fill", call, call.inputs[0], call.out.shape, call.out.dtype, call.out)


def _problem(
    name: str,
    call: Call,
    src: OperandDesc,
    shape: tuple[int, ...],
    dtype: np.dtype,
    like: TensorDesc | None,
    stage: Stage | None = None,
    *operands: OperandDesc,
    promoted: np.dtype = dtypes.F32,
) -> Elementwise:
    real = dtypes.float_for(promoted, *(desc.dtype for desc in (src, *operands) if isinstance(desc, TensorDesc)))
    chain, dst = chain_and_dst(
        call,
        shape,
        Value.of(src, real),
        dtype,
        like.layout if like else None,
        own_stages=(stage,) if stage else (),
        own_operands=operands,
        real=real,
    )
    return Elementwise(chain, dst, name, src)


def _broadcast(**sides: OperandDesc) -> tuple[tuple[int, ...], TensorDesc | None]:
    """The common shape, and the first tensor that has all its dims."""
    try:
        shape = np.broadcast_shapes(*(side.shape for side in sides.values()))
    except ValueError:
        shapes = " and ".join(f"{name} has {side.shape}" for name, side in sides.items())
        raise InvalidArgument(f"{shapes.replace('has', 'has shape', 1)}, which do not broadcast") from None
    return shape, next((x for x in sides.values() if isinstance(x, TensorDesc) and len(x.shape) == len(shape)), None)


def _promoted(a: OperandDesc, b: OperandDesc) -> np.dtype:
    """A number never widens a tensor; it only turns a bool into an integer, or either into float32."""
    if isinstance(a, NumberDesc) == isinstance(b, NumberDesc):
        return dtypes.promote(a.dtype, b.dtype)
    number, tensor = (a, b) if isinstance(a, NumberDesc) else (b, a)
    if dtypes.is_float(number.dtype) and not dtypes.is_float(tensor.dtype):
        return dtypes.F32
    return number.dtype if tensor.dtype == dtypes.BOOL else tensor.dtype


def _as_compensation(kinds: Any, groups: bool, src: TensorDesc) -> Compensation | None:
    if isinstance(kinds, str) or not isinstance(kinds, Iterable):
        kinds = () if kinds is None else (kinds,)
    chosen = {checks.choice("compensation", kind, COMPENSATIONS) for kind in kinds}
    if not chosen:
        return None
    if len(src.shape) < 2 + groups:
        dims = "(g, o, i, ...)" if groups else "(o, i, ...)"
        raise InvalidArgument(f"compensation needs weights of shape {dims}, not {src.shape}")
    return Compensation(tuple(kind for kind in COMPENSATIONS if kind in chosen), 1 + groups)
