"""A convolution, alone or with bias, a residual and ReLU, beside cuDNN or onnxruntime."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper

import ocl_dnn as dnn
from ocl_dnn import post

from .harness import GRAPH, OURS, Contender, Contest, Work, engine_for
from .onnx_model import OnnxModel, model_of

_RANDOM_PERIOD = 1_000_003  # a prime, so that no image repeats another
_GRAPH_CALLS = 10
_PEER_SLACK = 30  # PyTorch rounds between stages, and cuDNN may take Winograd's or Fourier's way


@dataclass(frozen=True)
class ConvCase:
    network: str
    side: int  # of x
    inputs: int
    outputs: int
    size: int = 1
    stride: int = 1
    groups: int = 1
    is_transposed: bool = False
    batch: int = 64
    dtype: str = "float16"
    layout: str = "nhwc"
    fused: bool = False
    portable: bool = False
    pytorch_on_cpu: bool = False

    @property
    def name(self) -> str:
        notes = {
            f"/{self.stride}": self.stride > 1,
            f" in {self.groups} groups": 1 < self.groups < self.inputs,
            " depthwise": self.groups == self.inputs > 1,
            " transposed": self.is_transposed,
        }
        window = f"{self.size}x{self.size}" + "".join(note for note, holds in notes.items() if holds)
        layout = "" if self.layout == "nhwc" else f" {self.layout}"
        return f"{self.network} {self.batch}x{self.side}² {self.inputs}→{self.outputs} {window}{layout}"

    def build(self) -> None:
        with engine_for(self.portable):
            self.program([dnn.empty(shape, self.dtype, layout=layout) for shape, layout in self.operands()])

    def contest(self, peers: bool) -> Contest:
        arrays = self.arrays()
        with engine_for(self.portable) as engine:
            tensors = [dnn.asarray(x, layout=layout) for x, (_, layout) in zip(arrays, self.operands(), strict=True)]
            program, inputs = self.program(tensors)
        contenders = {OURS: Contender(lambda: program(*inputs), engine.finish, lambda y: y[-1:].numpy())}
        work = Work(self._function(tensors), inputs, lambda: self._model(*arrays))
        if peers and engine.abilities.is_cpu:
            from .peers import onnxruntime

            contenders |= onnxruntime.contenders(work.model(), lambda y: y[-1:])
        if peers and (self.pytorch_on_cpu or not engine.abilities.is_cpu):
            contenders |= self._pytorch(arrays, "cpu" if engine.abilities.is_cpu else "cuda")
        expected = self._call(dnn.reference, *(x[-1:] if place % 3 == 0 else x for place, x in enumerate(arrays)))
        pixels = self.batch * (self.side if self.is_transposed else self._result_side) ** 2
        return Contest(expected, contenders, 0, 2 * pixels * arrays[1].size, program.kernels[-1].implementation, work)

    def operands(self) -> list[tuple[tuple[int, ...], str | None]]:
        """x and w, and then the bias and the residual."""
        channels = (self.inputs, self.outputs) if self.is_transposed else (self.outputs, self.inputs // self.groups)
        factors = (self.batch, self.inputs, self.side, self.side), (*channels, self.size, self.size)
        result = self.batch, self.outputs, self._result_side, self._result_side
        chained = [((self.outputs,), None), (result, self.layout)]
        layouts = self.layout, "nhwc" if self.layout == "nhwc" else None
        return list(zip(factors, layouts, strict=True)) + chained * self.fused

    def program(self, tensors: list[dnn.Tensor]) -> tuple[dnn.Program, list[dnn.Tensor]]:
        inputs = tensors[::3]
        return dnn.compile(self._function(tensors), *inputs), inputs

    def _function(self, tensors: list[dnn.Tensor]) -> Callable[..., dnn.Tensor]:
        return lambda x, *residual: self._call(dnn, x, *tensors[1:3], *residual)

    @property
    def _result_side(self) -> int:
        return self.side * self.stride if self.is_transposed else -(-self.side // self.stride)

    @property
    def _options(self) -> dict[str, int]:
        padding = (self.size - self.stride) // 2 if self.is_transposed else self.size // 2
        return {"stride": self.stride, "padding": padding, "groups": self.groups}

    def arrays(self) -> list[np.ndarray]:
        rng, arrays = np.random.default_rng(0), []
        for place, (shape, layout) in enumerate(self.operands()):
            spread = math.prod(shape[1:]) ** -0.5 if place == 1 else 1
            values = (spread * rng.standard_normal(min(math.prod(shape), _RANDOM_PERIOD))).astype(self.dtype)
            if layout == "nhwc":
                arrays.append(np.moveaxis(np.resize(values, (shape[0], *shape[2:], shape[1])), -1, 1))
            else:
                arrays.append(np.resize(values, shape))
        return arrays

    def _call(self, library: Any, x: Any, w: Any, bias: Any = None, residual: Any = None) -> Any:
        chain = [post.binary("add", residual), post.eltwise("relu")] if self.fused else ()
        function = library.conv_transpose if self.is_transposed else library.conv
        return function(x, w, bias, post_ops=chain, **self._options)

    def _pytorch(self, arrays: list[np.ndarray], device: str) -> dict[str, Contender]:
        import torch

        from .peers.cuda_graph import replayed
        from .peers.pytorch import as_numpy, as_torch, wait_for

        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
        x, w, *chained = (as_torch(array, device) for array in arrays)
        function = torch.nn.functional.conv_transpose2d if self.is_transposed else torch.nn.functional.conv2d
        options = self._options

        def call(x: Any = x, w: Any = w) -> Any:
            y = function(x, w, *chained[:1], **options)
            return y.add_(chained[1]).relu_() if chained else y

        eager = Contender(call, wait_for(device), lambda y: as_numpy(y[-1:], arrays[0].dtype), _PEER_SLACK)
        if device == "cpu":
            return {"PyTorch": eager}
        if self.dtype != "float32":
            return {"cuDNN": eager, "cuDNN" + GRAPH: replayed(eager, _GRAPH_CALLS)}
        # Here cuDNN has other kernels for nchw, often faster ones.
        # With a 1x1 window, contiguous() would leave w's strides, and so cuDNN's choice, as they are.
        plain = [tensor.clone(memory_format=torch.contiguous_format) for tensor in (x, w)]
        return {"cuDNN": eager, "cuDNN nchw": eager._replace(call=lambda: call(*plain))}

    def _model(self, x: np.ndarray, w: np.ndarray, *chained: np.ndarray) -> OnnxModel:
        assert not chained
        stride, padding, groups = self._options.values()
        attributes = {"strides": [stride] * 2, "pads": [padding] * 4, "group": groups}
        node = helper.make_node("ConvTranspose" if self.is_transposed else "Conv", ["x", "w"], ["y"], **attributes)
        return model_of([node], {"x": x}, {"w": w})
