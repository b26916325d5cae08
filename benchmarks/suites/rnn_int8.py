"""uint8 data with int8 weights, each case after the same one in float16."""

from ..rnn_case import RnnCase

LIBRARIES: list[str] = []


def cases(is_cpu: bool) -> list[RnnCase]:
    sizes = [(100, 1, 256), (100, 16, 256), (100, 32, 512), (20 if is_cpu else 50, 64, 1024)]
    sizes += [] if is_cpu else [(100, 128, 512), (50, 256, 1024)]
    kinds = [(cell, dtype) for cell in ("LSTM", "GRU") for dtype in ("float16", "uint8")]
    return [RnnCase(cell, *size, dtype, has_peers=False) for size in sizes for cell, dtype in kinds]
