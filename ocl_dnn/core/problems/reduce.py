"""Reductions over any set of dims."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..chain import Value
from ..errors import InvalidArgument
from ..layout import Layout, make_layout
from .base import Call, Unary, chain_and_dst, required, takes

EXTREMES = ("min", "max", "argmin", "argmax")
ALGS = ("sum", "mean", "prod", "norm_l1", "norm_l2", *EXTREMES)


@dataclass(frozen=True)
class Reduce(Unary):
    alg: str
    dims: tuple[int, ...]  # those that are reduced; dst has them with extent 1, or not at all


@takes("x")
def reduce(call: Call, alg: Any, axes: Any, keepdims: Any) -> Reduce:
    src, alg = required("x", call.inputs[0]), checks.choice("alg", alg, ALGS)
    dims = _dims(axes, len(src.shape))
    if alg in EXTREMES and not all(src.shape[dim] for dim in dims):
        raise InvalidArgument(f"x has shape {src.shape}, so there is no {alg} over its axes {dims}")
    remaining = [dim for dim in range(len(src.shape)) if keepdims or dim not in dims]
    shape = tuple(1 if dim in dims else src.shape[dim] for dim in remaining)
    real, dtype = dtypes.float_for(src.dtype), src.dtype
    if alg.startswith("arg") or (alg in ("sum", "prod") and not dtypes.is_float(dtype)):
        first, dtype = Value.integer(*dtypes.integer_range(dtypes.S64)), dtypes.S64
    else:
        first = Value.of(src, real) if alg in EXTREMES else Value(real)
    chain, dst = chain_and_dst(call, shape, first, dtype, _layout(src.layout, remaining, dims), real=real)
    return Reduce(chain, dst, src, alg, dims)


def _dims(axes: Any, rank: int) -> tuple[int, ...]:
    if axes is None:
        return tuple(range(rank))
    dims = [checks.axis("an axis", axis, rank) for axis in (axes if np.iterable(axes) else [axes])]
    if len(set(dims)) < len(dims):
        raise InvalidArgument(f"axes is {axes!r}, which names a dim twice")
    return tuple(sorted(dims))


def _layout(layout: Layout, remaining: list[int], reduced: tuple[int, ...]) -> Layout:
    order = tuple(remaining.index(dim) for dim in layout.order if dim in remaining)
    return make_layout(order, tuple((size, remaining.index(dim)) for size, dim in layout.blocks if dim not in reduced))
