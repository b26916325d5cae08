"""Attention beside the back ends of PyTorch's scaled_dot_product_attention, and on a CPU beside onnxruntime too."""

import contextlib
import functools
import warnings
from dataclasses import dataclass

import numpy as np
from onnx import helper

import ocl_dnn as dnn
from ocl_dnn.cli.job import make_job
from ocl_dnn.reference.accuracy import ROUNDED_WEIGHTS_SLACK

from .harness import GRAPH, OURS, Contender, Contest, Work, engine_for
from .onnx_model import OnnxModel, model_of

_GRAPH_CALLS = 10
_BY_LENGTH = "acbd"  # the heads side by side, as a projection leaves them


@dataclass(frozen=True)
class AttentionCase:
    batch: int
    heads: int
    length: int
    width: int
    causal: bool = False
    dtype: str = "float16"
    kv_heads: int = 0
    queries: int = 0
    padded: bool = False  # a mask hides the end of each sequence
    portable: bool = False
    implementation: str | None = None

    @property
    def name(self) -> str:
        notes = {"causal": self.causal, f"{self.kv_heads} kv heads": self.kv_heads, "mask": self.padded}
        notes |= {f"{self.queries} query": self.queries, "portable": self.portable, "forced": self.implementation}
        sizes = f"{self.batch}x{self.heads}x{self.length}x{self.width}"
        return " ".join([sizes, self.dtype, *(note for note, holds in notes.items() if holds)])

    def build(self) -> None:
        with engine_for(self.portable):
            self.program(self.tensors(with_values=False))

    def contest(self, peers: bool) -> Contest:
        with engine_for(self.portable) as engine:
            tensors = self.tensors()
            program = self.program(tensors)
        slack = 1 if self.dtype == "float32" else ROUNDED_WEIGHTS_SLACK
        contenders = {OURS: Contender(lambda: program(*tensors), engine.finish, lambda y: y[-1:, -1:].numpy(), slack)}
        if peers:
            contenders |= self._pytorch(tensors, "cpu" if engine.abilities.is_cpu else "cuda", slack)
        if peers and engine.abilities.is_cpu:
            from .peers import onnxruntime

            contenders |= onnxruntime.contenders(self._model(tensors), lambda y: y[-1:, -1:])
        expected = dnn.reference.attention(*(tensor[-1:, -1:] for tensor in tensors), causal=self.causal)
        q = tensors[0]
        flops = 4 * q.size * (self.length + 1) // 2 if self.causal else 4 * q.size * self.length
        work = Work(functools.partial(dnn.attention, causal=self.causal), tensors, lambda: self._model(tensors))
        return Contest(expected, contenders, 0, flops, program.kernels[-1].implementation, work)

    def tensors(self, with_values: bool = True) -> list[dnn.Tensor]:
        q = f"{self.batch}x{self.heads}x{self.queries or self.length}x{self.width}"
        kv = f"{self.batch}x{self.kv_heads or self.heads}x{self.length}x{self.width}"
        job = make_job("attention", [q, kv, kv], dtype=self.dtype, layout=_BY_LENGTH, with_values=with_values)
        ends = np.linspace(self.length, self.length / 2, self.batch).reshape(-1, 1, 1, 1)
        return job.tensors() + [dnn.asarray(np.arange(self.length) < ends)] * self.padded

    def program(self, tensors: list[dnn.Tensor]) -> dnn.Program:
        call = functools.partial(dnn.attention, causal=self.causal)
        return dnn.compile(call, *tensors, implementation=self.implementation)

    def _pytorch(self, tensors: list[dnn.Tensor], device: str, slack: float) -> dict[str, Contender]:
        import torch
        from torch.nn.attention import SDPBackend, sdpa_kernel

        from .peers.cuda_graph import replayed
        from .peers.pytorch import as_numpy, as_torch

        inputs = [as_torch(x.transpose(0, 2, 1, 3), device).contiguous().transpose(1, 2) for x in tensors]
        options = {"is_causal": self.causal, "enable_gqa": bool(self.kv_heads)}
        call = functools.partial(torch.nn.functional.scaled_dot_product_attention, *inputs, **options)
        plain = Contender(call, lambda: None, lambda y: as_numpy(y[-1:, -1:], tensors[0].dtype), slack)
        if device == "cpu":
            return {"PyTorch": plain}
        contenders = {}
        for name in ("cuDNN", "flash", "efficient"):
            setting = functools.partial(sdpa_kernel, getattr(SDPBackend, f"{name.upper()}_ATTENTION"))
            eager = plain._replace(wait=torch.cuda.synchronize, setting=setting)
            # A back end that does not take the case warns, and then raises.
            with setting(), warnings.catch_warnings(action="ignore"), contextlib.suppress(RuntimeError):
                call()
                contenders |= {name: eager, name + GRAPH: replayed(eager, _GRAPH_CALLS)}
        return contenders

    def _model(self, tensors: list[dnn.Tensor]) -> OnnxModel:
        """The Attention operator, on contiguous heads, which onnxruntime takes without a transpose."""
        arrays = [tensor.numpy() for tensor in tensors]
        arrays[3:] = [mask.repeat(self.queries or self.length, axis=2) for mask in arrays[3:]]
        feeds = dict(zip(("q", "k", "v", "mask"), arrays, strict=False))
        return model_of([helper.make_node("Attention", feeds, ["y"], is_causal=int(self.causal))], feeds, {}, opset=23)
