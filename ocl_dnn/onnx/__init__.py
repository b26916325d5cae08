"""ONNX models on any OpenCL device. It needs the extra `onnx`."""

from . import backend
from .session import Session

__all__ = ["Session", "backend"]
