"""NumPy twins of the public functions: the same signatures, float64 inside, and `out` left unchanged."""

from .elementwise import binary, eltwise, eltwise_backward, reorder
from .matmul import matmul
from .normalisation import lrn, lrn_backward
from .rnn import rnn, rnn_backward

__all__ = ["binary", "eltwise", "eltwise_backward", "lrn", "lrn_backward", "matmul", "reorder", "rnn", "rnn_backward"]
