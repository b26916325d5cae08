"""Operators that only move elements. Most are views."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from ...api.tensor import Tensor
from ...core import checks, dtypes
from ...core.desc import check_rank
from ...core.errors import InvalidArgument, Unsupported
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import operator


@operator("Identity")
def identity(node: Context, x: Value) -> Value:
    return x


@operator("Dropout", note="no training")
def dropout(node: Context, x: Value, ratio: Value = 0.5, training_mode: Value = None, *, seed: int = 0) -> Value:
    if training_mode is not None and node.number(training_mode) and (ratio is None or node.number(ratio)):
        raise Unsupported("training mode is not built")
    return x, calls.full(x.shape, 1, dtypes.BOOL if node.opset >= 10 else x.dtype)


@operator("Reshape")
def reshape(node: Context, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    return x.reshape([extent if extent or allowzero else x.shape[dim] for dim, extent in enumerate(node.ints(shape))])


@operator("Flatten")
def flatten(node: Context, x: Value, *, axis: int = 1) -> Value:
    checks.integer("axis", axis, -x.ndim, x.ndim)
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


@operator("Squeeze")
def squeeze(node: Context, x: Value, axes: Value = None) -> Value:
    dims = [dim for dim in range(x.ndim) if x.shape[dim] == 1] if axes is None else node.axes(axes, x.ndim)
    return x.reshape([extent for dim, extent in enumerate(x.shape) if dim not in dims])


@operator("Unsqueeze")
def unsqueeze(node: Context, x: Value, axes: Value) -> Value:
    rank = x.ndim + len(given := node.ints(axes))
    dims = node.axes(given, rank)
    return x[(*(None if dim in dims else slice(None) for dim in range(rank)), ...)]


@operator("Transpose")
def transpose(node: Context, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return x.transpose(perm)


@operator("Expand")
def expand(node: Context, x: Value, shape: Value) -> Value:
    check_rank(wanted := tuple(node.ints(shape)))
    return calls.broadcast(x, np.broadcast_shapes(x.shape, wanted))


@operator("Tile")
def tile(node: Context, x: Value, repeats: Value) -> Value:
    sizes = list(zip(x.shape, node.ints(repeats), strict=True))
    calls.check_fits([extent * count for extent, count in sizes], x.dtype)
    for axis, (extent, count) in enumerate(sizes):
        if count != 1:
            x = calls.gather(x, np.tile(np.arange(extent), count), axis)
    return x


@operator("Slice")
def strided_slice(
    node: Context, x: Value, starts: Value, ends: Value, axes: Value = None, steps: Value = None
) -> Value:
    firsts = node.ints(starts)
    dims = range(len(firsts)) if axes is None else node.axes(axes, x.ndim)
    strides = [1] * len(firsts) if steps is None else node.ints(steps)
    key = [slice(None)] * x.ndim
    for dim, start, end, step in zip(dims, firsts, node.ints(ends), strides, strict=True):
        # Going backwards from before the first element, ONNX takes that element and Python none.
        key[dim] = slice(max(start, -x.shape[dim]), end, step)
    return x[tuple(key)]


@operator("Split")
def split(node: Context, x: Value, split: Value = None, *, axis: int = 0, num_outputs: int = 0) -> list[Value]:
    extent, count = x.shape[axis], num_outputs or node.outputs
    if split is None:
        ends = [min(extent, part * -(-extent // count)) for part in range(count + 1)]
    else:
        ends = list(itertools.accumulate(node.ints(split), initial=0))
    if ends[-1] != extent or ends != sorted(ends):
        raise InvalidArgument(f"parts of {np.diff(ends).tolist()} do not make up the axis's {extent} elements")
    return [calls.sliced(x, axis, start, stop) for start, stop in itertools.pairwise(ends)]


@operator("Concat")
def concat(node: Context, *inputs: Value, axis: int) -> Value:
    return calls.concat(inputs, axis, dtype=node.dtype) if len(inputs) > 1 else inputs[0]


@operator("Pad")
def pad(
    node: Context, x: Value, pads: Value, value: Value = None, axes: Value = None, *, mode: str = "constant"
) -> Value:
    dims = range(x.ndim) if axes is None else node.axes(axes, x.ndim)
    widths = np.zeros((x.ndim, 2), int)
    widths[list(dims)] = np.reshape(node.ints(pads), (2, len(dims))).T
    calls.check_fits((x.shape + widths.sum(1)).tolist(), x.dtype)
    cuts, widths = np.maximum(-widths, 0), np.maximum(widths, 0)
    if mode == "constant" and any(cuts.sum(1) > x.shape):  # the cut goes on into the padding
        filler = np.zeros((), x.dtype) if value is None else node.read(value).reshape(()).astype(x.dtype)
        return np.broadcast_to(filler, x.shape + widths.sum(1) - cuts.sum(1))
    x = x[tuple(slice(before, extent - after) for (before, after), extent in zip(cuts, x.shape, strict=True))]
    if not widths.any():
        return x
    if mode == "constant" and isinstance(value, Tensor):
        is_inside = calls.pad(calls.full(x.shape, True, dtypes.BOOL), widths.tolist())
        return calls.where(is_inside, calls.pad(x, widths.tolist()), value.reshape(()))
    return calls.pad(x, widths.tolist(), mode, 0 if value is None or mode != "constant" else node.number(value))


@operator("DepthToSpace", only={"mode": ("DCR", "CRD")})
def depth_to_space(node: Context, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    depth = channels // blocksize**2
    if mode == "DCR":
        blocks = x.reshape(batch, blocksize, blocksize, depth, height, width).transpose(0, 3, 4, 1, 5, 2)
    else:
        blocks = x.reshape(batch, depth, blocksize, blocksize, height, width).transpose(0, 1, 4, 2, 5, 3)
    return blocks.reshape(batch, depth, height * blocksize, width * blocksize)


@operator("SpaceToDepth", only={"mode": ("DCR", "CRD")})
def space_to_depth(node: Context, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    batch, channels, height, width = x.shape
    blocks = x.reshape(batch, channels, height // blocksize, blocksize, width // blocksize, blocksize)
    blocks = blocks.transpose((0, 3, 5, 1, 2, 4) if mode == "DCR" else (0, 1, 3, 5, 2, 4))
    return blocks.reshape(batch, channels * blocksize**2, height // blocksize, width // blocksize)


@operator("Trilu")
def trilu(node: Context, x: Value, k: Value = None, *, upper: int = 1) -> Value:
    rows, columns = x.shape[-2:]
    diagonal = calls.binary(np.arange(rows)[:, None], 0 if k is None else k, "add")
    return calls.where(calls.binary(diagonal, np.arange(columns), "le" if upper else "ge"), x, np.zeros((), x.dtype))
