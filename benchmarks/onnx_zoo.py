"""The models that `onnx_models` checks: each is fetched or built, and saved as an ONNX file."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx

Feeds = dict[str, np.ndarray]
_MINILM = "Xenova/all-MiniLM-L6-v2"
_VOICE = "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PHONEMES = [20, 59, 24, 120, 27, 100, 3, 35, 120, 62, 122, 24, 17, 4]  # "Hello world!" in that voice's table


class Model(NamedTuple):
    make: Callable[[Path, bool], None]  # writes the file, with pretrained weights or else random ones
    feeds: Callable[[], Feeds]
    measure: str = "norm"  # or "class" or "cosine", for int8, where one rounding changes all that follows
    precisions: tuple[str | None, ...] = (None, "float16")


def file(name: str, folder: Path, pretrained: bool) -> Path:
    path = folder / f"{name}.onnx"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        MODELS[name].make(partial_path := path.with_suffix(".partial.onnx"), pretrained)
        partial_path.rename(path)
    return path


def _images(name: str = "pixel_values", batch: int = 2) -> Feeds:
    """Photographs from scikit-image, scaled as for ImageNet."""
    import skimage.data
    import skimage.transform

    photographs = [skimage.data.chelsea, skimage.data.coffee][:batch]
    pixels = np.stack([skimage.transform.resize(photograph(), (224, 224)) for photograph in photographs])
    return {name: ((pixels - 0.45) / 0.225).transpose(0, 3, 1, 2).astype(np.float32, order="C")}


def _tokens(names: tuple[str, ...] = ("input_ids", "attention_mask", "token_type_ids")) -> Feeds:
    ids, mask = np.random.default_rng(0).integers(1000, 20000, (2, 32)), np.arange(32) < np.array([[32], [20]])
    return dict(zip(names, (ids, mask.astype(np.int64), np.zeros_like(ids)), strict=False))


def _sentences() -> Feeds:
    """Real text: on random tokens, even onnxruntime's own optimisations move the quantised model by a tenth."""
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(_MINILM, "tokenizer.json"))
    tokenizer.enable_padding(length=32)
    texts = [
        "Heavy rain closed the mountain road, so the bakery sold its rye bread to the stranded drivers.",
        "Cats sleep.",
    ]
    ids = np.int64([encoding.ids for encoding in tokenizer.encode_batch(texts)])
    return {"input_ids": ids, "attention_mask": np.int64(ids > 0), "token_type_ids": np.zeros_like(ids)}


def _speech() -> Feeds:
    ids = np.array([[1, 0, *(code for phoneme in _PHONEMES for code in (phoneme, 0)), 2]])
    return {"input": ids, "input_lengths": np.array([ids.size]), "scales": np.float32([0, 1, 0])}


def _download(repository: str, name: str, path: Path, pretrained: bool) -> None:
    """These come only with their weights."""
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download(repository, name), path)


def _light(name: str, path: Path, pretrained: bool) -> None:
    """A graph of the onnx package, with random weights in place of its constant ones."""
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light" / f"light_{name}.onnx")
    graph, rng = model.graph, np.random.default_rng(0)
    shapes = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        shape = shapes[node.input[0]]
        deviation = np.float32(np.sqrt(2 / max(shape.prod() // shape[shape > 1][0], 200 if len(shape) == 1 else 1)))
        weights = rng.standard_normal(shape, np.float32) * deviation
        graph.initializer.append(onnx.numpy_helper.from_array(weights, node.output[0]))
        graph.node.remove(node)
    for value in [value for value in graph.input if value.name in shapes]:
        graph.input.remove(value)
    model.ir_version = 7  # from 4 on, an initializer need not be an input
    onnx.save(model, path)


def by_position(module: Any, feeds: Feeds) -> Any:
    """A module for inference that takes the feeds in order, and returns the first output."""
    import torch

    class ByPosition(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.module = module

        def forward(self, *inputs: Any) -> Any:
            return self.module(**dict(zip(feeds, inputs, strict=True)))[0]

    return ByPosition().eval()


def export(module: Any, feeds: Feeds, path: Path) -> None:
    import torch

    axes = {name: {0: "batch", 1: "length"} if x.ndim == 2 else {0: "batch"} for name, x in feeds.items()}
    examples = tuple(map(torch.from_numpy, feeds.values()))
    options = {"input_names": list(feeds), "output_names": ["output"], "dynamic_axes": axes, "opset_version": 17}
    torch.onnx.export(by_position(module, feeds), examples, path, dynamo=False, **options)


def _transformers(kind: str, repository: str, feeds: Callable[[], Feeds], path: Path, pretrained: bool) -> None:
    import torch
    import transformers

    architecture = getattr(transformers, kind)
    if pretrained:
        module = architecture.from_pretrained(repository)
    else:
        torch.manual_seed(0)
        module = architecture(architecture.config_class(num_labels=1000))
        for norm in (part for part in module.modules() if isinstance(part, torch.nn.BatchNorm2d)):
            norm.momentum = 1  # so that one call sets the statistics, and the signal neither dies nor explodes
            norm.bias.data.fill_(1)  # with half its units off, an untrained network magnifies every rounding
        with torch.no_grad():
            module.train()(**{name: torch.from_numpy(x) for name, x in feeds().items()})
    export(module, feeds(), path)


def _mobilenet(path: Path, pretrained: bool) -> None:
    """timm's weights, in transformers' layers of the same order."""
    if not pretrained:
        return _transformers("MobileNetV2ForImageClassification", "", _images, path, pretrained)
    import transformers
    from huggingface_hub import hf_hub_download
    from safetensors.torch import load_file

    weights = load_file(hf_hub_download("timm/mobilenetv2_100.ra_in1k", "model.safetensors"))
    layers = ["conv_stem", "bn1", *(f"blocks.0.0.{part}" for part in ("conv_dw", "bn1", "conv_pw", "bn2"))]
    for block in sorted(name.removesuffix("conv_pwl.weight") for name in weights if "conv_pwl" in name):
        layers += [block + part for part in ("conv_pw", "bn1", "conv_dw", "bn2", "conv_pwl", "bn3")]
    config = transformers.MobileNetV2Config(num_labels=1000, tf_padding=False, layer_norm_eps=1e-5)
    module = transformers.MobileNetV2ForImageClassification(config)
    parts = [part for part in module.modules() if hasattr(part, "weight")]
    for part, layer in zip(parts, [*layers, "conv_head", "bn2", "classifier"], strict=True):
        part.load_state_dict({name: weights[f"{layer}.{name}"] for name in part.state_dict()})
    export(module, _images(), path)


def _tagger(path: Path, pretrained: bool) -> None:
    import torch

    class Tagger(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.embedding, self.tags = torch.nn.Embedding(20000, 128), torch.nn.Linear(512, 17)
            self.lstm = torch.nn.LSTM(128, 256, num_layers=2, batch_first=True, bidirectional=True)

        def forward(self, input_ids: Any) -> Any:
            return (self.tags(self.lstm(self.embedding(input_ids))[0]),)

    torch.manual_seed(0)
    export(Tagger(), _tokens(("input_ids",)), path)


def _quantized_resnet(path: Path, pretrained: bool) -> None:
    from onnxruntime import quantization

    class Calibration(quantization.CalibrationDataReader):
        batches = iter([_images()])

        def get_next(self) -> Feeds | None:
            return next(self.batches, None)

    source = file("resnet50", path.parent, pretrained)
    quantization.quantize_static(source, path, Calibration(), per_channel=True)


_ONE_IMAGE = partial(_images, "data_0", 1)
MODELS = {
    "alexnet": Model(partial(_light, "bvlc_alexnet"), _ONE_IMAGE),
    "googlenet": Model(partial(_light, "inception_v1"), _ONE_IMAGE),
    "resnet50": Model(partial(_transformers, "ResNetForImageClassification", "microsoft/resnet-50", _images), _images),
    "mobilenet_v2": Model(_mobilenet, _images),
    "resnet50_qdq": Model(_quantized_resnet, _images, "class", (None,)),
    "minilm": Model(partial(_download, _MINILM, "onnx/model.onnx"), _tokens),
    "minilm_quantized": Model(partial(_download, _MINILM, "onnx/model_quantized.onnx"), _sentences, "cosine", (None,)),
    "piper": Model(partial(_download, *_VOICE), _speech, precisions=(None,)),
    "bert": Model(partial(_transformers, "BertModel", "google-bert/bert-base-uncased", _tokens), _tokens),
    "vit": Model(partial(_transformers, "ViTForImageClassification", "google/vit-base-patch16-224", _images), _images),
    "lstm_tagger": Model(_tagger, partial(_tokens, ("input_ids",))),
}
