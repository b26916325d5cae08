"""Scaled dot-product attention."""

from dataclasses import dataclass
from typing import Any

from .. import checks, dtypes
from ..chain import Value
from ..desc import OperandDesc, TensorDesc
from ..errors import InvalidArgument
from .base import Call, Problem, chain_and_dst, check_broadcast, required, takes


@dataclass(frozen=True)
class Attention(Problem):
    """dst = chain(softmax(scale * q @ kᵀ + mask) @ v), on tensors of shape (batch, heads, length, width)."""

    q: TensorDesc
    k: TensorDesc
    v: TensorDesc
    mask: TensorDesc | None
    causal: bool
    scale: float

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        inputs = {"q": self.q, "k": self.k, "v": self.v, "mask": self.mask}
        return {name: desc for name, desc in inputs.items() if desc is not None}

    @property
    def heads_per_group(self) -> int:
        """How many heads of q share one of k and v."""
        return self.q.shape[1] // max(self.k.shape[1], 1)

    @property
    def visible_scores(self) -> int:
        """How many scores causality leaves, in all heads."""
        (batch, heads, queries, _), keys = self.q.shape, self.k.shape[2]
        if not self.causal:
            return batch * heads * queries * keys
        seeing = min(queries, keys)
        return batch * heads * (seeing * keys - seeing * (seeing - 1) // 2)


@takes("q", "k", "v", "mask")
def attention(call: Call, causal: Any, scale: Any) -> Attention:
    q, k, v = (required(name, desc) for name, desc in zip("qkv", call.inputs, strict=False))
    mask = call.inputs[3]
    _check_shapes(q, k, v)
    if not (q.dtype == k.dtype == v.dtype and dtypes.is_float(q.dtype)):
        raise InvalidArgument(f"q, k and v are {q.dtype}, {k.dtype} and {v.dtype}; they must have one float dtype")
    if mask is not None:
        if mask.dtype != dtypes.BOOL and not dtypes.is_float(mask.dtype):
            raise InvalidArgument(f"mask is {mask.dtype}; it must be bool, to pick keys, or a float, to be added")
        check_broadcast("mask", mask, (*q.shape[:3], k.shape[2]), "the scores'")
    causal = checks.flag("causal", causal) and q.shape[2] > 1  # the last query sees every key
    scale = max(q.shape[3], 1) ** -0.5 if scale is None else checks.finite("scale", scale)
    chain, dst = chain_and_dst(call, (*q.shape[:3], v.shape[3]), Value(dtypes.float_for(q.dtype)), q.dtype, q.layout)
    return Attention(chain, dst, q, k, v, mask, causal, scale)


def _check_shapes(q: TensorDesc, k: TensorDesc, v: TensorDesc) -> None:
    def refuse(rule: str) -> InvalidArgument:
        return InvalidArgument(f"q, k and v have shapes {q.shape}, {k.shape} and {v.shape}; {rule}")

    if any(len(desc.shape) != 4 for desc in (q, k, v)):
        raise refuse("each must be (batch, heads, length, width)")
    if k.shape[:3] != v.shape[:3]:
        raise refuse("k and v must have the same batch, heads and length")
    if (q.shape[0], q.shape[3]) != (k.shape[0], k.shape[3]):
        raise refuse("q and k must have the same batch and width")
    if q.shape[1] and (not k.shape[1] or q.shape[1] % k.shape[1]):
        raise refuse("the heads of q must be a multiple of those of k")
