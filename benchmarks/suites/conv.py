"""Bare convolutions: float16 nhwc at batch 64 against cuDNN, or on a CPU float32 at batch 1 against onnxruntime."""

from dataclasses import replace

from ..conv_case import ConvCase


def _resnet50() -> list[ConvCase]:
    """Its distinct layers, with the stride on the 3x3, as in torchvision."""
    layers = [(224, 3, 64, 7, 2), (56, 64, 64), (56, 64, 64, 3), (56, 64, 256), (56, 256, 64)]
    for side, width in (28, 128), (14, 256), (7, 512):
        layers += [(2 * side, 2 * width, width), (2 * side, width, width, 3, 2), (2 * side, 2 * width, 4 * width, 1, 2)]
        layers += [(side, width, 4 * width), (side, 4 * width, width), (side, width, width, 3)]
    return [ConvCase("ResNet", *layer) for layer in layers]


LAYERS = [
    *_resnet50(),
    ConvCase("MobileNet", 224, 3, 32, 3, 2),
    ConvCase("MobileNet", 112, 16, 96),
    ConvCase("MobileNet", 112, 96, 96, 3, 2, groups=96),
    ConvCase("MobileNet", 56, 144, 144, 3, groups=144),
    ConvCase("MobileNet", 56, 144, 24),
    ConvCase("MobileNet", 14, 576, 576, 3, groups=576),
    ConvCase("MobileNet", 7, 960, 160),
    ConvCase("U-Net", 128, 32, 32, 3),
    ConvCase("U-Net", 64, 128, 64, 3),
    ConvCase("U-Net", 16, 512, 256, 3),
    ConvCase("U-Net", 32, 128, 64, 2, 2, is_transposed=True),
]


def cases(is_cpu: bool) -> list[ConvCase]:
    if is_cpu:
        return [replace(case, batch=1, dtype="float32", layout=tag) for tag in ("nhwc", "nchw") for case in LAYERS]
    return LAYERS
