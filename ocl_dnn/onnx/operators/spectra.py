"""Fourier transforms of short frames, as products with a matrix that follows from the shapes."""

import numpy as np

import ocl_dnn as dnn

from ... import post
from ...core import checks, dtypes
from ...core.errors import InvalidArgument, Unsupported
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import operator

MAX_FRAME = 4096  # the matrix grows with its square


@operator("STFT", note=f"frames of up to {MAX_FRAME} samples; the first bin is exactly real, unlike onnxruntime's")
def stft(
    node: Context, signal: Value, step: Value, window: Value = None, length: Value = None, *, onesided: int = 1
) -> Value:
    signal = signal[..., None] if signal.ndim == 2 else signal  # as PyTorch exports it
    batch, samples, parts = signal.shape
    if parts not in (1, 2) or (parts == 2 and onesided):
        raise InvalidArgument("the signal's last dim must be 1, or 2 for a complex one with onesided=0")
    size = node.number(length) if length is not None else samples if window is None else window.size
    size = checks.integer("the frame's length", size, 1, samples)
    if size > MAX_FRAME:
        raise Unsupported(f"its frames have {size} samples, and the limit is {MAX_FRAME}")
    starts = np.arange(0, samples - size + 1, checks.integer("frame_step", node.number(step), 1, 2**62))
    real, bins = dtypes.float_for(signal.dtype), size // 2 + 1 if onesided else size
    stages = [] if window is None else [post.binary("mul", window.reshape(size, 1))]
    frames = calls.gather(signal, calls.binary(starts[:, None], np.arange(size), "add"), 1, post_ops=stages, dtype=real)
    basis = _basis(size, bins)[:, :parts].reshape(size * parts, 2 * bins).astype(real)
    spectra = dnn.matmul(frames.reshape(batch, len(starts), size * parts), basis, dtype=signal.dtype)
    return spectra.reshape(batch, len(starts), bins, 2)


def _basis(size: int, bins: int) -> np.ndarray:
    """By sample, its part, bin, and its part. Quarter turns are exact, so that a real bin's phase is 0 or π."""
    roots = np.exp(-2j * np.pi * np.arange(size) / size).round(15)
    factors = roots[np.outer(np.arange(size), np.arange(bins)) % size]
    return np.stack([factors, 1j * factors], 1)[..., None].view(np.float64)
