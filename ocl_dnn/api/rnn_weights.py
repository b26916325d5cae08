"""RNNWeights, and their copies on each engine."""

from functools import cached_property
from typing import Any

import numpy as np
import pyopencl.array as cla

from ..core.desc import dense_desc
from ..core.layout import plain_layout
from ..core.recurrent.weights import Weights
from ..runtime.engine import Engine
from ..runtime.memory import Frozen
from .dispatch import copy
from .intake import as_tensor, engine_of
from .recorder import active
from .tensor import Tensor


class RNNWeights(Weights):
    """The weights of L layers in D directions, in oneDNN's shapes and gate order.

    `cell` is "vanilla", "lstm", "gru", "lbr_gru", "augru" or "lbr_augru". With G gates, H hidden units and an output
    of width P, `layer` is (L, D, input, G, H), `iter` is (L, D, P, G, H), `bias` is (L, D, G, H) with one more row for
    linear-before-reset, `peephole` is (L, D, 3, H) and `projection` is (L, D, H, P). int8 matrices need `scale` and
    `projection_scale`. The arrays or Tensors are copied and never change, so each engine packs them once.
    """

    def tensors_on(self, engine: Engine) -> tuple[Tensor | None, ...]:
        """`arrays`, on an engine."""
        if engine not in self._tensors:
            tensors = tuple(None if array is None else _moved(array, engine) for array in self.arrays)
            self._tensors.setdefault(engine, tensors)
        return self._tensors[engine]

    @cached_property
    def _tensors(self) -> dict[Engine, tuple[Tensor | None, ...]]:
        return {}

    def _snapshot(self, value: Any, name: str) -> Any:
        if not isinstance(value, Tensor | cla.Array):
            return super()._snapshot(value, name)
        tensor = as_tensor(value, engine_of([value]), name)
        tensor = copy(tensor, plain_layout(tensor.ndim))
        # What a recording makes is written anew in each call of its program.
        return tensor if active.recorder else Tensor(tensor.desc, Frozen(tensor.storage.buffer), tensor.engine)

    def __getstate__(self) -> dict[str, Any]:
        """Pickles hold host arrays only."""
        state = {name: value for name, value in vars(self).items() if name != "_tensors"}
        return {name: value.numpy() if isinstance(value, Tensor) else value for name, value in state.items()}


def _moved(array: Any, engine: Engine) -> Tensor:
    """It bypasses any recording, since the copy outlives it."""
    if isinstance(array, Tensor) and array.engine is engine:
        return array
    data = np.asarray(array).reshape(-1).view(np.uint8)
    return Tensor(dense_desc(array.shape, array.dtype), Frozen(engine.upload(data).buffer), engine)
