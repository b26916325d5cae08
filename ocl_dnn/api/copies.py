"""Concat, pad, gather and scatter."""

from collections.abc import Sequence
from typing import Any

import pyopencl.array as cla

from ..core import dtypes
from ..core.chain import PostOp
from ..core.problems import copies as problems
from .dispatch import dispatch
from .intake import as_tensor, engine_of
from .tensor import Tensor


def concat(
    tensors: Sequence[Any],
    axis: int = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Join tensors along an axis that they have."""
    return dispatch(problems.concat, (axis,), problems.as_parts(tensors), post_ops, dtype, layout, out)[0]


def pad(
    x: Any,
    widths: Any,
    mode: str = "constant",
    value: float = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Widen x as `numpy.pad` does, in the modes "constant", "edge", "reflect" and "wrap"."""
    return dispatch(problems.pad, (widths, mode), (x, value), post_ops, dtype, layout, out, 1)[0]


def gather(
    x: Any,
    indices: Any,
    axis: int = 0,
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """Pick slices along `axis`, as `numpy.take` does.

    An index out of range raises: here if it is on the host, and at the engine's next wait if it is on the device.
    """
    x, indices = _with_checked_indices(x, indices, axis, out)
    return dispatch(problems.gather, (axis,), (x, indices), post_ops, dtype, layout, out)[0]


def scatter(
    x: Any,
    indices: Any,
    updates: Any,
    axis: int = 0,
    alg: str = "replace",
    *,
    post_ops: Sequence[PostOp] = (),
    dtype: Any = None,
    layout: str | None = None,
    out: Any = None,
) -> Tensor:
    """x, with the slices at `indices` replaced by those of `updates`, or combined by "add", "mul", "min" or "max".

    Updates to one slice apply in their order. An index out of range raises as in `gather`.
    """
    x, indices = _with_checked_indices(x, indices, axis, updates, out)
    return dispatch(problems.scatter, (axis, alg), (x, indices, updates), post_ops, dtype, layout, out)[0]


def _with_checked_indices(x: Any, indices: Any, axis: Any, *others: Any) -> tuple[Any, Any]:
    if indices is not None and x is not None and not isinstance(indices, Tensor | cla.Array):
        x, indices = as_tensor(x, engine_of((x, *others)), "x"), dtypes.host_array(indices, "indices")
        problems.check_indices(indices, x.shape, axis)
    return x, indices
