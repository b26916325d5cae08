"""Building in other processes, for a driver that builds one program at a time in each."""

import logging
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import LifoQueue

log = logging.getLogger("ocl_dnn.compiler")

_SCRIPT = Path(__file__).with_name("builder_process.py")


class Builder:
    """A process, which starts at its first build. Once it has failed or stopped, it builds nothing."""

    def __init__(self, target: tuple[str, ...]) -> None:
        self._target, self._is_over = target, False
        self._process: subprocess.Popen[bytes] | None = None

    def binary(self, source: str) -> bytes | None:
        if self._is_over:
            return None
        request = pickle.dumps(source)
        try:
            if not self._process:
                pipe, request = subprocess.PIPE, pickle.dumps(self._target) + request
                self._process = subprocess.Popen(
                    [sys.executable, "-P", _SCRIPT], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
                )
            assert self._process.stdin and self._process.stdout
            self._process.stdin.write(request)
            self._process.stdin.flush()
            return bytes(pickle.load(self._process.stdout))
        except (OSError, ValueError, EOFError, pickle.UnpicklingError) as error:
            log.debug("a builder process failed, so this one builds instead: %r", error)
            self._is_over = True
            return None

    def stop(self) -> None:
        self._is_over = True
        if self._process:
            self._process.kill()
            with suppress(OSError), self._process:  # closes its pipes, and waits
                pass


class Builders:
    """This process, which is asked first, and others beside it."""

    def __init__(self, target: tuple[str, ...], others: int) -> None:
        self._others = [Builder(target) for _ in range(others)]
        self._idle: LifoQueue[Builder | None] = LifoQueue()
        for builder in *self._others, None:
            self._idle.put(builder)

    @contextmanager
    def turn(self) -> Iterator[Builder | None]:
        """Waits for an idle one. None stands for this process."""
        builder = self._idle.get()
        try:
            yield builder
        finally:
            self._idle.put(builder)

    def stop(self) -> None:
        for builder in self._others:
            builder.stop()
