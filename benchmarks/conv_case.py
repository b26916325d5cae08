"""A convolution, alone or with bias, a residual and ReLU, beside cuDNN or onnxruntime."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import ocl_dnn as dnn
from ocl_dnn import post

from .harness import GRAPH, OURS, Contender, Contest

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

    @property
    def name(self) -> str:
        notes = {
            f"/{self.stride}": self.stride > 1,
            f" in {self.groups} groups": 1 < self.groups < self.inputs,
            " depthwise": self.groups == self.inputs > 1,
            " transposed": self.is_transposed,
        }
        window = f"{self.size}x{self.size}" + "".join(note for note, holds in notes.items() if holds)
        return f"{self.network} {self.batch}x{self.side}² {self.inputs}→{self.outputs} {window}" + " nchw" * (
            self.layout == "nchw"
        )

    def build(self) -> None:
        with dnn.Engine(portable=self.portable):
            self.program([dnn.empty(shape, self.dtype, layout=layout) for shape, layout in self.operands()])

    def contest(self, peers: bool) -> Contest:
        arrays = self._arrays()
        with dnn.Engine(portable=self.portable) as engine:
            tensors = [dnn.asarray(x, layout=layout) for x, (_, layout) in zip(arrays, self.operands(), strict=True)]
            program, inputs = self.program(tensors)
        contenders = {OURS: Contender(lambda: program(*inputs), engine.finish, lambda y: y[-1:].numpy())}
        if peers:
            contenders |= self._onnxruntime(*arrays) if engine.abilities.is_cpu else self._pytorch(arrays)
        expected = self._call(dnn.reference, *(x[-1:] if place % 3 == 0 else x for place, x in enumerate(arrays)))
        pixels = self.batch * (self.side if self.is_transposed else self._result_side) ** 2
        return Contest(expected, contenders, 0, 2 * pixels * arrays[1].size, program.kernels[-1].implementation)

    def operands(self) -> list[tuple[tuple[int, ...], str | None]]:
        """x and w, and then the bias and the residual."""
        channels = (self.inputs, self.outputs) if self.is_transposed else (self.outputs, self.inputs // self.groups)
        factors = (self.batch, self.inputs, self.side, self.side), (*channels, self.size, self.size)
        result = self.batch, self.outputs, self._result_side, self._result_side
        chained = [((self.outputs,), None), (result, self.layout)]
        return [(shape, self.layout) for shape in factors] + chained * self.fused

    def program(self, tensors: list[dnn.Tensor]) -> tuple[dnn.Program, list[dnn.Tensor]]:
        inputs = tensors[::3]
        return dnn.compile(lambda x, *residual: self._call(dnn, x, *tensors[1:3], *residual), *inputs), inputs

    @property
    def _result_side(self) -> int:
        return self.side * self.stride if self.is_transposed else -(-self.side // self.stride)

    @property
    def _options(self) -> dict[str, int]:
        padding = (self.size - self.stride) // 2 if self.is_transposed else self.size // 2
        return {"stride": self.stride, "padding": padding, "groups": self.groups}

    def _arrays(self) -> list[np.ndarray]:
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

    def _pytorch(self, arrays: list[np.ndarray]) -> dict[str, Contender]:
        import torch

        from .peers.cuda_graph import replayed

        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
        x, w, *chained = (torch.from_numpy(array).cuda() for array in arrays)
        function = torch.nn.functional.conv_transpose2d if self.is_transposed else torch.nn.functional.conv2d
        options = self._options

        def call(x: Any = x, w: Any = w) -> Any:
            y = function(x, w, *chained[:1], **options)
            return y.add_(chained[1]).relu_() if chained else y

        calls = {"cuDNN": call}
        if self.dtype == "float32":  # where cuDNN has other kernels, often faster ones
            # With a 1x1 window, contiguous() would leave w's strides, and so cuDNN's choice, as they are.
            plain = [tensor.clone(memory_format=torch.contiguous_format) for tensor in (x, w)]
            calls["cuDNN nchw"] = lambda: call(*plain)
        contenders = {}
        for name, function_call in calls.items():
            contenders[name] = Contender(
                function_call, torch.cuda.synchronize, lambda y: y[-1:].cpu().numpy(), _PEER_SLACK
            )
            if self.dtype != "float32":
                contenders[name + GRAPH] = replayed(contenders[name], _GRAPH_CALLS)
        return contenders

    def _onnxruntime(self, x: np.ndarray, w: np.ndarray) -> dict[str, Contender]:
        from onnx import helper

        from .peers.onnxruntime import one_node

        stride, padding, groups = self._options.values()
        attributes = {"strides": [stride] * 2, "pads": [padding] * 4, "group": groups}
        node = helper.make_node("ConvTranspose" if self.is_transposed else "Conv", ["x", "w"], ["y"], **attributes)
        call = one_node(node, {"x": np.ascontiguousarray(x)}, {"w": w})
        return {"onnxruntime": Contender(call, lambda: None, lambda y: y[-1:])}
