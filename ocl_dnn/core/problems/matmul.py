"""Matrix multiplication. The scale and the bias are the first stages of its chain."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..chain import Stage, Value
from ..desc import NumberDesc, OperandDesc, TensorDesc
from ..errors import InvalidArgument
from .base import Call, Problem, chain_and_dst, check_broadcast, required, takes

MATHS = ("strict", "tf32")
MAX_EXTENT = 2**31 - 2**16  # kernels count rows, columns and depth in 32 bits, and overshoot by a tile

_SCALE, _BIAS = Stage("binary", "mul"), Stage("binary", "add")


@dataclass(frozen=True)
class Matmul(Problem):
    """dst = chain((a - a_zero_point) @ (b - b_zero_point))."""

    a: TensorDesc
    b: TensorDesc
    a_zero_point: OperandDesc | None = None
    b_zero_point: OperandDesc | None = None
    math: str = "strict"
    bias_before_scale: bool = False
    constants: tuple[str, ...] = ()

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        inputs = {"a": self.a, "b": self.b, "a_zero_point": self.a_zero_point, "b_zero_point": self.b_zero_point}
        return {name: desc for name, desc in inputs.items() if desc is not None}

    @cached_property
    def operands(self) -> dict[str, OperandDesc]:
        """A call always brings the scale before the bias, whichever the chain applies first."""
        chained = list(self.chain.operands.items())
        if self.bias_before_scale:
            chained[:2] = chained[1], chained[0]
        return {**self.inputs, **dict(chained), **self.outputs}

    @property
    def accumulator(self) -> np.dtype:
        return _accumulator(self.a, self.b)

    def with_constants(self, names: Set[str]) -> "Matmul":
        return replace(self, constants=tuple(name for name in "ab" if name in names))


def call_inputs(a: Any, b: Any, bias: Any, scale: Any, a_zero_point: Any, b_zero_point: Any) -> tuple[Any, ...]:
    """A call's inputs as `matmul` takes them. A literal zero is no zero point, and costs nothing."""
    if type(a_zero_point) is int and not a_zero_point:
        a_zero_point = None
    if type(b_zero_point) is int and not b_zero_point:
        b_zero_point = None
    return a, b, a_zero_point, b_zero_point, scale, bias


@takes("a", "b", "a_zero_point", "b_zero_point", "scale", "bias")
def matmul(call: Call, math: Any) -> Matmul:
    a, b = required("a", call.inputs[0]), required("b", call.inputs[1])
    a_zero_point, b_zero_point, scale, bias = call.inputs[2:]
    math = checks.choice("math", math, MATHS)
    shape, accumulator = _result_shape(a, b), _accumulator(a, b)
    _check_precisions(a, b)
    _check_zero_point("a", a, a_zero_point, depth_dim=-1)
    _check_zero_point("b", b, b_zero_point, depth_dim=-min(2, len(b.shape)))
    for name, operand in ("scale", scale), ("bias", bias):
        if operand is not None:
            check_broadcast(name, operand, shape)

    own = [(stage, operand) for stage, operand in ((_SCALE, scale), (_BIAS, bias)) if operand is not None]
    is_integer = not dtypes.is_float(accumulator)
    bias_before_scale = is_integer and len(own) == 2 and isinstance(bias, TensorDesc) and bias.dtype == dtypes.S32
    if bias_before_scale:
        own.reverse()
    dtype = a.dtype if dtypes.is_float(a.dtype) else dtypes.F32 if is_integer and scale is not None else accumulator
    chain, dst = chain_and_dst(
        call,
        shape,
        Value.of(NumberDesc(accumulator), accumulator),
        dtype,
        a.layout if len(a.shape) == len(shape) and len(b.shape) > 1 else None,
        own_stages=tuple(stage for stage, _ in own),
        own_operands=tuple(operand for _, operand in own),
    )
    return Matmul(chain, dst, a, b, a_zero_point, b_zero_point, math, bias_before_scale)


def _accumulator(a: TensorDesc, b: TensorDesc) -> np.dtype:
    if dtypes.is_float(a.dtype) or dtypes.is_float(b.dtype):
        return dtypes.float_for(a.dtype, b.dtype)
    return dtypes.S64 if dtypes.S64 in (a.dtype, b.dtype) else dtypes.S32


def _result_shape(a: TensorDesc, b: TensorDesc) -> tuple[int, ...]:
    shapes = f"a has shape {a.shape} and b has {b.shape}"
    if not a.shape or not b.shape:
        raise InvalidArgument(f"{shapes}; matmul needs at least one dim in each")
    depth = b.shape[-min(2, len(b.shape))]
    if a.shape[-1] != depth:
        raise InvalidArgument(f"{shapes}; the {a.shape[-1]} columns of a must match the {depth} rows of b")
    if max(*a.shape, *b.shape) > MAX_EXTENT:
        raise InvalidArgument(f"{shapes}; no extent may exceed {MAX_EXTENT}")
    try:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    except ValueError:
        raise InvalidArgument(f"{shapes}, whose batch dims do not broadcast") from None
    return batch + a.shape[-2:-1] + (b.shape[-1:] if len(b.shape) > 1 else ())


def _check_precisions(a: TensorDesc, b: TensorDesc) -> None:
    for (name, wide), (other_name, other) in (("a", a), ("b", b)), (("b", b), ("a", a)):
        if wide.dtype == dtypes.F64 != other.dtype and dtypes.is_float(other.dtype):
            raise InvalidArgument(
                f"{name} is float64 but {other_name} is {other.dtype}; cast one of them, as in "
                f"asarray({name}, dtype='{other.dtype}')"
            )


def _check_zero_point(name: str, data: TensorDesc, zero_point: OperandDesc | None, depth_dim: int) -> None:
    if zero_point is None:
        return
    if dtypes.is_float(data.dtype):
        raise InvalidArgument(f"{name}_zero_point needs an integer {name}, but {name} is {data.dtype}")
    if dtypes.is_float(zero_point.dtype):
        raise InvalidArgument(f"{name}_zero_point is {zero_point.dtype}; it must be an integer")
    channels = list(data.shape)
    channels[depth_dim] = 1
    check_broadcast(f"{name}_zero_point", zero_point, tuple(channels), f"the channels of {name},")
