"""Host arrays and pyopencl arrays as Tensors, in the layout that they come in."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

from ..core import dtypes
from ..core.desc import TensorDesc, check_rank, dense_desc
from ..core.errors import InvalidArgument
from ..core.layout import strided_layout
from ..runtime.engine import Engine, default_engine, engine_for_context
from ..runtime.memory import Storage
from .recorder import active
from .tensor import Tensor


def engine_of(values: Iterable[Any]) -> Engine:
    """The engine of the first Tensor; else the recording's, the first pyopencl array's, or the default."""
    array = None
    for value in values:
        if isinstance(value, Tensor):
            return value.engine
        if array is None and isinstance(value, cla.Array):
            array = value
    if active.recorder:
        return active.recorder.engine
    return default_engine() if array is None else engine_for_context(array.context, array.queue)


def as_tensor(value: Any, engine: Engine, name: str, dtype: np.dtype | None = None) -> Tensor:
    """`dtype` applies to host data only, which is converted before it travels."""
    if isinstance(value, Tensor):
        if value.engine is not engine:
            raise InvalidArgument(
                f"{name} belongs to another engine than {engine}; move it with asarray(tensor.numpy(), engine=...)"
            )
        return value
    return _wrap(value, engine, name) if isinstance(value, cla.Array) else _upload(value, engine, name, dtype)


def new_tensor(desc: TensorDesc, engine: Engine) -> Tensor:
    return Tensor(desc, (active.recorder or engine).allocate(desc.nbytes), engine)


def _upload(value: Any, engine: Engine, name: str, dtype: np.dtype | None) -> Tensor:
    array = dtypes.host_array(value, name)
    if dtype is None:
        dtype = dtypes.as_dtype(array.dtype, f"the dtype of {name}")
    desc, nbytes = _host_desc(array.shape, array.strides, array.dtype, dtype)
    engine.pool.check_size(nbytes)

    def data() -> np.ndarray:
        return dtypes.convert(array, desc.dtype).transpose(desc.layout.order).ravel().view(np.uint8)

    recorder = active.recorder
    return Tensor(desc, recorder.upload(data, array, desc.dtype) if recorder else engine.upload(data()), engine)


@functools.lru_cache(maxsize=1024)
def _host_desc(
    shape: tuple[int, ...], strides: tuple[int, ...], given: np.dtype, dtype: np.dtype
) -> tuple[TensorDesc, int]:
    """With its size. It is dense: in the order of the strides if they leave no gaps, and else row-major."""
    check_rank(shape)
    desc = dense_desc(shape, dtype, strided_layout(shape, strides))
    steps = zip(shape, strides, desc.strides, strict=True)
    if desc.size and any(extent > 1 and stride != dense * given.itemsize for extent, stride, dense in steps):
        desc = dense_desc(shape, dtype)
    return desc, desc.nbytes


def _wrap(array: cla.Array, engine: Engine, name: str) -> Tensor:
    dtype = dtypes.as_dtype(array.dtype, f"the dtype of {name}")
    check_rank(array.shape)
    if array.context != engine.context:
        raise InvalidArgument(f"{name} lives in another OpenCL context than {engine}; use Engine(queue={name}.queue)")
    if not array.size:
        return new_tensor(dense_desc(array.shape, dtype), engine)
    if not isinstance(array.base_data, cl.MemoryObjectHolder):
        raise InvalidArgument(f"{name} is in shared virtual memory; only arrays in buffers can be wrapped")
    if not array.dtype.isnative or any(step % dtype.itemsize for step in (array.offset, *array.strides)):
        raise InvalidArgument(f"{name} must have native byte order, and an offset and strides of whole elements")
    offset, strides = int(array.offset) // dtype.itemsize, tuple(int(step) // dtype.itemsize for step in array.strides)
    desc = TensorDesc(array.shape, dtype, strided_layout(array.shape, strides), strides).at_offset(offset)
    if offset + desc.span[0] < 0 or (offset + desc.span[1]) * dtype.itemsize > array.base_data.size:
        raise InvalidArgument(f"the offset and strides of {name} reach outside its buffer")
    return Tensor(desc, Storage(array.base_data, array.events), engine, offset)
