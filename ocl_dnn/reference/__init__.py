"""NumPy twins of the public functions: the same signatures, float64 inside, and `out` left unchanged."""

from .attention import attention
from .conv import conv, conv_transpose
from .copies import concat, gather, pad, scatter
from .elementwise import binary, eltwise, eltwise_backward, reorder, where
from .lrn import lrn, lrn_backward
from .matmul import matmul
from .noise import random_normal
from .normalisation import batch_norm, group_norm, layer_norm, log_softmax, rms_norm, softmax
from .reduce import reduce
from .rnn import rnn, rnn_backward
from .sequences import accumulate, argsort
from .spatial import pool, resample

__all__ = [
    "accumulate",
    "argsort",
    "attention",
    "batch_norm",
    "binary",
    "concat",
    "conv",
    "conv_transpose",
    "eltwise",
    "eltwise_backward",
    "gather",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "lrn",
    "lrn_backward",
    "matmul",
    "pad",
    "pool",
    "random_normal",
    "reduce",
    "reorder",
    "resample",
    "rms_norm",
    "rnn",
    "rnn_backward",
    "scatter",
    "softmax",
    "where",
]
