"""Pooling and resampling, which change the spatial extents."""

from dataclasses import dataclass
from typing import Any

from .. import checks, dtypes
from ..chain import Chain, Value
from ..desc import TensorDesc
from ..errors import InvalidArgument
from .base import Call, Unary, chain_and_dst, required, takes
from .sliding import Slide, slides, spatial_extents

_MAX_EXTENT = 2**30  # so that the product of two fits an index


@dataclass(frozen=True)
class Pool(Unary):
    alg: str
    slides: tuple[Slide, ...]
    count_include_pad: bool


@dataclass(frozen=True)
class Resample(Unary):
    mode: str


@takes("x")
def pool(
    call: Call, alg: Any, kernel: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: Any, count_include_pad: Any
) -> Pool:
    src, alg = required("x", call.inputs[0]), checks.choice("alg", alg, ("max", "avg"))
    extents = spatial_extents("pool", src.shape)
    window = slides(extents, kernel, kernel if stride is None else stride, padding, dilation)
    spans = tuple(slide.span for slide in window)
    if any(max(slide.before, slide.after) >= slide.span for slide in window):
        raise InvalidArgument(f"padding is {padding!r}; it must be less than the window's span of {spans}")
    results = tuple(slide.results(extent, bool(ceil_mode)) for slide, extent in zip(window, extents, strict=True))
    if min(results) < 1:
        raise InvalidArgument(f"the window spans {spans}, more than x's spatial extents {extents} with their padding")
    return Pool(*_chain_and_dst(call, src, results, alg == "avg"), src, alg, window, bool(count_include_pad))


@takes("x")
def resample(call: Call, size: Any, mode: Any) -> Resample:
    src, mode = required("x", call.inputs[0]), checks.choice("mode", mode, ("nearest", "linear"))
    extents = spatial_extents("resample", src.shape)
    checks.integer("a spatial extent of x", max(extents), 1, _MAX_EXTENT)
    results = checks.integers("size", size, len(extents), 1, _MAX_EXTENT)
    return Resample(*_chain_and_dst(call, src, results, mode == "linear"), src, mode)


def _chain_and_dst(call: Call, src: TensorDesc, extents: tuple[int, ...], blends: bool) -> tuple[Chain, TensorDesc]:
    real = dtypes.float_for(src.dtype)
    first = Value(real) if blends else Value.of(src, real)
    return chain_and_dst(call, (*src.shape[:2], *extents), first, src.dtype, src.layout)
