"""The public calls that shape arithmetic uses. On small host arrays alone, their NumPy twins fold them at once."""

import functools
import math
import pickle
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from cachetools import LRUCache, cached

from .. import reference
from ..api import copies, elementwise, sequences
from ..api import reduce as reductions
from ..api.intake import engine_of
from ..api.tensor import Tensor

Value = Any  # a Tensor, or a NumPy array where it follows from shapes and constants alone

MAX_FOLDED_SIZE = 1024
_REMEMBERED_BYTES, _BYTES_PER_KEY = 4 << 20, 4 << 10


def is_data(value: Any) -> bool:
    """Whether a call with this argument belongs on the device."""
    if isinstance(value, list | tuple):
        return any(map(is_data, value))
    return isinstance(value, Tensor) or (isinstance(value, np.ndarray) and value.size > MAX_FOLDED_SIZE)


@cached(
    LRUCache(_REMEMBERED_BYTES, getsizeof=lambda result: result.nbytes + _BYTES_PER_KEY),
    key=lambda twin, *arguments: (twin, pickle.dumps(arguments)),
    lock=threading.Lock(),
)
def _folded(twin: Callable[..., np.ndarray], args: tuple[Any, ...], options: dict[str, Any]) -> np.ndarray:
    """Each layer of a model repeats the shape arithmetic of the one before."""
    result = twin(*args, **options)
    result.flags.writeable = False
    return result


def _folding(call: Callable[..., Any]) -> Callable[..., Value]:
    twin = getattr(reference, call.__name__)

    @functools.wraps(call)
    def fold_or_record(*args: Any, **options: Any) -> Value:
        return call(*args, **options) if is_data([args, *options.values()]) else _folded(twin, args, options)

    return fold_or_record


concat, gather, pad = _folding(copies.concat), _folding(copies.gather), _folding(copies.pad)
eltwise, reorder, reduce = _folding(elementwise.eltwise), _folding(elementwise.reorder), _folding(reductions.reduce)
scatter, accumulate, argsort = _folding(copies.scatter), _folding(sequences.accumulate), _folding(sequences.argsort)
_binary, _where = _folding(elementwise.binary), _folding(elementwise.where)


def binary(a: Value, b: Value, alg: str, **options: Any) -> Value:
    return _binary(operand(a, b), operand(b, a), alg, **options)


def where(condition: Value, a: Value, b: Value, **options: Any) -> Value:
    return _where(condition, operand(a, b), operand(b, a), **options)


def operand(value: Value, beside: Value) -> Value:
    """A single constant that meets a Tensor as a number, which needs no buffer."""
    is_single = isinstance(value, np.ndarray) and value.size == 1
    return value.item() if is_single and isinstance(beside, Tensor) and value.ndim <= beside.ndim else value


def check_fits(shape: Sequence[int], dtype: np.dtype) -> None:
    """Before the host works out anything for a result that the device cannot hold."""
    engine_of(()).pool.check_size(math.prod(shape) * dtype.itemsize)


def broadcast(x: Value, shape: Sequence[int]) -> Value:
    return x.broadcast_to(shape) if isinstance(x, Tensor) else np.broadcast_to(x, shape)


def full(shape: Sequence[int], value: Any, dtype: np.dtype) -> np.ndarray:
    return np.broadcast_to(np.array(value, dtype), shape)


def along(values: Value, axis: int, rank: int) -> Value:
    """A view of a vector that broadcasts along one axis."""
    return values.reshape([values.size if dim == axis % rank else 1 for dim in range(rank)])


def sliced(x: Value, axis: int, start: int | None, stop: int | None, step: int = 1) -> Value:
    return x[(*[slice(None)] * (axis % x.ndim), slice(start, stop, step))]
