"""Copies between host and device. The caller holds the engine's lock."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl

from .memory import Pool, Storage

_STAGE_BYTES = 16 << 20
_STAGES = 3
_SMALL_BYTES = 256 << 10
_MIN_PINNED_DOWNLOAD = 8 << 20  # below this, the driver's own staging is as fast
_COPIERS = 4  # one core copies far slower than the bus
_MIN_BYTES_PER_COPIER = 1 << 20


class DirectTransfers:
    """For a device that works in host memory, where staging would only add a copy."""

    def __init__(self, queue: cl.CommandQueue, pool: Pool) -> None:
        self._queue, self._pool = queue, pool

    def upload(self, data: np.ndarray) -> Storage:
        """A new storage with these bytes, which the caller may change as soon as this returns."""
        if 0 < data.size <= _SMALL_BYTES:
            # Unlike a write to a pooled buffer, this does not wait for the queue.
            padded = np.concatenate([data, np.zeros(-data.size % 16, np.uint8)])
            return Storage(cl.Buffer(self._queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=padded))
        storage = self._pool.allocate(data.size)
        if data.size:
            cl.enqueue_copy(self._queue, storage.buffer, data)
        return storage

    def download(self, storage: Storage, start: int, nbytes: int) -> np.ndarray:
        data = np.empty(nbytes, np.uint8)
        if nbytes:
            cl.enqueue_copy(self._queue, data, storage.buffer, src_offset=start, wait_for=storage.events)
        return data


class PinnedTransfers(DirectTransfers):
    """Goes through a ring of pinned stages, so that the host's copy of one overlaps the bus's copy of another."""

    def __init__(self, queue: cl.CommandQueue, pool: Pool) -> None:
        super().__init__(queue, pool)
        size = _STAGES * _STAGE_BYTES
        pinned = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
        ring, _ = cl.enqueue_map_buffer(queue, pinned, cl.map_flags.READ | cl.map_flags.WRITE, 0, size, np.uint8)
        self._stages = np.split(ring, _STAGES)
        self._in_flight: list[list[cl.Event]] = [[] for _ in range(_STAGES)]
        self._current, self._used = 0, 0
        self._copiers = ThreadPoolExecutor(_COPIERS - 1)

    def upload(self, data: np.ndarray) -> Storage:
        storage = self._pool.allocate(data.size)
        for start in range(0, data.size, _STAGE_BYTES):
            piece = data[start : start + _STAGE_BYTES]
            staged = self._reserve(piece.size)
            self._copy(staged, piece)
            self._submit(cl.enqueue_copy(self._queue, storage.buffer, staged, dst_offset=start, is_blocking=False))
        return storage

    def download(self, storage: Storage, start: int, nbytes: int) -> np.ndarray:
        if nbytes < _MIN_PINNED_DOWNLOAD:
            return super().download(storage, start, nbytes)
        data = np.empty(nbytes, np.uint8)
        pending: list[tuple[cl.Event, np.ndarray, int]] = []

        def collect(keep: int) -> None:
            while len(pending) > keep:
                event, staged, place = pending.pop(0)
                event.wait()
                self._copy(data[place : place + staged.size], staged)

        for place in range(0, nbytes, _STAGE_BYTES):
            staged = self._reserve(min(_STAGE_BYTES, nbytes - place))
            event = cl.enqueue_copy(
                self._queue,
                staged,
                storage.buffer,
                src_offset=start + place,
                wait_for=storage.events,
                is_blocking=False,
            )
            self._submit(event)
            pending.append((event, staged, place))
            collect(keep=_STAGES - 1)
        collect(keep=0)
        return data

    def _copy(self, target: np.ndarray, source: np.ndarray) -> None:
        share = max(-(-source.size // _COPIERS), _MIN_BYTES_PER_COPIER)
        parts = [slice(start, start + share) for start in range(share, source.size, share)]
        others = [self._copiers.submit(np.copyto, target[part], source[part]) for part in parts]
        target[:share] = source[:share]
        for other in others:
            other.result()

    def _reserve(self, nbytes: int) -> np.ndarray:
        if self._used + nbytes > _STAGE_BYTES:
            self._current, self._used = (self._current + 1) % _STAGES, 0
            if events := self._in_flight[self._current]:
                events[-1].wait()
                events.clear()
        start, self._used = self._used, self._used + nbytes + -nbytes % 4096
        return self._stages[self._current][start : start + nbytes]

    def _submit(self, event: cl.Event) -> None:
        # pyopencl waits for a host copy whose event is dropped.
        self._in_flight[self._current].append(event)
        self._queue.flush()
