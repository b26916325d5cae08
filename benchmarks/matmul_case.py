"""A matrix product, alone or as a layer with bias, GELU and a residual, beside cuBLAS or onnxruntime."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import helper

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.core import dtypes

from .harness import GRAPH, OURS, Contender, Contest, Work, engine_for
from .onnx_model import OnnxModel, model_of

_RANDOM_PERIOD = 1_000_003  # a prime, so that no row repeats another
_SAMPLES = 48  # rows and columns that are checked, spread evenly from the first to the last
_GRAPH_CALLS = 10
_TF32_SLACK = 50  # it keeps 10 bits of a factor's fraction, like float16, against float32's 23
_ROUNDING_PEER_SLACK = 3


@dataclass(frozen=True)
class MatmulCase:
    label: str
    rows: int
    columns: int
    depth: int
    dtype: str = "float16"
    batch: int = 0
    b_layout: str = "ab"
    fused: bool = False
    constant_b: bool = False
    math: str = "strict"
    portable: bool = False
    implementation: str | None = None
    pytorch_on_cpu: bool = False

    @property
    def name(self) -> str:
        sizes = "x".join(str(size) for size in (self.batch, self.rows, self.columns, self.depth) if size)
        notes = {"Bᵀ": self.b_layout == "ba", "constant B": self.constant_b, "tf32": self.math == "tf32"}
        notes["portable"] = self.portable
        return " ".join([self.label, sizes, self.dtype, *(note for note, holds in notes.items() if holds)]).strip()

    def build(self) -> None:
        with engine_for(self.portable):
            self._program([dnn.empty(shape, self.dtype, layout=layout) for shape, layout in self._operands()])
        if self.fused and not dnn.default_engine().abilities.is_cpu:
            self._torch_calls(self.arrays(), "cuda")["torch.compile"]()

    def contest(self, peers: bool) -> Contest:
        arrays = self.arrays()
        with engine_for(self.portable) as engine:
            tensors = [dnn.asarray(x, layout=layout) for x, (_, layout) in zip(arrays, self._operands(), strict=True)]
            program, inputs = self._program(tensors)
        slack = _TF32_SLACK if self.math == "tf32" else 1
        contenders = {OURS: Contender(lambda: program(*inputs), engine.finish, self._sample, slack)}
        if not self.implementation and not self.constant_b:
            contenders[f"{OURS} eager"] = contenders[OURS]._replace(call=lambda: self._call(dnn, *tensors))
        work = Work(self._function(tensors), inputs, lambda: self._model(*arrays))
        if peers and engine.abilities.is_cpu:
            from .peers import onnxruntime

            contenders |= onnxruntime.contenders(work.model(), self._sample)
        if peers and (self.pytorch_on_cpu or not engine.abilities.is_cpu):
            contenders |= self._pytorch(arrays, "cpu" if engine.abilities.is_cpu else "cuda", slack)
        expected = self._expected(*arrays)
        results = max(self.batch, 1) * self.rows * self.columns
        moved = sum(array.nbytes for array in arrays) + results * expected.itemsize
        return Contest(expected, contenders, moved, 2 * results * self.depth, program.kernels[-1].implementation, work)

    def _operands(self) -> list[tuple[tuple[int, ...], str | None]]:
        batch = (self.batch,) * bool(self.batch)
        b_layout = {"ab": None, "ba": "acb" if batch else "ba"}[self.b_layout]
        factors = [((*batch, self.rows, self.depth), None), ((*batch, self.depth, self.columns), b_layout)]
        return factors + [((self.columns,), None), ((*batch, self.rows, self.columns), None)] * self.fused

    def arrays(self) -> list[np.ndarray]:
        rng, dtype, arrays = np.random.default_rng(0), dtypes.as_dtype(self.dtype), []
        for place, (shape, layout) in enumerate(self._operands()):
            spread = 40 if dtype == dtypes.S8 else self.depth**-0.5 if place == 1 else 1
            values = dtypes.convert(spread * rng.standard_normal(min(math.prod(shape), _RANDOM_PERIOD)), dtype)
            stored = (*shape[:-2], shape[-1], shape[-2]) if layout else shape
            arrays.append(np.resize(values, stored).swapaxes(-1, -2) if layout else np.resize(values, stored))
        return arrays

    def _call(self, library: Any, a: Any, b: Any, bias: Any = None, residual: Any = None) -> Any:
        chain = [post.eltwise("gelu_erf"), post.binary("add", residual)] if self.fused else ()
        return library.matmul(a, b, bias, post_ops=chain, math=self.math)

    def _program(self, tensors: list[dnn.Tensor]) -> tuple[dnn.Program, list[dnn.Tensor]]:
        inputs = tensors[:1] if self.constant_b else tensors
        return dnn.compile(self._function(tensors), *inputs, implementation=self.implementation), inputs

    def _function(self, tensors: list[dnn.Tensor]) -> Callable[..., dnn.Tensor]:
        return lambda *given: self._call(dnn, *given, *tensors[len(given) :])

    def _lines(self) -> list[np.ndarray]:
        return [np.linspace(0, size - 1, min(size, _SAMPLES)).astype(int) for size in (self.rows, self.columns)]

    def _sample(self, result: Any) -> np.ndarray:
        rows, columns = self._lines()
        return np.asarray(result)[..., rows, :][..., columns]

    def _expected(self, a: np.ndarray, b: np.ndarray, *chained: np.ndarray) -> np.ndarray:
        rows, columns = self._lines()
        chained = chained and (chained[0][columns], self._sample(chained[1]))
        return self._call(dnn.reference, a[..., rows, :], b[..., columns], *chained)

    def _torch_calls(self, arrays: list[np.ndarray], device: str) -> dict[str, Callable[[], Any]]:
        import torch

        from .peers.pytorch import as_torch

        torch.backends.cuda.matmul.allow_tf32 = self.math == "tf32"
        tensors = [as_torch(array, device) for array in arrays]
        if not self.fused:
            multiply = torch._int_mm if self.dtype == "int8" else torch.matmul
            return {"cuBLAS" if device == "cuda" else "PyTorch": lambda: multiply(*tensors)}

        def layer(a: Any, b: Any, bias: Any, residual: Any) -> Any:
            return torch.nn.functional.gelu(torch.addmm(bias, a, b)) + residual

        torch.compiler.reset()
        compiled = torch.compile(layer, dynamic=False)
        return {"PyTorch": lambda: layer(*tensors), "torch.compile": lambda: compiled(*tensors)}

    def _pytorch(self, arrays: list[np.ndarray], device: str, slack: float) -> dict[str, Contender]:
        import torch

        from .peers.cuda_graph import replayed
        from .peers.pytorch import wait_for

        def sample(result: Any) -> np.ndarray:
            return self._sample((result.float() if result.dtype == torch.bfloat16 else result).cpu())

        contenders, slack = {}, max(slack, _ROUNDING_PEER_SLACK)
        for name, call in self._torch_calls(arrays, device).items():
            contenders[name] = Contender(call, wait_for(device), sample, slack)
            if device == "cuda":
                contenders[name + GRAPH] = replayed(contenders[name], _GRAPH_CALLS)
        return contenders

    def _model(self, a: np.ndarray, b: np.ndarray, *chained: np.ndarray) -> OnnxModel:
        assert not chained
        feeds = {"a": a, "b": b}
        constants = {"b": feeds.pop("b")} if self.constant_b else {}
        return model_of([helper.make_node("MatMul", ["a", "b"], ["y"])], feeds, constants)
