"""From source to a built program, through a cache in memory and one on disk."""

import logging
import threading
import time
import warnings

import pyopencl as cl
from cachetools import LRUCache

from ..core.errors import DeviceError
from . import cache, hopper

log = logging.getLogger("ocl_dnn.compiler")


class Compiler:
    def __init__(self, context: cl.Context, device: cl.Device) -> None:
        self._context, self._device = context, device
        self._options = ["-w"]
        self._target = (device.platform.version, device.name, device.version, device.driver_version, *self._options)
        self._programs: LRUCache[str, cl.Program] = LRUCache(512)
        self._lock = threading.Lock()
        self.builds = 0  # programs compiled from source

    def program(self, name: str, source: str) -> cl.Program:
        key = cache.cache_key(source, *self._target)
        with self._lock:
            program = self._programs.get(key)
        if program is None:
            program = self._from_disk(key) or self._from_source(key, name, source)
            with self._lock:
                self._programs[key] = program
        return program

    def _from_disk(self, key: str) -> cl.Program | None:
        binary = cache.read(key)
        try:
            return self._from_binary(binary) if binary else None
        except cl.Error:
            return None

    def _from_binary(self, binary: bytes) -> cl.Program:
        return self._build(cl.Program(self._context, [self._device], [binary]))

    def _from_source(self, key: str, name: str, source: str) -> cl.Program:
        start = time.perf_counter()
        try:
            program = self._build(cl.Program(self._context, source))
            binary = program.binaries[program.devices.index(self._device)]
            if hopper.needs_retargeting(source):
                binary = hopper.retargeted(binary)
                program = self._from_binary(binary)
        except cl.Error as error:
            path = cache.save_source(key, source)
            saved = f"; its source is saved as {path}" if path else ""
            raise DeviceError(f"could not build {name} for {self._device.name}{saved}\n{error}") from error
        cache.write(key, binary)
        self.builds += 1
        log.debug("compiled %s in %.0f ms", name, 1e3 * (time.perf_counter() - start))
        return program

    def _build(self, program: cl.Program) -> cl.Program:
        # pyopencl warns of any build log, and NVIDIA's driver always writes one.
        with warnings.catch_warnings(action="ignore", category=cl.CompilerWarning):
            return program.build(self._options, [self._device], cache_dir=False)
