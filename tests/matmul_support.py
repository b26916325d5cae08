"""What the matmul tests share."""

import numpy as np
from support import random


def factors(a_shape, b_shape, a_dtype=np.float32, b_dtype=None):
    """Random operands; floats are scaled so that the sums, and so their rounding errors, stay near 1."""
    a, b = random(a_shape, a_dtype), random(b_shape, b_dtype or a_dtype, seed=1)
    spread = np.prod([128 if x.dtype.kind in "iu" else 1 for x in (a, b)]) * max(a_shape[-1], 1) ** 0.5
    if a.dtype.kind not in "iub":
        return (a.astype(float) / spread).astype(a.dtype), b
    return a, b if b.dtype.kind in "iub" else (b.astype(float) / spread).astype(b.dtype)
