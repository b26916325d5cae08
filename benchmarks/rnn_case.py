"""A whole LSTM or GRU with packed weights, beside cuDNN on a GPU, or onnxruntime and PyTorch on a CPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper

import ocl_dnn as dnn

from .harness import GRAPH, OURS, Contender, Contest, Work
from .onnx_model import OnnxModel, model_of

_GATES = {"LSTM": 4, "GRU": 3}
_ONNX_ORDER = {"LSTM": [0, 3, 1, 2], "GRU": [1, 0, 2]}  # PyTorch's place for each of ONNX's gates
_SLACK = 4  # each step inherits the roundings of those before it
_TF32_SLACK = 100  # it keeps 10 bits of a factor's fraction, like float16
_CODES = {"scale": 1 / 64, "zero_point": 128, "h_scale": 1 / 127}  # for x within 2, and h within 1
_HALF_PEER_SLACK = 16  # cuDNN rounds c and the input's share of the gates too


@dataclass(frozen=True)
class RnnCase:
    cell: str  # as torch.nn names it
    steps: int
    batch: int
    hidden: int  # and the input's width
    dtype: str = "float32"
    math: str = "strict"
    layers: int = 1
    directions: int = 1
    training: bool = False  # then it times both passes, and checks the gradient of x
    has_peers: bool = True

    @property
    def name(self) -> str:
        notes = {
            "tf32": self.math == "tf32",
            f"{self.layers} layers": self.layers > 1,
            "both ways": self.directions > 1,
        }
        words = [self.cell, f"{self.steps}x{self.batch}x{self.hidden}", self.dtype]
        return " ".join(words + [note for note, holds in notes.items() if holds])

    def build(self) -> None:
        self._program(*self._arrays())

    def contest(self, peers: bool) -> Contest:
        parameters, data = self._arrays()
        program, weights, tensors = self._program(parameters, data)
        engine, slack = program.engine, _TF32_SLACK if self.math == "tf32" else _SLACK
        contenders = {OURS: Contender(lambda: program(*tensors), engine.finish, self._sample, slack)}
        contenders[f"{OURS} eager"] = contenders[OURS]._replace(call=lambda: self._call(dnn, weights, *tensors))
        if peers and self.has_peers:
            slack = _HALF_PEER_SLACK if self.dtype == "float16" else slack
            contenders |= self._pytorch(parameters, data, "cpu" if engine.abilities.is_cpu else "cuda", slack)
            if engine.abilities.is_cpu and not self.training:
                from .peers import onnxruntime

                contenders |= onnxruntime.contenders(self._model(parameters, data[0]), self._sample, _SLACK)
        expected = self._call(dnn.reference, weights, *map(self._sample, data))
        products = self.steps * self.batch * sum(stack.layer.size + stack.iter.size for stack in weights)
        work = Work(lambda *given: self._call(dnn, weights, *given), tensors, lambda: self._model(parameters, data[0]))
        flops = (6 if self.training else 2) * products
        return Contest(expected, contenders, 0, flops, program.kernels[-1].implementation, work)

    def _arrays(self) -> tuple[dict[str, np.ndarray], list[np.ndarray]]:
        """A state dict as PyTorch would initialise it; then x, and for training the gradient of y."""
        rng, rows, parameters = np.random.default_rng(0), _GATES[self.cell] * self.hidden, {}

        def uniform(*shape: int, bound: float = self.hidden**-0.5) -> np.ndarray:
            values = (2 * rng.random(shape, np.float32) - 1) * bound
            return values if self.dtype == "uint8" else values.astype(self.dtype)

        for layer in range(self.layers):
            inputs = self.hidden * (self.directions if layer else 1)
            shapes = {
                "weight_ih": (rows, inputs),
                "weight_hh": (rows, self.hidden),
                "bias_ih": (rows,),
                "bias_hh": (rows,),
            }
            for suffix in self._suffixes(layer):
                parameters |= {name + suffix: uniform(*shape) for name, shape in shapes.items()}
        if self.dtype == "uint8":
            return parameters, [rng.integers(0, 256, (self.steps, self.batch, self.hidden), np.uint8)]
        widths = [self.hidden, self.hidden * self.directions][: 1 + self.training]
        return parameters, [uniform(self.steps, self.batch, width, bound=2) for width in widths]

    def _suffixes(self, layer: int) -> list[str]:
        return [f"_l{layer}", f"_l{layer}_reverse"][: self.directions]

    def _call(self, library: Any, weights: list[dnn.RNNWeights], x: Any, diff_y: Any = None) -> Any:
        codes = _CODES if self.dtype == "uint8" else {}
        result = library.rnn(x, weights, training=self.training, math=self.math, **codes)
        return library.rnn_backward(result, diff_y).x if self.training else result.y

    def _program(self, parameters: dict[str, np.ndarray], data: list[np.ndarray]) -> tuple[dnn.Program, list, list]:
        weights, tensors = dnn.RNNWeights.from_torch(parameters), [dnn.asarray(array) for array in data]
        if self.dtype == "uint8":
            weights = [stack.quantize() for stack in weights]
        return dnn.compile(lambda *given: self._call(dnn, weights, *given), *tensors), weights, tensors

    def _sample(self, sequences: Any) -> np.ndarray:
        """The first and the last sequence."""
        return np.asarray(sequences)[:, sorted({0, self.batch - 1})]

    def _pytorch(self, parameters: dict[str, np.ndarray], data: list[np.ndarray], device: str, slack: float) -> dict:
        import torch

        from .peers.cuda_graph import replayed

        torch.backends.cudnn.allow_tf32 = self.math == "tf32"
        options = {"bidirectional": self.directions > 1, "device": device, "dtype": getattr(torch, self.dtype)}
        module = getattr(torch.nn, self.cell)(self.hidden, self.hidden, self.layers, **options).train(self.training)
        module.load_state_dict({name: torch.from_numpy(array) for name, array in parameters.items()})
        module.flatten_parameters()
        x, *diff_y = (torch.from_numpy(array).to(device) for array in data)
        leaves = [x.requires_grad_(self.training), *module.parameters()]

        def call() -> torch.Tensor:
            with torch.set_grad_enabled(self.training):
                y = module(x)[0]
                return torch.autograd.grad(y, leaves, diff_y)[0] if self.training else y

        if device == "cpu":
            return {"PyTorch": Contender(call, lambda: None, self._sample, slack)}
        eager = Contender(call, torch.cuda.synchronize, lambda result: self._sample(result.cpu()), slack)
        return {"cuDNN": eager, "cuDNN" + GRAPH: replayed(eager, calls=1)}

    def _model(self, parameters: dict[str, np.ndarray], x: np.ndarray) -> OnnxModel:
        def stacked(name: str, layer: int) -> np.ndarray:
            arrays = np.stack([parameters[name + suffix] for suffix in self._suffixes(layer)])
            by_gate = arrays.reshape(self.directions, _GATES[self.cell], self.hidden, -1)
            return by_gate[:, _ONNX_ORDER[self.cell]].reshape(arrays.shape)

        attributes = {"hidden_size": self.hidden, "direction": "bidirectional" if self.directions > 1 else "forward"}
        attributes |= {"linear_before_reset": 1} if self.cell == "GRU" else {}
        nodes, constants = [], {"shape": np.array([self.steps, self.batch, -1])}
        for layer in range(self.layers):
            bias = np.concatenate([stacked("bias_ih", layer), stacked("bias_hh", layer)], axis=1)
            own = {
                f"w{layer}": stacked("weight_ih", layer),
                f"r{layer}": stacked("weight_hh", layer),
                f"b{layer}": bias,
            }
            constants |= own
            nodes.append(helper.make_node(self.cell, [f"x{layer}", *own], [f"y{layer}"], **attributes))
            if self.directions > 1:
                nodes.append(helper.make_node("Transpose", nodes[-1].output, [f"t{layer}"], perm=[0, 2, 1, 3]))
            nodes.append(helper.make_node("Reshape", [*nodes[-1].output, "shape"], [f"x{layer + 1}"]))
        return model_of(nodes, {"x0": x}, constants, opset=17)
