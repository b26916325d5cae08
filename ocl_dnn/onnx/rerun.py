"""A run like the one before, without its checks, which take longer than a small model's launches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..api.intake import as_tensor
from ..api.tensor import Tensor
from .segments import Segment, as_list


class Rerun:
    """After a run without splits, whose feeds were or became these Tensors."""

    def __init__(self, segment: Segment, output_names: Any, tensors: Mapping[str, Tensor]) -> None:
        self._program, self._output_names = segment.program, None if output_names is None else list(output_names)
        self._descs = [(name, tensor.desc) for name, tensor in tensors.items()]

    def run(self, output_names: Any, feeds: Any) -> list[Tensor] | None:
        """None unless the same outputs are wanted of Tensors that are described alike, or of such arrays."""
        is_same = output_names is self._output_names or (
            type(output_names) is list and output_names == self._output_names
        )
        if not is_same or type(feeds) is not dict or len(feeds) != len(self._descs):
            return None
        inputs, engine = [], self._program.engine
        for name, desc in self._descs:
            x = feeds.get(name)
            if type(x) is np.ndarray and x.shape == desc.shape and x.dtype == desc.dtype:
                x = as_tensor(x, engine, name)
            elif type(x) is not Tensor or x.engine is not engine or (x.desc is not desc and x.desc != desc):
                return None
            inputs.append(x)
        return as_list(self._program(*inputs))
