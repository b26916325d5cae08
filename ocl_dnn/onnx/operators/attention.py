"""Attention."""

from typing import Any

import ocl_dnn as dnn

from ...core import dtypes
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import operator


@operator("Attention", note="soft caps, windows, padded caches and the scores' output run as its function")
def attention(
    node: Context,
    q: Value,
    k: Value,
    v: Value,
    mask: Value = None,
    past_k: Value = None,
    past_v: Value = None,
    lengths: Value = None,
    *,
    is_causal: int = 0,
    kv_num_heads: int = 0,
    left_window_size: int = -1,
    q_num_heads: int = 0,
    qk_matmul_output_mode: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0,
    softmax_precision: int = 0,
) -> Any:
    keys = k.shape[-2] + (0 if past_k is None else past_k.shape[-2])
    is_plain = lengths is None and not softcap and left_window_size == right_window_size == -1 and node.outputs < 4
    fits_mask = mask is None or (mask.shape[-1] == keys and (mask.dtype == dtypes.BOOL or dtypes.is_float(mask.dtype)))
    if not is_plain or not fits_mask or (is_causal and q.shape[-2] > k.shape[-2]):
        return NotImplemented
    # ONNX lines the first query up with the first new key, and ours the last with the last. No query sees the rest.
    seen = keys - k.shape[-2] + q.shape[-2] if is_causal else keys
    is_flat = q.ndim == 3
    if is_flat:
        q, k, v = _heads(q, q_num_heads), _heads(k, kv_num_heads), _heads(v, kv_num_heads)
    if past_k is not None:
        k, v = calls.concat([past_k, k], 2, dtype=k.dtype), calls.concat([past_v, v], 2, dtype=v.dtype)
    y = dnn.attention(
        q, k[:, :, :seen], v[:, :, :seen], None if mask is None else mask[..., :seen], bool(is_causal), scale
    )
    batch, heads, length, width = y.shape
    return y.transpose(0, 2, 1, 3).reshape(batch, length, heads * width) if is_flat else y, k, v


def _heads(x: Value, heads: int) -> Value:
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).transpose(0, 2, 1, 3)
