"""Operators that pick or place elements by index."""

import math
from collections.abc import Sequence

import numpy as np

from ... import post
from ...core import checks, dtypes
from ...core.errors import InvalidArgument
from .. import calls
from ..calls import Value
from ..context import Context
from .arithmetic import converted
from .registry import operator

_REDUCTIONS = {"reduction": ("none", "add", "mul", "min", "max")}
_SPLITS = "splits the graph, to read back the count"


@operator("Gather")
def gather(node: Context, x: Value, indices: Value, *, axis: int = 0) -> Value:
    if isinstance(indices, np.ndarray) and not indices.ndim:
        return x[(*[slice(None)] * checks.axis("axis", axis, x.ndim), int(indices), ...)]
    return calls.gather(x, indices, axis)


@operator("GatherElements")
def gather_elements(node: Context, x: Value, indices: Value, *, axis: int = 0) -> Value:
    return calls.gather(x.reshape(x.size), _element_places(x.shape, indices, axis))


@operator("GatherND")
def gather_nd(node: Context, x: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    rows, places = _rows_and_places(x, indices, batch_dims)
    return calls.gather(rows, places)


@operator("OneHot")
def one_hot(node: Context, indices: Value, depth: Value, values: Value, *, axis: int = -1) -> Value:
    axis, classes = checks.axis("axis", axis, indices.ndim + 1), int(node.number(depth))
    calls.check_fits([indices.size, classes], values.dtype)
    labels = converted(indices, dtypes.S64)[(*[slice(None)] * axis, None, ...)]
    labels = calls.where(calls.binary(labels, 0, "lt"), calls.binary(labels, classes, "add"), labels)
    is_hot = calls.binary(labels, calls.along(np.arange(classes), axis, labels.ndim), "eq")
    return calls.where(is_hot, values[1, ...], values[0, ...])


@operator("ReverseSequence")
def reverse_sequence(node: Context, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0) -> Value:
    steps = calls.along(np.arange(x.shape[time_axis]), time_axis, 2)
    mirrored = calls.binary(calls.along(lengths, batch_axis, 2), steps + 1, "sub")
    sources = calls.where(calls.binary(mirrored, 0, "ge"), mirrored, steps)
    return calls.gather(_rows(x, 2), _element_places(x.shape[:2], sources, time_axis))


def _rows(x: Value, dims: int) -> Value:
    """With its first dims as one."""
    return x.reshape(math.prod(x.shape[:dims]), *x.shape[dims:])


def _flat_places(shape: Sequence[int], coordinates: Sequence[Value]) -> Value:
    """Row-major places. Each coordinate is looked up, which counts from the end and checks the range as gather does."""
    first, *others = (
        calls.gather(np.arange(extent) * math.prod(shape[dim + 1 :]), coordinate)
        for dim, (extent, coordinate) in enumerate(zip(shape, coordinates, strict=True))
    )
    for other in others:
        first = calls.binary(first, other, "add")
    return first


def _element_places(shape: Sequence[int], indices: Value, axis: int) -> Value:
    if indices.ndim != len(shape):
        raise InvalidArgument(f"indices has shape {indices.shape}, and needs as many dims as the data's {shape}")
    coordinates = list(np.indices(indices.shape, sparse=True))
    coordinates[checks.axis("axis", axis, len(shape))] = indices
    return _flat_places(shape, coordinates)


def _rows_and_places(x: Value, indices: Value, batch_dims: int = 0) -> tuple[Value, Value]:
    """For indices whose last dim holds coordinates."""
    dims = batch_dims + indices.shape[-1]
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    coordinates = [*batches, *(indices[..., place] for place in range(indices.shape[-1]))]
    return _rows(x, dims), _flat_places(x.shape[:dims], coordinates)


@operator("ScatterElements", "Scatter", only=_REDUCTIONS, note="no mean")
def scatter_elements(
    node: Context, x: Value, indices: Value, updates: Value, *, axis: int = 0, reduction: str = "none"
) -> Value:
    return _scattered(x.reshape(x.size), _element_places(x.shape, indices, axis), updates, reduction).reshape(x.shape)


@operator("ScatterND", only=_REDUCTIONS, note="no mean")
def scatter_nd(node: Context, x: Value, indices: Value, updates: Value, *, reduction: str = "none") -> Value:
    return _scattered(*_rows_and_places(x, indices), updates, reduction).reshape(x.shape)


@operator("TensorScatter", only={"mode": ("linear", "circular")})
def tensor_scatter(
    node: Context, cache: Value, update: Value, starts: Value = None, *, axis: int = -2, mode: str = "linear"
) -> Value:
    axis = checks.axis("axis", axis, cache.ndim)
    steps = calls.along(np.arange(update.shape[axis]), axis, axis + 1)
    steps = steps if starts is None else calls.binary(calls.along(starts, 0, axis + 1), steps, "add")
    steps = calls.binary(steps, cache.shape[axis], "mod") if mode == "circular" else steps
    places = _element_places(cache.shape[: axis + 1], calls.broadcast(steps, update.shape[: axis + 1]), axis)
    return _scattered(_rows(cache, axis + 1), places, update, "none").reshape(cache.shape)


@operator("TopK")
def top_k(node: Context, x: Value, k: Value, *, axis: int = -1, largest: int = 1, sorted: int = 1) -> Value:
    indices = calls.argsort(x, axis, bool(largest), node.number(k))
    return gather_elements(node, x, indices, axis=axis), indices


@operator("NonZero", note=_SPLITS)
def non_zero(node: Context, x: Value) -> Value:
    places = _true_places(node, x)
    if not x.ndim:
        return np.empty((0, places.size), np.int64)
    strides = np.array([math.prod(x.shape[dim + 1 :]) for dim in range(x.ndim)])[:, None]
    return calls.binary(places, strides, "div_trunc", post_ops=[post.binary("fmod", np.array(x.shape)[:, None])])


@operator("Compress", note=_SPLITS)
def compress(node: Context, x: Value, condition: Value, *, axis: int | None = None) -> Value:
    return calls.gather(x.reshape(x.size) if axis is None else x, _true_places(node, condition), axis or 0)


def _true_places(node: Context, x: Value) -> Value:
    """Row-major. Only their number goes to the host."""
    flags = converted(x, dtypes.BOOL).reshape(x.size)
    return calls.argsort(flags, 0, True, node.number(calls.reduce(flags, "sum")))


def _scattered(rows: Value, places: Value, updates: Value, reduction: str) -> Value:
    slices = updates.reshape(places.size, *rows.shape[1:])
    return calls.scatter(rows, places.reshape(places.size), slices, 0, "replace" if reduction == "none" else reduction)
