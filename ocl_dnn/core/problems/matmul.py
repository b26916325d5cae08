"""Matrix multiplication."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks
from ..desc import OperandDesc, TensorDesc
from ..errors import InvalidArgument
from .base import Call, check_broadcast, required, takes
from .product import MATHS, MAX_EXTENT, Product, check_precisions, check_zero_point, scaled_chain_and_dst


@dataclass(frozen=True)
class Matmul(Product):
    """dst = chain((a - a_zero_point) @ (b - b_zero_point))."""


@takes("a", "b", "a_zero_point", "b_zero_point", "scale", "bias")
def matmul(call: Call, math: Any) -> Matmul:
    a, b = required("a", call.inputs[0]), required("b", call.inputs[1])
    a_zero_point, b_zero_point, scale, bias = call.inputs[2:]
    math, shape = checks.choice("math", math, MATHS), _result_shape(a, b)
    check_precisions(a=a, b=b)
    _check_zero_point("a", a, a_zero_point, depth_dim=-1)
    _check_zero_point("b", b, b_zero_point, depth_dim=-min(2, len(b.shape)))
    for name, operand in ("scale", scale), ("bias", bias):
        if operand is not None:
            check_broadcast(name, operand, shape)
    layout = a.layout if len(a.shape) == len(shape) and len(b.shape) > 1 else None
    chain, dst, bias_before_scale = scaled_chain_and_dst(call, shape, layout, scale, bias)
    return Matmul(chain, dst, a, b, a_zero_point, b_zero_point, math, bias_before_scale)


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


def _check_zero_point(name: str, data: TensorDesc, zero_point: OperandDesc | None, depth_dim: int) -> None:
    check_zero_point(name, data, zero_point)
    if zero_point is not None:
        channels = list(data.shape)
        channels[depth_dim] = 1
        check_broadcast(f"{name}_zero_point", zero_point, tuple(channels), f"the channels of {name},")
