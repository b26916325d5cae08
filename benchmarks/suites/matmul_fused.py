"""Transformer layers with bias, GELU and a residual, against PyTorch on a GPU."""

from dataclasses import replace

from ..matmul_case import MatmulCase
from .matmul import LAYERS


def cases(is_cpu: bool) -> list[MatmulCase]:
    if is_cpu:
        raise SystemExit("this suite needs a GPU")
    return [replace(case, fused=True) for case in (*LAYERS, MatmulCase("square", 4096, 4096, 4096))]
