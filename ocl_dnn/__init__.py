"""oneDNN's primitives for any OpenCL device."""

from . import post, reference
from .api.creation import asarray, empty, zeros
from .api.elementwise import binary, eltwise, eltwise_backward, reorder
from .api.lrn import lrn, lrn_backward
from .api.matmul import matmul
from .api.rnn import rnn, rnn_backward
from .api.rnn_weights import RNNWeights
from .api.tensor import Tensor
from .core.errors import DeviceError, Error, InvalidArgument, OutOfMemory, Unsupported
from .core.layout import Layout
from .graph.program import Program, compile
from .runtime.devices import devices
from .runtime.engine import Engine, default_engine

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
    "asarray",
    "binary",
    "compile",
    "default_engine",
    "devices",
    "eltwise",
    "eltwise_backward",
    "empty",
    "lrn",
    "lrn_backward",
    "matmul",
    "post",
    "reference",
    "reorder",
    "rnn",
    "rnn_backward",
    "zeros",
]
