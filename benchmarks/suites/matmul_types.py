"""The other dtypes and implementations on a GPU, and one row against matrices that no cache holds."""

from dataclasses import replace

from ..matmul_case import MatmulCase

_SQUARE = MatmulCase("", 4096, 4096, 4096)


def cases(is_cpu: bool) -> list[MatmulCase]:
    if is_cpu:
        raise SystemExit("this suite needs a GPU")
    return [
        _SQUARE,
        replace(_SQUARE, dtype="int8", b_layout="ba"),
        replace(_SQUARE, dtype="int8"),
        replace(_SQUARE, dtype="float32", portable=True),
        replace(_SQUARE, dtype="float32", math="tf32", b_layout="ba"),
        replace(_SQUARE, dtype="float64"),
        replace(_SQUARE, label="forced", implementation="mma"),
        replace(_SQUARE, label="forced", dtype="int8", b_layout="ba", implementation="mma"),
        *(
            MatmulCase("row", 1, 16384, 8192, dtype, b_layout=layout, portable=portable)
            for dtype, portable in (("float16", False), ("float32", True))
            for layout in ("ab", "ba")
        ),
    ]
