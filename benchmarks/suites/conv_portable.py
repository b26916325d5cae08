"""Strict float32 convolutions in standard OpenCL C, against cuDNN with TF32 off."""

from dataclasses import replace

from ..conv_case import ConvCase
from .conv import LAYERS


def cases(is_cpu: bool) -> list[ConvCase]:
    if is_cpu:
        raise SystemExit("this suite needs a GPU")
    return [replace(case, dtype="float32", portable=True) for case in LAYERS]
