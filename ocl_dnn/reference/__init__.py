"""NumPy twins of the public functions: the same signatures, float64 inside, and `out` left unchanged."""

from .elementwise import binary, eltwise, eltwise_backward, reorder
from .normalisation import lrn, lrn_backward

__all__ = ["binary", "eltwise", "eltwise_backward", "lrn", "lrn_backward", "reorder"]
