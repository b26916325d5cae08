"""Random numbers, as a function of a seed and of each element's place."""

from dataclasses import dataclass
from typing import Any

from .. import dtypes
from ..chain import Value
from ..desc import as_shape
from ..errors import InvalidArgument
from .base import Call, Unary, chain_and_dst, required, takes


@dataclass(frozen=True)
class RandomNormal(Unary):
    """src is the seed."""

    @property
    def title(self) -> str:
        return "random_normal"


@takes("seed")
def random_normal(call: Call, shape: Any) -> RandomNormal:
    seed = required("seed", call.inputs[0])
    if seed.shape or seed.dtype.kind not in "iu":
        raise InvalidArgument(f"seed is {seed.dtype} of shape {seed.shape}; it must be one integer, with no dims")
    return RandomNormal(*chain_and_dst(call, as_shape(shape), Value(dtypes.F32), dtypes.F32, None), seed)
