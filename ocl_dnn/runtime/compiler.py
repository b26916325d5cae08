"""From source to a built program, through a cache in memory and one on disk."""

import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import pyopencl as cl
from cachetools import LRUCache

from ..core.errors import DeviceError
from . import cache, hopper
from .builders import Builders

log = logging.getLogger("ocl_dnn.compiler")

_OPTIONS = "-w"
_MAX_BUILDERS = 8


class Compiler:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        # PoCL 7 would repeat loads on the far side of a barrier, and so compute wrongly. No build option prevents it.
        os.environ.setdefault("POCL_PREGION_VALUE_REMAT", "0")
        self._context, self._device = context, device
        self.target = (device.platform.version, device.name, device.version, device.driver_version, _OPTIONS)
        self._programs: LRUCache[str, cl.Program] = LRUCache(512)
        self._lock = threading.Lock()
        # One per source in progress, so that threads build different sources at once, and each source once.
        self._source_locks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._builders: Builders | None = None
        self.builds = 0  # programs compiled from source

    def program(self, name: str, source: str) -> cl.Program:
        key = cache.cache_key(source, *self.target)
        with self._lock:
            source_lock = self._source_locks.setdefault(key, threading.RLock())
        with source_lock:
            with self._lock:
                program = self._programs.get(key)
            if program is None:
                program = self._from_disk(key) or self._from_source(key, name, source)
                with self._lock:
                    self._programs[key] = program
        return program

    def has(self, source: str) -> bool:
        """Whether its program is in memory."""
        return cache.cache_key(source, *self.target) in self._programs

    @contextmanager
    def in_processes(self) -> Iterator[None]:
        """Meanwhile, threads build at once even with PoCL, which has one lock for all builds of a process."""
        others = min(self._device.max_compute_units, _MAX_BUILDERS) - 1
        is_needed = "Portable Computing Language" in self._device.platform.name and not getattr(sys, "frozen", False)
        builders = self._builders = Builders(self.target, others) if is_needed else None
        try:
            yield
        finally:
            self._builders = None
            if builders:
                builders.stop()

    def _from_disk(self, key: str) -> cl.Program | None:
        binary = cache.read(key)
        try:
            return self._build([self._device], [binary]) if binary else None
        except (cl.Error, DeviceError):
            return None

    def _from_source(self, key: str, name: str, source: str) -> cl.Program:
        start = time.perf_counter()
        try:
            builders = self._builders
            with builders.turn() if builders else nullcontext() as builder:
                if builder and (binary := builder.binary(source)):
                    program = self._build([self._device], [binary])
                else:
                    program = self._build(source)
                    binary = program.binaries[program.devices.index(self._device)]
            if hopper.needs_retargeting(source):
                binary = hopper.retargeted(binary)
                program = self._build([self._device], [binary])
        except (cl.Error, DeviceError) as error:
            path = cache.save_source(key, source)
            saved = f"; its source is saved as {path}" if path else ""
            raise DeviceError(f"could not build {name} for {self._device.name}{saved}\n{error}") from error
        cache.write(key, binary)
        with self._lock:
            self.builds += 1
        log.debug("compiled %s in %.0f ms", name, 1e3 * (time.perf_counter() - start))
        return program

    def _build(self, *origin: Any) -> cl.Program:
        """From a source, or from devices and their binaries.

        pyopencl's public build adds options from the environment, which the cache key would miss. It also warns of
        NVIDIA's ever-present log, and no warning can be silenced for one thread alone.
        """
        program = cl._cl._Program(self._context, *origin)
        try:
            program._build(options=_OPTIONS.encode(), devices=[self._device])
        except cl.Error as error:
            raise DeviceError(f"{error}\n{program.get_build_info(self._device, cl.program_build_info.LOG)}") from error
        return cl.Program(program)
