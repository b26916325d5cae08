"""Classify a photograph with ResNet-18, written with ocl_dnn's calls, and timm's pretrained weights.

Usage: python examples/classify.py [IMAGE]
It needs the extra `models`, and downloads 47 MB from Hugging Face.
"""

import json
import sys
from pathlib import Path

import numpy as np
import skimage.data
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import ocl_dnn as dnn
from ocl_dnn import post

MEAN = np.float32([0.485, 0.456, 0.406]).reshape(3, 1, 1)
DEVIATION = np.float32([0.229, 0.224, 0.225]).reshape(3, 1, 1)


def resnet18(image: dnn.Tensor, weights: dict[str, np.ndarray]) -> dnn.Tensor:
    """Plain calls: `compile` folds each batch norm into its convolution, and fuses the sums and ReLUs."""

    def normed_conv(x: dnn.Tensor, conv: str, norm: str, stride: int = 1) -> dnn.Tensor:
        w = weights[f"{conv}.weight"]
        statistics = (weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias"))
        return dnn.batch_norm(dnn.conv(x, w, stride=stride, padding=w.shape[-1] // 2), *statistics)

    def block(x: dnn.Tensor, name: str) -> dnn.Tensor:
        shrinks = f"{name}.downsample.0.weight" in weights
        y = dnn.eltwise(normed_conv(x, f"{name}.conv1", f"{name}.bn1", 2 if shrinks else 1), "relu")
        shortcut = normed_conv(x, f"{name}.downsample.0", f"{name}.downsample.1", 2) if shrinks else x
        return dnn.eltwise(dnn.binary(normed_conv(y, f"{name}.conv2", f"{name}.bn2"), shortcut, "add"), "relu")

    x = dnn.reorder(image, post_ops=[post.dequantize(1 / (255 * DEVIATION), 255 * MEAN)])
    x = dnn.pool(dnn.eltwise(normed_conv(x, "conv1", "bn1", 2), "relu"), "max", 3, 2, 1)
    for layer in range(1, 5):
        x = block(block(x, f"layer{layer}.0"), f"layer{layer}.1")
    return dnn.softmax(dnn.matmul(dnn.reduce(x, "mean", (2, 3)), weights["fc.weight"].T, weights["fc.bias"]))


def main() -> None:
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    labels = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())["id2label"]
    # By default Rachel Michetti's photograph of a cup of espresso, which is CC0.
    photograph = Image.open(sys.argv[1]) if len(sys.argv) > 1 else Image.fromarray(skimage.data.coffee())
    square = ImageOps.fit(ImageOps.exif_transpose(photograph).convert("RGB"), (224, 224))
    image = np.asarray(square).transpose(2, 0, 1)[None]

    program = dnn.compile(lambda x: resnet18(x, weights), image)
    probabilities = program(image).numpy()[0]
    print(f"{len(program.kernels)} kernels on {program.engine.device.name}")
    for place in np.argsort(-probabilities)[:3]:
        print(f"{probabilities[place]:6.1%}  {labels[str(place)]}")


if __name__ == "__main__":
    main()
