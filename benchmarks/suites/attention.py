"""Attention over batch x heads x length x width: long and short sequences, encoders with masks, and decoding."""

from ..attention_case import AttentionCase

_TOKENS, _MODEL_WIDTH = 16384, 2048


def cases(is_cpu: bool) -> list[AttentionCase]:
    if is_cpu:
        return [
            AttentionCase(1, 12, 128, 64, dtype="float32"),
            AttentionCase(8, 12, 128, 64, dtype="float32", padded=True),
            AttentionCase(4, 12, 197, 64, dtype="float32"),
            AttentionCase(1, 12, 512, 64, dtype="float32"),
            AttentionCase(1, 12, 1024, 64, True, "float32"),
            AttentionCase(1, 8, 2048, 128, dtype="float32"),
            AttentionCase(1, 12, 1024, 64, dtype="float32", queries=1),
            AttentionCase(1, 32, 4096, 128, dtype="float32", kv_heads=8, queries=1),
        ]
    return [
        *(
            AttentionCase(_TOKENS // length, _MODEL_WIDTH // width, length, width, causal)
            for width in (64, 128)
            for causal in (False, True)
            for length in (128, 512, 1024, 4096)
        ),
        AttentionCase(8, 8, 2048, 256),
        AttentionCase(8, 8, 2048, 256, causal=True),
        AttentionCase(1, 32, 4096, 128, True, "bfloat16", kv_heads=8),
        AttentionCase(2, 8, 4096, 40),
        AttentionCase(64, 12, 197, 64),
        AttentionCase(32, 12, 512, 64, padded=True),
        AttentionCase(1, 12, 128, 64),
        AttentionCase(1, 32, 32768, 128, kv_heads=8, queries=1),
        AttentionCase(32, 12, 1024, 64, queries=1),
        AttentionCase(16, 32, 1024, 64, implementation="mma"),
        AttentionCase(4, 16, 4096, 128, causal=True, implementation="mma"),
        AttentionCase(4, 12, 1024, 64, dtype="float32", portable=True),
        AttentionCase(2, 16, 2048, 128, True, "float32", portable=True),
        AttentionCase(8, 12, 4096, 64, dtype="float32", queries=1, portable=True),
    ]
