"""Plain products, as rows x columns x depth: 16-bit floats against cuBLAS, or on a CPU float32 against onnxruntime."""

from dataclasses import replace

from ..matmul_case import MatmulCase

# BERT-base on 32 sequences of 128 tokens, GPT-2 XL on 2 of 1024, and GPT-2's output layer. Weights are as the two
# models store them.
LAYERS = [
    MatmulCase("BERT", 4096, 2304, 768, b_layout="ba"),
    MatmulCase("BERT", 4096, 3072, 768, b_layout="ba"),
    MatmulCase("BERT", 4096, 768, 3072, b_layout="ba"),
    MatmulCase("GPT-2", 2048, 4800, 1600),
    MatmulCase("GPT-2", 2048, 6400, 1600),
    MatmulCase("GPT-2", 2048, 1600, 6400),
]
_GPU = [
    *(MatmulCase("square", size, size, size) for size in (256, 512, 1024, 1536, 2048, 3072, 4096, 6144, 8192)),
    *LAYERS,
    MatmulCase("BERT", 4096, 768, 768, b_layout="ba"),
    MatmulCase("BERT", 128, 3072, 768, b_layout="ba"),
    MatmulCase("BERT", 128, 768, 3072, b_layout="ba"),
    MatmulCase("GPT-2", 1024, 50257, 768, b_layout="ba"),
    MatmulCase("skinny", 1, 8192, 8192),
    MatmulCase("skinny", 1, 50257, 1600, b_layout="ba"),
    MatmulCase("skinny", 8, 11008, 4096, b_layout="ba"),
    MatmulCase("skinny", 16, 4096, 11008),
    MatmulCase("short", 128, 8192, 8192),
    MatmulCase("short", 512, 4096, 4096),
    MatmulCase("deep", 256, 256, 65536),
    MatmulCase("batched", 512, 512, 64, batch=96, b_layout="ba"),
    MatmulCase("batched", 512, 64, 512, batch=96),
    MatmulCase("batched", 1024, 1024, 1024, batch=16),
    MatmulCase("odd", 257, 255, 259),
    MatmulCase("odd", 1001, 1003, 999),
    MatmulCase("odd", 2047, 2049, 2050),
    MatmulCase("odd", 4095, 4097, 4099),
]
_CPU = [
    *(MatmulCase("square", size, size, size, "float32") for size in (256, 512, 1024, 2048)),
    MatmulCase("odd", 1001, 1003, 999, "float32"),
    MatmulCase("batched", 128, 128, 64, "float32", batch=48),
    *(MatmulCase("BERT", rows, 3072, 768, "float32", constant_b=True) for rows in (128, 512)),
    *(MatmulCase("BERT", rows, 768, 3072, "float32", constant_b=True) for rows in (128, 512)),
    *(MatmulCase("skinny", rows, 4096, 4096, "float32", constant_b=True) for rows in (1, 4, 16)),
]


def cases(is_cpu: bool) -> list[MatmulCase]:
    return _CPU if is_cpu else _GPU + [replace(case, dtype="bfloat16") for case in _GPU[4::4]]
