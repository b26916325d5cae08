"""Concat, pad, gather and scatter, which copy elements to other places."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import checks, dtypes
from ..chain import Chain, Value
from ..desc import NumberDesc, OperandDesc, TensorDesc, check_rank
from ..errors import InvalidArgument, InvalidIndex
from ..layout import Layout, make_layout
from .base import Call, Problem, Unary, chain_and_dst, required, takes

PAD_MODES = ("constant", "edge", "reflect", "wrap")
_MAX_WIDTH = 2**40


@dataclass(frozen=True)
class Concat(Problem):
    parts: tuple[TensorDesc, ...]
    dim: int

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {f"part{place}": part for place, part in enumerate(self.parts)}


@dataclass(frozen=True)
class Pad(Unary):
    widths: tuple[tuple[int, ...], ...]  # per dim, before and after
    mode: str
    value: NumberDesc | None  # a nested plan has no number to pass, and gets zeros

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src} | ({"value": self.value} if self.value else {})


@dataclass(frozen=True)
class Gather(Unary):
    indices: TensorDesc
    dim: int

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src, "indices": self.indices}


@dataclass(frozen=True)
class Scatter(Unary):
    indices: TensorDesc
    updates: TensorDesc
    dim: int
    alg: str

    @property
    def inputs(self) -> dict[str, OperandDesc]:
        return {"src": self.src, "indices": self.indices, "updates": self.updates}


def as_parts(tensors: Any) -> tuple[Any, ...]:
    if not isinstance(tensors, list | tuple) or not tensors:
        kind = "empty" if isinstance(tensors, list | tuple) else f"a {type(tensors).__name__}"
        raise InvalidArgument(f"tensors is {kind}; it must be a list of at least one array or Tensor")
    return tuple(tensors)


@takes("an item of tensors")
def concat(call: Call, axis: Any) -> Concat:
    parts = tuple(required(f"tensors[{place}]", part) for place, part in enumerate(call.inputs))
    first = parts[0].shape
    dim = checks.axis("axis", axis, len(first))
    for place, shape in enumerate(part.shape for part in parts):
        if len(shape) != len(first) or (shape[:dim], shape[dim + 1 :]) != (first[:dim], first[dim + 1 :]):
            raise InvalidArgument(
                f"tensors[{place}] has shape {shape} and tensors[0] has {first}; they may differ only along axis {dim}"
            )
    shape = (*first[:dim], sum(part.shape[dim] for part in parts), *first[dim + 1 :])
    dtype = functools.reduce(dtypes.promote, (part.dtype for part in parts))
    return Concat(*_chain_and_dst(call, shape, dtype, parts[0].layout), parts, dim)


@takes("x", "value")
def pad(call: Call, widths: Any, mode: Any) -> Pad:
    src, value, mode = required("x", call.inputs[0]), call.inputs[1], checks.choice("mode", mode, PAD_MODES)
    if not isinstance(value, NumberDesc):
        raise InvalidArgument("value must be a number")
    pairs = _widths(widths, len(src.shape))
    if mode != "constant" and any(any(pair) and not extent for pair, extent in zip(pairs, src.shape, strict=True)):
        raise InvalidArgument(f"x has shape {src.shape}, and mode {mode!r} cannot widen an empty dim")
    shape = tuple(extent + sum(pair) for pair, extent in zip(pairs, src.shape, strict=True))
    return Pad(*_chain_and_dst(call, shape, src.dtype, src.layout), src, pairs, mode, value)


@takes("x", "indices")
def gather(call: Call, axis: Any) -> Gather:
    src, indices, dim, shape = _indexed(call, axis)
    check_rank(shape)
    layout = _gathered_layout(src.layout, dim, len(indices.shape))
    return Gather(*_chain_and_dst(call, shape, src.dtype, layout), src, indices, dim)


@takes("x", "indices", "updates")
def scatter(call: Call, axis: Any, alg: Any) -> Scatter:
    (src, indices, dim, shape), updates = _indexed(call, axis), required("updates", call.inputs[2])
    alg = checks.choice("alg", alg, ("replace", "add", "mul", "min", "max"))
    if len(indices.shape) != 1:
        raise InvalidArgument(f"indices has shape {indices.shape}; it must have one dim")
    if updates.shape != shape:
        raise InvalidArgument(f"updates has shape {updates.shape}; it must be {shape}, a slice of x for each index")
    if dtypes.is_float(updates.dtype) and not dtypes.is_float(src.dtype):
        raise InvalidArgument(f"updates holds {updates.dtype}, but x holds {src.dtype}; cast one of them")
    first = Value.of(NumberDesc(src.dtype if dtypes.is_float(src.dtype) else dtypes.S64), dtypes.float_for(src.dtype))
    return Scatter(*chain_and_dst(call, src.shape, first, src.dtype, src.layout), src, indices, updates, dim, alg)


def check_indices(indices: np.ndarray, shape: tuple[int, ...], axis: Any) -> None:
    """For indices that the host can see."""
    dim = checks.axis("axis", axis, len(shape))
    if indices.size and indices.dtype.kind in "iu":
        for index in int(indices.min()), int(indices.max()):
            if not -shape[dim] <= index < shape[dim]:
                raise InvalidIndex(f"index {index} is outside axis {dim}, whose extent is {shape[dim]}")


def _indexed(call: Call, axis: Any) -> tuple[TensorDesc, TensorDesc, int, tuple[int, ...]]:
    """x, the indices, their dim of x, and the shape of the slices that they pick."""
    src, indices = required("x", call.inputs[0]), required("indices", call.inputs[1])
    dim = checks.axis("axis", axis, len(src.shape))
    if indices.dtype.kind not in "iu":
        raise InvalidArgument(f"indices holds {indices.dtype}; it must hold integers")
    if indices.size and not src.shape[dim]:
        raise InvalidIndex(f"x has shape {src.shape}, so every index is outside axis {dim}")
    shape = (*src.shape[:dim], *indices.shape, *src.shape[dim + 1 :])
    return src, indices, dim, shape


def _widths(widths: Any, rank: int) -> tuple[tuple[int, ...], ...]:
    """As NumPy reads them: one width, one pair, or a pair for each dim."""
    try:
        pairs = np.broadcast_to(np.array(widths, object), (rank, 2))
    except ValueError:
        raise InvalidArgument(
            f"widths is {widths!r}; it must be a width, a pair (before, after), or a pair for each of the {rank} dims"
        ) from None
    return tuple(checks.integers("a width", pair, 2, 0, _MAX_WIDTH) for pair in pairs)


def _gathered_layout(layout: Layout, dim: int, count: int) -> Layout:
    """With `count` dims in the place of `dim`."""

    def renamed(old: int) -> range:
        return range(old + (count - 1) * (old > dim), old + 1 + (count - 1) * (old >= dim))

    blocks = tuple((size, renamed(old)[0]) for size, old in layout.blocks if len(renamed(old)) == 1)
    return make_layout(tuple(new for old in layout.order for new in renamed(old)), blocks)


def _chain_and_dst(call: Call, shape: tuple[int, ...], dtype: np.dtype, layout: Layout) -> tuple[Chain, TensorDesc]:
    return chain_and_dst(call, shape, Value.of(NumberDesc(dtype), dtypes.float_for(dtype)), dtype, layout)
