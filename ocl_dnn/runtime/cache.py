"""The disposable disk cache of kernel binaries. Whatever goes wrong here only costs a build."""

import functools
import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

log = logging.getLogger("ocl_dnn.compiler")

MAX_BYTES = 1 << 30
_SHARDS = 256  # one per first byte of the key, so that pruning lists only a small folder
_DIGEST_BYTES = hashlib.sha256().digest_size


@functools.lru_cache(maxsize=512)
def cache_key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


def read(key: str) -> bytes | None:
    path = _path(key, ".bin")
    try:
        content = path.read_bytes()
    except OSError:
        return None
    binary = content[_DIGEST_BYTES:]
    if content[:_DIGEST_BYTES] != _digest(key, binary):
        return None
    with suppress(OSError):
        path.touch()
    return binary


def write(key: str, binary: bytes) -> None:
    _write(_path(key, ".bin"), _digest(key, binary) + binary)


def save_source(key: str, source: str) -> Path | None:
    """Keep the source of a failed build for the error to point to."""
    path = _path(key, ".cl")
    return path if _write(path, source.encode()) else None


def _path(key: str, suffix: str) -> Path:
    return platformdirs.user_cache_path("ocl_dnn") / "kernels" / key[:2] / f"{key}{suffix}"


def _digest(key: str, binary: bytes) -> bytes:
    return hashlib.sha256(key.encode() + binary).digest()


def _write(path: Path, content: bytes) -> bool:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _prune(path.parent)
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(content)
        os.replace(file.name, path)
    except OSError as error:
        log.warning("could not write to the kernel cache: %s", error)
        return False
    return True


def _prune(shard: Path) -> None:
    """Drop the least recently used files of a shard that has outgrown its share."""
    with suppress(FileNotFoundError):  # another process is at it too
        total = 0
        for status, path in sorted(((path.stat(), path) for path in shard.iterdir()), key=lambda f: -f[0].st_mtime):
            total += status.st_size
            if total > MAX_BYTES // _SHARDS:
                path.unlink()
