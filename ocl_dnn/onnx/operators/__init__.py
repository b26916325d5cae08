"""One small function for each operator. Importing a module registers its operators."""

from . import (
    activations,
    arithmetic,
    attention,
    constants,
    control,
    einsum,
    indexing,
    layers,
    noise,
    norms,
    quantisation,
    recurrent,
    reductions,
    resize,
    shapes,
    spectra,
)
from .registry import OPERATORS

__all__ = ["EXPANDED", "OPERATORS"]

# ONNX defines these as functions of other operators, and they run as those unless a function above takes them.
EXPANDED = frozenset(
    {
        "AffineGrid",
        "Attention",
        "BlackmanWindow",
        "CausalConvWithState",
        "CenterCropPad",
        "GeGLU",
        "GroupedMatMul",
        "HammingWindow",
        "HannWindow",
        "LinearAttention",
        "LogCumSumExp",
        "MeanVarianceNormalization",
        "NegativeLogLikelihoodLoss",
        "RotaryEmbedding",
        "SoftmaxCrossEntropyLoss",
        "SwiGLU",
        "ai.onnx.preview.FlexAttention",
    }
)
