"""Softmax and the norms. A scale and a shift are the first stages of the chain."""

from dataclasses import dataclass
from typing import Any

from .. import checks, dtypes
from ..chain import Chain, Stage, Value
from ..desc import OperandDesc, TensorDesc
from ..errors import InvalidArgument
from .base import Call, Unary, chain_and_dst, check_broadcast, per_channel, required, takes


@dataclass(frozen=True)
class Normalisation(Unary):
    """Each element, rescaled by statistics of its row: the elements that differ from it only along `dims`."""

    name: str
    dims: tuple[int, ...]
    eps: float = 0
    groups: int = 0  # if there are any, a row also takes in the other channels of its group

    inputs_in_place = True

    @property
    def title(self) -> str:
        return self.name


@dataclass(frozen=True)
class BatchNorm(Unary):
    """The parameters are viewed so that they broadcast. The scale is an input, to be merged with the variance."""

    mean: TensorDesc
    var: TensorDesc
    scale: TensorDesc | None
    eps: float

    inputs_in_place = True

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        inputs = {"src": self.src, "mean": self.mean, "var": self.var, "scale": self.scale}
        return {name: desc for name, desc in inputs.items() if desc is not None}

    @property
    def title(self) -> str:
        return "batch_norm"


@takes("x")
def softmax(call: Call, name: str, axis: Any) -> Normalisation:
    src = required("x", call.inputs[0])
    return Normalisation(*_chain_and_dst(call, src), src, name, (checks.axis("axis", axis, len(src.shape)),))


@takes("x", "scale", "shift")
def layer_norm(call: Call, name: str, axis: Any, eps: Any) -> Normalisation:
    src, scale, shift = required("x", call.inputs[0]), *call.inputs[1:]
    dims = tuple(range(checks.axis("axis", axis, len(src.shape)), len(src.shape)))
    for role, parameter in ("scale", scale), ("shift", shift):
        if parameter:
            check_broadcast(role, parameter, src.shape, "x's")
    return Normalisation(*_chain_and_dst(call, src, scale, shift), src, name, dims, _eps(eps))


@takes("x", "scale", "shift")
def group_norm(call: Call, groups: Any, eps: Any) -> Normalisation:
    src = _with_channels("group_norm", call)
    groups = checks.integer("groups", groups, 1, 2**62)
    if src.shape[1] % groups:
        raise InvalidArgument(f"groups is {groups}, which does not divide the {src.shape[1]} channels")
    scale, shift = per_channel("scale", call.inputs[1], src.shape), per_channel("shift", call.inputs[2], src.shape)
    dims = tuple(range(2, len(src.shape)))
    return Normalisation(*_chain_and_dst(call, src, scale, shift), src, "group_norm", dims, _eps(eps), groups)


@takes("x", "mean", "var", "scale", "shift")
def batch_norm(call: Call, eps: Any) -> BatchNorm:
    src = _with_channels("batch_norm", call)
    named = zip(("mean", "var", "scale", "shift"), call.inputs[1:], strict=True)
    mean, var, scale, shift = (per_channel(name, parameter, src.shape) for name, parameter in named)
    chain, dst = _chain_and_dst(call, src, shift=shift)
    return BatchNorm(chain, dst, src, required("mean", mean), required("var", var), scale, _eps(eps))


def _eps(eps: Any) -> float:
    return checks.finite("eps", eps, minimum=0)


def _with_channels(name: str, call: Call) -> TensorDesc:
    src = required("x", call.inputs[0])
    if len(src.shape) < 2:
        raise InvalidArgument(f"{name} takes shape (N, C, ...), not {src.shape}")
    return src


def _chain_and_dst(
    call: Call, src: TensorDesc, scale: OperandDesc | None = None, shift: OperandDesc | None = None
) -> tuple[Chain, TensorDesc]:
    own = {Stage("binary", alg): operand for alg, operand in (("mul", scale), ("add", shift)) if operand}
    first = Value(dtypes.float_for(src.dtype))
    return chain_and_dst(
        call, src.shape, first, src.dtype, src.layout, own_stages=tuple(own), own_operands=tuple(own.values())
    )
