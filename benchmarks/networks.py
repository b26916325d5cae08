"""Whole networks from transformers, with seeded random weights, as PyTorch modules and as ONNX files."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs

from .onnx_zoo import export

_LENGTH = 128
_CONFIGS = {
    "ResNet-50": {"num_labels": 1000},
    "BERT-base": {},
    "MiniLM": {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536},
}


@dataclass(frozen=True)
class Network:
    name: str
    batch: int

    def feeds(self) -> dict[str, np.ndarray]:
        rng = np.random.default_rng(0)
        if self.name == "ResNet-50":
            return {"pixel_values": rng.standard_normal((self.batch, 3, 224, 224), np.float32)}
        mask = np.arange(_LENGTH) < rng.integers(_LENGTH // 2, _LENGTH, (self.batch, 1))
        return {"input_ids": rng.integers(1000, 30000, mask.shape), "attention_mask": mask.astype(np.int64)}

    def module(self) -> Any:
        import torch
        import transformers

        torch.manual_seed(0)
        config = _CONFIGS[self.name]
        if self.name == "ResNet-50":
            model = transformers.ResNetForImageClassification(transformers.ResNetConfig(**config))
        else:
            model = transformers.BertModel(transformers.BertConfig(**config), add_pooling_layer=False)

        # Initial biases are zeros and norms are ones, which an exporter would drop.
        for name, values in model.state_dict().items():
            if values.ndim == 1 and values.is_floating_point() and not name.endswith("running_var"):
                values += 0.1 * torch.randn_like(values)

        return model.requires_grad_(False)

    def onnx_file(self) -> Path:
        """Exported on first use, in float32 and for any batch."""
        path = platformdirs.user_cache_path("ocl_dnn") / "benchmarks" / f"{self.name}.onnx"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            export(
                self.module(), replace(self, batch=2).feeds(), unfinished := path.with_suffix(f".{os.getpid()}.onnx")
            )
            unfinished.replace(path)
        return path
