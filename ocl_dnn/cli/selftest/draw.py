"""Random shapes, layouts, views, values and chains."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

import ocl_dnn as dnn

from ... import post
from ...core import dtypes
from ...core.chain import PostOp
from .memory import Contents

T = TypeVar("T")
Shape = tuple[int, ...]

FLOATS = (dtypes.F32, dtypes.F32, dtypes.F16, dtypes.F16, dtypes.BF16, dtypes.F64)
BYTES = (dtypes.S8, dtypes.U8)
DTYPES = (*FLOATS, *BYTES, dtypes.S32, dtypes.S64, dtypes.BOOL)

_EXTENTS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 49, 64, 67, 130, 257, 1040)
_GROWTH = 16  # extents this far apart mostly share their kernels
_MAX_GROWTHS = 3


class Draw:
    """The calls of one `form` differ only in their values and their larger extents."""

    def __init__(self, form: Sequence[int], variant: int, size: int, contents: Contents) -> None:
        self._form, self._variant = np.random.default_rng(form), np.random.default_rng([*form, variant, 1])
        self.size, self._contents = size, contents

    def one(self, choices: Sequence[T]) -> T:
        return choices[int(self._form.integers(len(choices)))]

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self._form.random() < probability)

    def maybe(self, make: Callable[[], T]) -> T | None:
        return make() if self.chance() else None

    def dtype(self, choices: Sequence[np.dtype] = FLOATS) -> np.dtype:
        dtype = self.one(choices)
        return dtypes.F32 if dtype == dtypes.F64 and not dnn.default_engine().abilities.fp64 else dtype

    def shape(self, *ranks: int, size: int = 0) -> Shape:
        """Of at most so many elements."""
        extents = [self.one(_EXTENTS) for _ in range(self.one(ranks))]
        while math.prod(n + _GROWTH * _MAX_GROWTHS * (n >= _GROWTH - 1) for n in extents) > (size or self.size):
            place = self.one(range(len(extents)))
            extents[place] = self.one([n for n in _EXTENTS if n <= max(1, extents[place] // 2)])
        growths = self._variant.integers(_MAX_GROWTHS + 1, size=len(extents)).tolist()
        return tuple(n + _GROWTH * growth * (n >= _GROWTH - 1) for n, growth in zip(extents, growths, strict=True))

    def tag(self, rank: int, has_blocks: bool = True) -> str:
        letters = "abcdef"[:rank]
        channels_last = letters[:1] + letters[2:] + letters[1:2]
        order = self.one([letters, letters, channels_last, "".join(self._form.permutation(list(letters)))])
        count = self.one([0, 0, 0, 0, 0, 1, 1, 2]) * (has_blocks and rank > 0)
        blocks = [(self.one([2, 3, 4, 8, 16]), self.one(letters + letters[1:2] * rank)) for _ in range(count)]
        blocked = {letter for _, letter in blocks}
        return "".join(x.upper() if x in blocked else x for x in order) + "".join(f"{n}{x}" for n, x in blocks)

    def normal(self, shape: Shape, dtype: np.dtype, spread: float = 1, centre: float = 0) -> np.ndarray:
        """Integers spread over a byte's range."""
        values = self._variant.standard_normal(shape)
        if dtypes.is_float(dtype):
            return np.asarray(centre + spread * values).astype(dtype)
        return np.asarray(values > 0) if dtype == dtypes.BOOL else dtypes.convert(np.asarray(60 * values + 10), dtype)

    def integers(self, shape: Shape, low: int, high: int, dtype: np.dtype = dtypes.S32) -> np.ndarray:
        return np.asarray(self._variant.integers(low, high, shape), dtype)

    def tensor(self, shape: Shape, dtype: np.dtype, spread: float = 1, centre: float = 0) -> dnn.Tensor:
        return self.placed(self.normal(shape, dtype, spread, centre))

    def placed(self, values: np.ndarray, layout: str | None = None) -> dnn.Tensor:
        """Dense in any layout, or a view with steps and an offset."""
        if layout or self.chance(0.8) or not values.ndim:
            tensor = dnn.empty(values.shape, values.dtype, layout=layout or self.tag(values.ndim))
            return self._contents.fill(tensor, values)
        steps = [self.one([1, 1, 1, 1, 2, -1]) for _ in values.shape]
        starts = [self.one([0, 0, 1, 4]) for _ in values.shape]
        room = [start + extent * abs(step) for start, extent, step in zip(starts, values.shape, steps, strict=True)]
        whole = dnn.empty(room, values.dtype, layout=self.tag(values.ndim, has_blocks=False))
        view = whole[tuple(slice(start, None) for start in starts)][tuple(slice(None, None, step) for step in steps)]
        return self._contents.fill(view, values)

    def broadcast(self, shape: Shape) -> Shape:
        return tuple(self.one([extent, extent, 1]) for extent in shape)[self.one([0, 0, 1]) :]

    def operand(self, shape: Shape, choices: Sequence[np.dtype] = FLOATS) -> Any:
        return self.one([2, -3, 0.5]) if self.chance(0.15) else self.tensor(self.broadcast(shape), self.dtype(choices))

    def chain(self, shape: Shape, has_out: bool) -> list[PostOp]:
        """Stages that do not magnify errors, so that one tolerance serves."""
        stages: list[Callable[[], PostOp]] = [
            lambda: post.eltwise(self.one(["relu", "relu", "abs", "swish", "gelu_erf"])),
            lambda: post.binary(self.one(["min", "max"]), self.operand(shape)),
            lambda: post.binary(self.one(["add", "sub", "mul", "prelu"]), self.operand(shape, [*FLOATS, dtypes.BOOL])),
            lambda: post.dequantize(self.tensor(self.broadcast(shape), dtypes.F32, 0.1, 0.5), 1),
        ]
        stages += [lambda: post.sum(0.5)] * has_out
        return [self.one(stages)() for _ in range(self.one([0, 0, 1, 1, 2, 3]))]
