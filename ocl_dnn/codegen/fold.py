"""Ways to fold many values into one, as functions of a kernel."""

import math
from typing import NamedTuple

import numpy as np

from ..core import dtypes
from .kernel import Kernel
from .syntax import c_type, literal

TEMPLATE = "common/fold.mako"


class Fold(NamedTuple):
    """`operation` is add, mul, min, max, or peak: a quicker max that may lose a NaN and starts from a finite value."""

    operation: str
    dtype: np.dtype
    width: int

    @property
    def type(self) -> str:
        return c_type(self.dtype, self.width)

    @property
    def empty(self) -> str:
        """The fold of no values."""
        if self.operation == "peak":
            value = float(np.finfo(self.dtype).min)
        else:
            value = {"add": 0, "mul": 1, "min": math.inf, "max": -math.inf}[self.operation]
        return f"({self.type})({literal(value, self.dtype)})"

    def of(self, kernel: Kernel, *values: str) -> str:
        """An expression that folds the values in pairs, which keeps chains of roundings and of latencies short."""
        if len(values) == 1:
            return values[0]
        is_float = dtypes.is_float(self.dtype)
        pair = kernel.function(f"{self.operation}_{self.type}", TEMPLATE, "pair", fold=self, is_float=is_float)
        half = len(values) // 2
        return f"{pair}({self.of(kernel, *values[:half])}, {self.of(kernel, *values[half:])})"

    def of_lanes(self, kernel: Kernel, vector: str) -> str:
        """An expression that has the fold of a vector's lanes in every lane."""
        if self.width == 1:
            return vector
        return f"{kernel.function(f'{self.operation}_lanes_{self.type}', TEMPLATE, 'lanes', fold=self)}({vector})"
