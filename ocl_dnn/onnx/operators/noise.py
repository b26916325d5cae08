"""Random values, which are new in each run."""

from collections.abc import Sequence

import onnx

import ocl_dnn as dnn

from ... import post
from ..calls import Value
from ..context import Context
from ..graph import dtype_of
from .registry import operator


@operator("RandomNormal")
def random_normal(
    node: Context,
    *,
    shape: Sequence[int],
    dtype: int = onnx.TensorProto.FLOAT,
    mean: float = 0,
    scale: float = 1,
    seed: float | None = None,
) -> Value:
    stages = [post.eltwise("linear", scale, mean)]
    return dnn.random_normal(node.seed(seed), tuple(shape), post_ops=stages, dtype=dtype_of(dtype))


@operator("RandomNormalLike")
def random_normal_like(
    node: Context, x: Value, *, dtype: int = 0, mean: float = 0, scale: float = 1, seed: float | None = None
) -> Value:
    dtype = dtype or onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    return random_normal(node, shape=x.shape, dtype=dtype, mean=mean, scale=scale, seed=seed)
