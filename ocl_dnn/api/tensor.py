"""Tensor: a described view of device memory."""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyopencl.array as cla

from ..core import views
from ..core.desc import TensorDesc, dense_desc
from ..core.errors import InvalidArgument
from ..core.layout import Layout, plain_layout
from ..runtime.engine import Engine
from ..runtime.guard import driver_call
from ..runtime.launch import publish
from ..runtime.memory import Storage, View
from .recorder import refuse_while_recording


class _HostForm(NamedTuple):
    is_dense: bool
    nbytes: int
    byte_strides: tuple[int, ...]


@functools.lru_cache(maxsize=1024)
def _host_form(desc: TensorDesc) -> _HostForm:
    """Working this out takes longer than a small download."""
    strides = tuple(stride * desc.dtype.itemsize for stride in desc.layout.dense_strides(desc.shape))
    return _HostForm(desc.is_dense, desc.nbytes, strides)


class Tensor(View):
    """An array on a device. Its shape is always in logical order; its layout says where the elements lie."""

    __slots__ = ("engine", "is_reshaped_copy")

    def __init__(
        self, desc: TensorDesc, storage: Storage, engine: Engine, offset: int = 0, is_reshaped_copy: bool = False
    ) -> None:
        self.desc, self.storage, self.offset = desc, storage, offset
        self.engine, self.is_reshaped_copy = engine, is_reshaped_copy

    @property
    def shape(self) -> tuple[int, ...]:
        return self.desc.shape

    @property
    def dtype(self) -> np.dtype:
        return self.desc.dtype

    @property
    def layout(self) -> Layout:
        return self.desc.layout

    @property
    def ndim(self) -> int:
        return len(self.desc.shape)

    @property
    def size(self) -> int:
        return self.desc.size

    @property
    def nbytes(self) -> int:
        """The size of `raw()`."""
        return self.desc.nbytes

    @property
    def T(self) -> "Tensor":
        return self.transpose()

    def numpy(self) -> np.ndarray:
        """A host copy of the logical values. It waits for them."""
        refuse_while_recording("numpy()")
        if self.desc.layout.blocks:
            return self._copy(plain_layout(self.ndim)).numpy()
        return np.ndarray(self.desc.shape, self.desc.dtype, self._download(), 0, _host_form(self.desc).byte_strides)

    def raw(self) -> np.ndarray:
        """A host copy of the bytes as the layout orders them, with padding and compensation."""
        refuse_while_recording("raw()")
        return self._download()

    def to_pyopencl(self) -> cla.Array:
        """A pyopencl array that shares this tensor's memory and events."""
        refuse_while_recording("to_pyopencl()")
        if self.layout.blocks:
            raise InvalidArgument(
                f"a pyopencl array cannot describe the blocked layout {self.layout}; reorder it first"
            )
        storage, itemsize = self.storage, self.dtype.itemsize
        with self.engine.lock, driver_call("share a tensor"):
            self.engine.pool.disown(storage)
            if storage.events is None:
                storage.events = []
                publish(self.engine, [storage])
        return cla.Array(
            self.engine.queue,
            self.shape,
            self.dtype,
            data=storage.buffer,
            offset=self.offset * itemsize,
            strides=tuple(stride * itemsize for stride in self.desc.strides),
            events=storage.events,
        )

    def transpose(self, *axes: Any) -> "Tensor":
        """A view with permuted dims, as in NumPy."""
        single = len(axes) == 1 and not isinstance(axes[0], int | np.integer)
        return self._view(views.transposed(self.desc, axes[0] if single else axes or None))

    def reshape(self, *shape: Any) -> "Tensor":
        """The values in row-major order under another shape: a view if the strides allow it, else a copy."""
        target = views.resolved_shape(self.desc, shape[0] if len(shape) == 1 else shape)
        if desc := views.reshaped(self.desc, target):
            return self._view(desc)
        copy = self._copy(plain_layout(self.ndim))
        return Tensor(dense_desc(target, self.dtype), copy.storage, self.engine, is_reshaped_copy=True)

    def broadcast_to(self, shape: Any) -> "Tensor":
        """A view that repeats the values to fill `shape`, as in NumPy."""
        return self._view(views.broadcast(self.desc, shape))

    def item(self) -> Any:
        if self.size != 1:
            raise InvalidArgument(f"a Tensor of shape {self.shape} is not a single value")
        return self.numpy().item()

    def __getitem__(self, key: Any) -> "Tensor":
        return self._view(*views.sliced(self.desc, key))

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a Tensor with no dims has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Tensor"]:
        return (self[index] for index in range(len(self)))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise InvalidArgument("a Tensor cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self.dtype}, layout={str(self.layout)!r}, engine={self.engine})"

    def _download(self) -> np.ndarray:
        is_dense, nbytes, _ = _host_form(self.desc)
        dense = self if is_dense else self._copy(self.layout)
        return self.engine.download(dense.storage, dense.offset * self.desc.dtype.itemsize, nbytes)

    def _view(self, desc: TensorDesc, shift: int = 0) -> "Tensor":
        offset = self.offset + shift
        return Tensor(desc.at_offset(offset), self.storage, self.engine, offset, self.is_reshaped_copy)

    def _copy(self, layout: Layout) -> "Tensor":
        from .dispatch import copy  # dispatch makes Tensors, so it cannot be imported above

        return copy(self, layout)
