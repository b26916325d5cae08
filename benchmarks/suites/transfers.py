"""Copies between NumPy and the device, against pyopencl's plain ones to and from a buffer that is already there."""

from dataclasses import dataclass

import numpy as np
import pyopencl as cl

import ocl_dnn as dnn

from ..harness import OURS, Contender, Contest

_CHECK_EVERY = 251


@dataclass(frozen=True)
class TransferCase:
    direction: str
    kibibytes: int

    @property
    def name(self) -> str:
        return f"{self.direction} {self.kibibytes} KiB"

    def build(self) -> None:
        pass

    def contest(self, peers: bool) -> Contest:
        host = np.arange(self.kibibytes << 8, dtype=np.int32)
        tensor = dnn.asarray(host)
        queue, buffer = tensor.engine.queue, tensor.storage.buffer

        def upload() -> dnn.Tensor:
            cl.enqueue_copy(queue, buffer, host)
            return tensor

        def download() -> np.ndarray:
            cl.enqueue_copy(queue, array := np.empty_like(host), buffer)
            return array

        calls = (lambda: dnn.asarray(host), upload) if self.direction == "upload" else (tensor.numpy, download)
        contenders = {
            name: Contender(call, queue.finish, lambda result: np.asarray(result)[::_CHECK_EVERY])
            for name, call in zip([OURS, "pyopencl"][: 1 + peers], calls, strict=False)
        }
        return Contest(host[::_CHECK_EVERY], contenders)


def cases(is_cpu: bool) -> list[TransferCase]:
    return [TransferCase(way, size) for way in ("upload", "download") for size in (4, 512, 4096, 32768, 262144)]
