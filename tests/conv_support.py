"""What the convolution tests share."""

import numpy as np
from support import random

import ocl_dnn as dnn


def operands(x_shape, w_shape, dtype=np.float32, layout=None, w_dtype=None):
    """Random x and w. Float weights are scaled so that the sums, and so their rounding errors, stay near 1."""
    x, w = random(x_shape, dtype), random(w_shape, w_dtype or dtype, seed=1)
    if w.dtype.kind not in "iu":
        spread = max(1, np.prod(w_shape[1:])) ** 0.5 * (128 if x.dtype.kind in "iu" else 1)
        w = (w.astype(float) / spread).astype(w.dtype)
    return dnn.asarray(x, layout=layout), w
