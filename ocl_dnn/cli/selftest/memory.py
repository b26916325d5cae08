"""Tensors in poisoned, guarded memory. The host lays them out and reads them, so that no kernel checks itself."""

from collections.abc import Iterator

import numpy as np
import pyopencl as cl

from ...api.tensor import Tensor
from ...core.desc import TensorDesc
from ...runtime.engine import Engine
from ...runtime.memory import Pool, Storage

_POISON = 255  # NaN, or -1
_GUARD_BYTES = 1024
_WORD_BYTES = 16  # NVIDIA's kernels may read to the end of an aligned word


def offsets(desc: TensorDesc) -> np.ndarray:
    """Of each element, by oneDNN's definition of a tag."""
    places = list(np.indices(desc.shape, sparse=True))
    total, stride = np.zeros(desc.shape, np.int64), 1
    for size, dim in reversed(desc.layout.blocks):
        places[dim], inside = np.divmod(places[dim], size)
        total += inside * stride
        stride *= size
    return total + sum(place * step for place, step in zip(places, desc.strides, strict=True))


class GuardedPool(Pool):
    """Each buffer is poison, between bands of it. Without `has_bands`, a simulator can watch the buffers' real ends."""

    def __init__(self, engine: Engine, has_bands: bool) -> None:
        super().__init__(engine.queue, engine.abilities.max_allocation)
        self._band = max(_GUARD_BYTES, engine.device.mem_base_addr_align // 8) * has_bands
        self._unit = _WORD_BYTES if engine.abilities.nvidia_sm else 1
        self._buffers: list[tuple[cl.Buffer, cl.Buffer, int]] = []

    def allocate(self, nbytes: int) -> Storage:
        """The band after it is part of the buffer, since a driver may keep a sub-buffer apart from its parent."""
        self.check_size(nbytes)
        size = max(1, nbytes + -nbytes % self._unit) + self._band
        whole = cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, self._band + size)
        cl.enqueue_fill_buffer(self.queue, whole, np.uint8(_POISON), 0, whole.size)
        own = whole.get_sub_region(self._band, size) if self._band else whole
        self._buffers.append((whole, own, nbytes))
        return Storage(own)

    def faults(self) -> Iterator[str]:
        for whole, own, nbytes in self._buffers:
            bands = {"before": _bytes_of(self.queue, whole)[: self._band], "after": _bytes_of(self.queue, own)[nbytes:]}
            for side, band in bands.items():
                if (band != _POISON).any():
                    yield f"memory {side} a buffer of {nbytes} bytes was written"


class Contents:
    """What the host has put into tensors."""

    def __init__(self) -> None:
        self._known: dict[Storage, tuple[Tensor, np.ndarray]] = {}

    def fill(self, tensor: Tensor, values: np.ndarray) -> Tensor:
        """The rest of the buffer stays poison, unless it is padding."""
        data = np.full(tensor.storage.buffer.size, _POISON, np.uint8)
        if tensor.layout.blocks:
            data[: tensor.nbytes] = 0
        _elements(data, tensor)[tensor.offset + offsets(tensor.desc)] = values
        self._known[tensor.storage] = tensor, data
        self.restore(tensor)
        return tensor

    def restore(self, tensor: Tensor) -> None:
        cl.enqueue_copy(tensor.engine.queue, tensor.storage.buffer, self._known[tensor.storage][1])

    def values(self, tensor: Tensor) -> np.ndarray:
        return np.asarray(_elements(self._known[tensor.storage][1], tensor)[tensor.offset + offsets(tensor.desc)])

    def changed_inputs(self, out: Tensor | None) -> list[Tensor]:
        inputs = ((tensor, data) for tensor, data in self._known.values() if tensor is not out)
        return [x for x, data in inputs if not np.array_equal(_bytes_of(x.engine.queue, x.storage.buffer), data)]

    def read(self, result: Tensor) -> tuple[np.ndarray, bool]:
        """A result's values, and whether its padding is zero and its gaps are untouched."""
        data, places = _bytes_of(result.engine.queue, result.storage.buffer), result.offset + offsets(result.desc)
        elements = _elements(data, result)
        values = np.array(elements[places])
        if result.storage in self._known:
            before = self._known[result.storage][1]
            elements[places] = _elements(before, result)[places]
            return values, np.array_equal(data, before)
        elements[places] = 0
        return values, not result.layout.blocks or not data[: result.nbytes].any()


def _elements(data: np.ndarray, tensor: Tensor) -> np.ndarray:
    return data[: data.size - data.size % tensor.dtype.itemsize].view(tensor.dtype)


def _bytes_of(queue: cl.CommandQueue, buffer: cl.MemoryObjectHolder) -> np.ndarray:
    data = np.empty(buffer.size, np.uint8)
    cl.enqueue_copy(queue, data, buffer)
    return data
