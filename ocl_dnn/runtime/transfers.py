"""Copies between host and device. The caller holds the engine's lock."""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pyopencl as cl

from .memory import Pool, Storage

_SMALL_BYTES = 256 << 10
_BLOCKS, _BLOCK_BYTES = 32, 2 << 20
_COPIERS = 8  # threads, since one core copies far slower than the bus
_MAX_WHOLE_BYTES = 1 << 20  # up to here, waking another thread costs more than it saves
_MIN_SHARED_DOWNLOAD = 8 << 20  # between the two, the driver's own staging is as fast
_TINY_BYTES = 16 << 10  # up to here, a cold block costs less than asking the driver for a warm one
_COMPLETE = cl.command_execution_status.COMPLETE

_Move = Callable[[Storage, int, np.ndarray], None]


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
    """Goes through blocks of pinned memory, so that the host's copy of one overlaps the bus's copy of another."""

    def __init__(self, queue: cl.CommandQueue, pool: Pool) -> None:
        super().__init__(queue, pool)
        size = _BLOCKS * _BLOCK_BYTES
        pinned = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, size)
        mapped, _ = cl.enqueue_map_buffer(queue, pinned, cl.map_flags.READ | cl.map_flags.WRITE, 0, size, np.uint8)
        self._idle = np.split(mapped, _BLOCKS)  # a stack, since the block last used is still in the host's cache
        self._uploading: deque[tuple[cl.Event, np.ndarray]] = deque()
        self._taking = threading.Lock()  # among the copiers
        self._copiers = ThreadPoolExecutor(_COPIERS - 1)

    def upload(self, data: np.ndarray) -> Storage:
        storage = self._pool.allocate(data.size)
        self._in_pieces(self._send, storage, 0, data)
        return storage

    def download(self, storage: Storage, start: int, nbytes: int) -> np.ndarray:
        if _MAX_WHOLE_BYTES < nbytes < _MIN_SHARED_DOWNLOAD:
            return super().download(storage, start, nbytes)
        data = np.empty(nbytes, np.uint8)
        self._in_pieces(self._fetch, storage, start, data)
        return data

    def _send(self, storage: Storage, start: int, piece: np.ndarray) -> None:
        block = self._take_block(piece.size)
        try:
            staged = block[: piece.size]
            staged[:] = piece
            event = cl.enqueue_copy(self._queue, storage.buffer, staged, dst_offset=start, is_blocking=False)
        except BaseException:
            self._idle.append(block)
            raise
        self._uploading.append((event, block))

    def _fetch(self, storage: Storage, start: int, piece: np.ndarray) -> None:
        block = self._take_block(piece.size)
        try:
            staged = block[: piece.size]
            cl.enqueue_copy(self._queue, staged, storage.buffer, src_offset=start, wait_for=storage.events)
            piece[:] = staged
        finally:
            self._idle.append(block)

    def _in_pieces(self, move: _Move, storage: Storage, start: int, data: np.ndarray) -> None:
        if data.size <= _MAX_WHOLE_BYTES:
            if data.size:
                move(storage, start, data)
            return
        step = min(_BLOCK_BYTES, -(-data.size // 2))
        places = range(0, data.size, step)

        def share(copier: int) -> None:
            for place in places[copier::_COPIERS]:
                move(storage, start + place, data[place : place + step])
                self._queue.flush()

        others = [self._copiers.submit(share, copier) for copier in range(1, min(_COPIERS, len(places)))]
        try:
            share(0)
        finally:
            wait(others)  # also after an interrupt, since they use the caller's array and the buffer
        for other in others:
            other.result()

    def _take_block(self, nbytes: int) -> np.ndarray:
        with self._taking:
            uploading = self._uploading
            while nbytes > _TINY_BYTES and uploading and uploading[0][0].command_execution_status <= _COMPLETE:
                self._idle.append(uploading.popleft()[1])
            if self._idle:
                return self._idle.pop()
            uploading[0][0].wait()
            return uploading.popleft()[1]
