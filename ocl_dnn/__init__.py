"""oneDNN's primitives for any OpenCL device."""

from . import post, reference
from .api.attention import attention
from .api.conv import conv, conv_transpose
from .api.copies import concat, gather, pad, scatter
from .api.creation import asarray, empty, zeros
from .api.elementwise import binary, eltwise, eltwise_backward, reorder, where
from .api.lrn import lrn, lrn_backward
from .api.matmul import matmul
from .api.noise import random_normal
from .api.normalisation import batch_norm, group_norm, layer_norm, log_softmax, rms_norm, softmax
from .api.reduce import reduce
from .api.rnn import rnn, rnn_backward
from .api.rnn_weights import RNNWeights
from .api.sequences import accumulate, argsort
from .api.spatial import pool, resample
from .api.tensor import Tensor
from .core.errors import DeviceError, Error, InvalidArgument, OutOfMemory, Unsupported
from .core.layout import Layout
from .graph.program import Program, compile
from .runtime.devices import devices
from .runtime.engine import Engine, default_engine

__version__ = "0.1.0"

__all__ = [
    "DeviceError",
    "Engine",
    "Error",
    "InvalidArgument",
    "Layout",
    "OutOfMemory",
    "Program",
    "RNNWeights",
    "Tensor",
    "Unsupported",
    "accumulate",
    "argsort",
    "asarray",
    "attention",
    "batch_norm",
    "binary",
    "compile",
    "concat",
    "conv",
    "conv_transpose",
    "default_engine",
    "devices",
    "eltwise",
    "eltwise_backward",
    "empty",
    "gather",
    "group_norm",
    "layer_norm",
    "log_softmax",
    "lrn",
    "lrn_backward",
    "matmul",
    "pad",
    "pool",
    "post",
    "random_normal",
    "reduce",
    "reference",
    "reorder",
    "resample",
    "rms_norm",
    "rnn",
    "rnn_backward",
    "scatter",
    "softmax",
    "where",
    "zeros",
]
