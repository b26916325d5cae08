"""Accumulate and argsort, which work along one axis."""

from dataclasses import dataclass
from typing import Any

from .. import checks, dtypes
from ..chain import Value
from ..desc import NumberDesc
from .base import Call, Unary, chain_and_dst, required, takes

_INDEX = Value.of(NumberDesc(dtypes.S64), dtypes.F32)


@dataclass(frozen=True)
class Accumulate(Unary):
    alg: str
    dim: int
    exclusive: bool
    reverse: bool


@dataclass(frozen=True)
class Argsort(Unary):
    """dst has the first indices of each sorted row."""

    dim: int
    descending: bool


@takes("x")
def accumulate(call: Call, alg: Any, axis: Any, exclusive: Any, reverse: Any) -> Accumulate:
    src, alg = required("x", call.inputs[0]), checks.choice("alg", alg, ("sum", "prod"))
    dim = checks.axis("axis", axis, len(src.shape))
    first, dtype = (
        (Value(dtypes.float_for(src.dtype)), src.dtype) if dtypes.is_float(src.dtype) else (_INDEX, dtypes.S64)
    )
    return Accumulate(
        *chain_and_dst(call, src.shape, first, dtype, src.layout), src, alg, dim, bool(exclusive), bool(reverse)
    )


@takes("x")
def argsort(call: Call, axis: Any, descending: Any, count: Any) -> Argsort:
    src = required("x", call.inputs[0])
    dim, shape = checks.axis("axis", axis, len(src.shape)), list(src.shape)
    if count is not None:
        shape[dim] = checks.integer("count", count, 0, shape[dim])
    return Argsort(*chain_and_dst(call, tuple(shape), _INDEX, dtypes.S64, src.layout), src, dim, bool(descending))
