"""The ocl-dnn command."""

from .commands import main

__all__ = ["main"]
