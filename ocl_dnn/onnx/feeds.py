"""Checking a run's inputs against what the model declares."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyopencl.array as cla

from ..api.tensor import Tensor
from ..core import dtypes
from ..core.errors import InvalidArgument
from .graph import ValueInfo
from .loading import Model


def checked_feeds(model: Model, feeds: Any) -> dict[str, Any]:
    """Arrays and Tensors, in the model's order."""
    if not isinstance(feeds, Mapping):
        raise InvalidArgument(f"feeds is a {type(feeds).__name__}; it must be a dict from input names to arrays")
    required = [name for name in model.inputs if name not in model.graph.constants]
    for name in feeds:
        if name not in model.inputs:
            raise InvalidArgument(f"the model has no input {name!r}; it takes {', '.join(required) or 'none'}")
    if missing := [name for name in required if name not in feeds]:
        raise InvalidArgument(f"feeds lacks {', '.join(missing)}")
    return {name: _checked(info, feeds[name]) for name, info in model.inputs.items() if name in feeds}


def _checked(info: ValueInfo, given: Any) -> Any:
    label = f"input {info.name!r}"
    value = given if isinstance(given, Tensor | cla.Array) else dtypes.host_array(given, label)
    if not hasattr(given, "dtype"):  # Python's numbers have no width of their own
        converted = dtypes.convert(np.asarray(value), info.dtype)
        value = converted if dtypes.is_float(info.dtype) or np.array_equal(converted, value) else value
    if value.dtype.newbyteorder("=") != info.dtype:
        raise InvalidArgument(f"{label} holds {value.dtype}, but the model takes {info.dtype}")
    if info.shape is not None and not _matches(value.shape, info.shape):
        wanted = ", ".join("any" if dim is None else str(dim) for dim in info.shape)
        raise InvalidArgument(f"{label} has shape {value.shape}, but the model takes ({wanted})")
    return value


def _matches(shape: tuple[int, ...], declared: list[int | str | None]) -> bool:
    pairs = zip(shape, declared, strict=False)
    return len(shape) == len(declared) and all(extent == dim for extent, dim in pairs if isinstance(dim, int))
