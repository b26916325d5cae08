"""Convolutions with bias, a residual and ReLU at batch 1 and 8, against cuDNN through PyTorch."""

from dataclasses import replace

from ..conv_case import ConvCase
from .conv import LAYERS


def cases(is_cpu: bool) -> list[ConvCase]:
    if is_cpu:
        raise SystemExit("this suite needs a GPU")
    return [replace(case, fused=True, batch=batch) for batch in (1, 8) for case in LAYERS]
