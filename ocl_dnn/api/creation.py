"""Making Tensors."""

from typing import Any

import numpy as np

from ..core.desc import as_shape, dense_desc
from ..core.dtypes import as_dtype
from ..core.errors import InvalidArgument
from ..core.layout import as_layout
from ..core.problems import elementwise
from ..runtime.engine import Engine
from .dispatch import dispatch
from .intake import as_tensor, engine_of, new_tensor
from .tensor import Tensor


def asarray(a: Any, *, dtype: Any = None, layout: str | None = None, engine: Engine | None = None) -> Tensor:
    """A Tensor with the values and shape of `a`, which may be changed once this returns.

    A Tensor or a pyopencl array is taken without a copy, unless `dtype` or `layout` asks for a change.
    """
    dtype = None if dtype is None else as_dtype(dtype)
    tensor = as_tensor(a, _engine(engine, a), "a", dtype)
    layout = None if layout is None else as_layout(layout, tensor.ndim)
    if (layout is None or layout == tensor.layout) and (dtype is None or dtype == tensor.dtype):
        return tensor
    return dispatch(elementwise.reorder, (), (tensor,), dtype=dtype, layout=layout or tensor.layout)[0]


def empty(shape: Any, dtype: Any = np.float32, *, layout: str | None = None, engine: Engine | None = None) -> Tensor:
    """A Tensor whose values are not set."""
    desc = dense_desc(as_shape(shape), as_dtype(np.float32 if dtype is None else dtype), layout)
    return new_tensor(desc, _engine(engine))


def zeros(shape: Any, dtype: Any = np.float32, *, layout: str | None = None, engine: Engine | None = None) -> Tensor:
    """A Tensor of zeros."""
    out = empty(shape, dtype, layout=layout, engine=engine)
    return dispatch(elementwise.fill, (), (0,), out=out, numbers_from=0)[0]


def _engine(engine: Any, *values: Any) -> Engine:
    if engine is None:
        return engine_of(values)
    if not isinstance(engine, Engine):
        raise InvalidArgument(f"engine is {engine!r}; it must be an ocl_dnn.Engine")
    return engine
