"""What matmul and convolution share: sums of products, with the scale and the bias as the chain's first stages."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from .. import dtypes
from ..chain import Chain, Stage, Value
from ..desc import NumberDesc, OperandDesc, TensorDesc
from ..errors import InvalidArgument
from ..layout import Layout
from .base import Call, Problem, chain_and_dst

MATHS = ("strict", "tf32")
MAX_EXTENT = 2**31 - 2**16  # kernels count rows, columns and depth in 32 bits, and overshoot by a tile

_SCALE, _BIAS = Stage("binary", "mul"), Stage("binary", "add")


@dataclass(frozen=True)
class Product(Problem):
    """dst = chain(sums of (a - a_zero_point) * (b - b_zero_point))."""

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

    def with_constants(self, names: Set[str]) -> Self:
        return replace(self, constants=tuple(name for name in "ab" if name in names))


def call_inputs(a: Any, b: Any, bias: Any, scale: Any, a_zero_point: Any, b_zero_point: Any) -> tuple[Any, ...]:
    """A call's inputs as the problems take them. A literal zero is no zero point, and costs nothing."""
    if type(a_zero_point) is int and not a_zero_point:
        a_zero_point = None
    if type(b_zero_point) is int and not b_zero_point:
        b_zero_point = None
    return a, b, a_zero_point, b_zero_point, scale, bias


def scaled_chain_and_dst(
    call: Call, shape: tuple[int, ...], layout: Layout | None, scale: OperandDesc | None, bias: OperandDesc | None
) -> tuple[Chain, TensorDesc, bool]:
    """Also whether the bias comes before the scale."""
    a, b = call.inputs[:2]
    accumulator = _accumulator(a, b)
    own = [(stage, operand) for stage, operand in ((_SCALE, scale), (_BIAS, bias)) if operand is not None]
    is_integer = not dtypes.is_float(accumulator)
    bias_before_scale = is_integer and len(own) == 2 and isinstance(bias, TensorDesc) and bias.dtype == dtypes.S32
    if bias_before_scale:
        own.reverse()
    chain, dst = chain_and_dst(
        call,
        shape,
        Value.of(NumberDesc(accumulator), accumulator),
        a.dtype if dtypes.is_float(a.dtype) else dtypes.F32 if is_integer and scale is not None else accumulator,
        layout,
        own_stages=tuple(stage for stage, _ in own),
        own_operands=tuple(operand for _, operand in own),
    )
    return chain, dst, bias_before_scale


def check_precisions(**factors: TensorDesc) -> None:
    for (name, wide), (other_name, other) in zip(factors.items(), reversed(factors.items()), strict=True):
        if wide.dtype == dtypes.F64 != other.dtype and dtypes.is_float(other.dtype):
            raise InvalidArgument(
                f"{name} is float64 but {other_name} is {other.dtype}; cast one of them, as in "
                f"asarray({name}, dtype='{other.dtype}')"
            )


def check_zero_point(name: str, data: TensorDesc, zero_point: OperandDesc | None) -> None:
    if zero_point is None:
        return
    if dtypes.is_float(data.dtype):
        raise InvalidArgument(f"{name}_zero_point needs an integer {name}, but {name} is {data.dtype}")
    if dtypes.is_float(zero_point.dtype):
        raise InvalidArgument(f"{name}_zero_point is {zero_point.dtype}; it must be an integer")


def _accumulator(a: TensorDesc, b: TensorDesc) -> np.dtype:
    if dtypes.is_float(a.dtype) or dtypes.is_float(b.dtype):
        return dtypes.float_for(a.dtype, b.dtype)
    return dtypes.S64 if dtypes.S64 in (a.dtype, b.dtype) else dtypes.S32
