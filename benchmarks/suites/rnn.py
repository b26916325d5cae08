"""LSTM and GRU inference. Sizes are steps, batch and hidden width; on a GPU, float32 allows TF32 as cuDNN does."""

from ..rnn_case import RnnCase

_SIZES = [(100, 1, 256), (100, 16, 256), (100, 1, 512), (100, 32, 512)]
_GPU = [
    RnnCase(cell, *size, dtype, math)
    for size in [*_SIZES, (50, 64, 1024), (50, 256, 1024)]
    for cell in ("LSTM", "GRU")
    for dtype, math in (("float32", "tf32"), ("float16", "strict"))
]
_GPU += [
    RnnCase(cell, *size, dtype, math, layers, directions)
    for size, dtype, math, layers, directions in [
        ((1000, 1, 128), "float32", "tf32", 2, 1),
        ((300, 3, 200), "float16", "strict", 2, 2),
        ((57, 7, 150), "float32", "strict", 3, 2),
        ((1000, 8, 64), "float16", "strict", 2, 2),
        ((125, 13, 333), "float32", "tf32", 4, 1),
        ((400, 24, 320), "float16", "strict", 3, 2),
        ((35, 20, 650), "float32", "tf32", 2, 1),
        ((150, 100, 500), "float16", "strict", 2, 2),
        ((80, 4, 1500), "float16", "strict", 2, 1),
    ]
    for cell in ("LSTM", "GRU")
]
_CPU = [
    case
    for cell in ("LSTM", "GRU")
    for case in (
        *(RnnCase(cell, *size) for size in [*_SIZES, (1000, 1, 64), (20, 64, 1024)]),
        RnnCase(cell, 200, 1, 128, directions=2),
        RnnCase(cell, 57, 7, 150, layers=3, directions=2),
    )
]


def cases(is_cpu: bool) -> list[RnnCase]:
    return _CPU if is_cpu else _GPU
