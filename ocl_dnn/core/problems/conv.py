"""Convolution and its transpose. As a product, a is x and b is w."""

from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..desc import OperandDesc, TensorDesc
from ..errors import InvalidArgument, Unsupported
from . import product
from .base import Call, per_channel, required, takes
from .sliding import MAX_REACH, Slide, slides, spatial_extents

_INPUTS = "x", "w", "x_zero_point", "w_zero_point", "scale", "bias"
_ONE_VALUE = (), (1,)
_MAX_DILATED_PHASES = 256  # each is a launch


@dataclass(frozen=True)
class Conv(product.Product):
    """When transposed, the slides are those of the convolution that leads from dst to x."""

    slides: tuple[Slide, ...] = ()
    groups: int = 1
    is_transposed: bool = False

    @property
    def title(self) -> str:
        return "conv_transpose" if self.is_transposed else "conv"

    @property
    def products(self) -> int:
        return (self.a if self.is_transposed else self.dst).size * prod(self.b.shape[1:])


def call_inputs(x: Any, w: Any, bias: Any, scale: Any, x_zero_point: Any, w_zero_point: Any) -> tuple[Any, ...]:
    """The padding holds x's zero point, so x's dtype must."""
    if isinstance(x_zero_point, int | np.integer) and getattr(x, "dtype", None) in (dtypes.S8, dtypes.U8):
        checks.integer("x_zero_point", x_zero_point, *dtypes.integer_range(x.dtype))
    return product.call_inputs(x, w, bias, scale, x_zero_point, w_zero_point)


@takes(*_INPUTS)
def conv(call: Call, stride: Any, padding: Any, dilation: Any, groups: Any, math: Any) -> Conv:
    x, w, groups = _factors("conv", call, groups)
    if x.shape[1] != groups * w.shape[1]:
        raise InvalidArgument(
            f"x has {x.shape[1]} channels, but w of shape {w.shape} with groups={groups} takes {groups * w.shape[1]}"
        )
    window = slides(x.shape[2:], w.shape[2:], stride, padding, dilation)
    results = tuple(slide.results(extent) for slide, extent in zip(window, x.shape[2:], strict=True))
    if min(results) < 1:
        spans = tuple(slide.span for slide in window)
        raise InvalidArgument(f"w spans {spans}, more than x's spatial extents {x.shape[2:]} with their padding")
    return _problem(call, (x.shape[0], w.shape[0], *results), window, groups, math, is_transposed=False)


@takes(*_INPUTS)
def conv_transpose(
    call: Call, stride: Any, padding: Any, dilation: Any, groups: Any, output_padding: Any, math: Any
) -> Conv:
    x, w, groups = _factors("conv_transpose", call, groups)
    if x.shape[1] != w.shape[0]:
        raise InvalidArgument(f"x has {x.shape[1]} channels, but w of shape {w.shape} takes {w.shape[0]}")
    extents = x.shape[2:]
    strides = checks.integers("stride", stride, len(extents), 1, MAX_REACH)
    scaled = tuple(extent * step for extent, step in zip(extents, strides, strict=True))
    window = slides(scaled, w.shape[2:], strides, padding, dilation)
    extras = checks.integers("output_padding", output_padding, len(extents), 0, MAX_REACH)
    if any(extra >= max(slide.stride, slide.dilation) for slide, extra in zip(window, extras, strict=True)):
        raise InvalidArgument(f"output_padding is {output_padding!r}; it must be less than the stride or the dilation")
    if np.prod([slide.stride for slide in window if slide.dilation > 1], dtype=object) > _MAX_DILATED_PHASES:
        raise Unsupported(f"stride is {stride!r}; on dilated dims, the product must be at most {_MAX_DILATED_PHASES}")
    results = tuple(
        extra + (whole if isinstance(padding, str) else whole - s.stride + s.span - s.before - s.after)
        for whole, s, extra in zip(scaled, window, extras, strict=True)
    )
    if min(results) < 1:
        raise InvalidArgument(f"padding is {padding!r}, which leaves nothing of the result")
    return _problem(call, (x.shape[0], groups * w.shape[1], *results), window, groups, math, is_transposed=True)


def _factors(name: str, call: Call, groups: Any) -> tuple[TensorDesc, TensorDesc, int]:
    x, w = required("x", call.inputs[0]), required("w", call.inputs[1])
    spatial_extents(name, x.shape)
    if len(w.shape) != len(x.shape):
        raise InvalidArgument(f"x has shape {x.shape} and w has {w.shape}; they must have as many dims")
    groups = checks.integer("groups", groups, 1, 2**62)
    if w.shape[0] % groups:
        raise InvalidArgument(f"groups is {groups}, which does not divide dim 0 of w's shape {w.shape}")
    product.check_precisions(x=x, w=w)
    return x, w, groups


def _problem(
    call: Call, shape: tuple[int, ...], window: tuple[Slide, ...], groups: int, math: Any, *, is_transposed: bool
) -> Conv:
    x, w, x_zero_point, w_zero_point, scale, bias = call.inputs
    math = checks.choice("math", math, product.MATHS)
    product.check_zero_point("x", x, x_zero_point)
    product.check_zero_point("w", w, w_zero_point)
    if x_zero_point is not None and x_zero_point.shape not in _ONE_VALUE:
        raise InvalidArgument(f"x_zero_point has shape {x_zero_point.shape}; it must be one value")

    def for_channels(name: str, operand: OperandDesc | None) -> OperandDesc | None:
        if isinstance(operand, TensorDesc) and operand.shape not in _ONE_VALUE:
            return per_channel(name, operand, shape)
        return operand

    w_zero_point = for_channels("w_zero_point", w_zero_point)
    chain, dst, bias_before_scale = product.scaled_chain_and_dst(
        call, shape, x.layout, for_channels("scale", scale), for_channels("bias", bias)
    )
    return Conv(
        chain, dst, x, w, x_zero_point, w_zero_point, math, bias_before_scale, (), window, groups, is_transposed
    )
