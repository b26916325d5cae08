"""Whole networks as ONNX sessions, beside torch.compile and tinygrad on a GPU, or onnxruntime on a CPU."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import ocl_dnn as dnn
from ocl_dnn.onnx import Session

from ..harness import GRAPH, OURS, Contender, Contest
from ..networks import Network
from ..onnx_zoo import by_position

_CHECKED_ITEMS = 2
_DEPTH_SLACK = 20  # a network's result has been rounded in each of some hundred layers


@dataclass(frozen=True)
class ModelCase:
    network: Network
    precision: str = "float32"

    @property
    def name(self) -> str:
        return f"{self.network.name}, batch {self.network.batch}, {self.precision}"

    def build(self) -> None:
        self._session().run(None, self.network.feeds())

    def contest(self, peers: bool) -> Contest:
        import onnx

        from ..peers.onnxruntime import open_session

        feeds, engine, rivals = self.network.feeds(), dnn.default_engine(), {}
        if peers and not engine.abilities.is_cpu:
            rivals = self._torch_compile() if self.precision == "float16" else self._tinygrad()
        runtime = open_session(onnx.load(self.network.onnx_file()))
        (expected,) = runtime.run(None, {name: array[:_CHECKED_ITEMS] for name, array in feeds.items()})
        session = self._session()
        tensors = {name: dnn.asarray(array) for name, array in feeds.items()}
        (result,) = session.run_on_device(None, tensors)

        def transfers() -> np.ndarray:
            for array in feeds.values():
                dnn.asarray(array)
            return result.numpy()

        def awaited() -> dnn.Tensor:
            (y,) = session.run_on_device(None, tensors)
            engine.finish()
            return y

        calls = {OURS: lambda: session.run(None, feeds)[0]}
        if not engine.abilities.is_cpu:
            on_device = {OURS: lambda: session.run_on_device(None, tensors)[0], f"{OURS} awaited": awaited}
            calls = on_device | {f"{OURS} from NumPy": calls[OURS], f"{OURS}'s transfers": transfers}
        elif peers:
            calls["onnxruntime"] = lambda: runtime.run(None, feeds)[0]
        contenders = {name: Contender(call, engine.finish, _sample, self._slack) for name, call in calls.items()}
        return Contest(expected.astype(self.precision), contenders | rivals)

    @property
    def _slack(self) -> float:
        return _DEPTH_SLACK if self.precision == "float16" else 1

    def _session(self) -> Session:
        return Session(self.network.onnx_file(), precision="float16" if self.precision == "float16" else None)

    def _torch_compile(self) -> dict[str, Contender]:
        """With frozen weights, and with images already in half precision and with channels last."""
        import torch

        from ..peers.cuda_graph import replayed

        torch.backends.cudnn.benchmark = True
        feeds = self.network.feeds()
        module = by_position(self.network.module(), feeds).cuda().half().to(memory_format=torch.channels_last)
        inputs = [torch.from_numpy(array).cuda() for array in feeds.values()]
        inputs = [x.half().contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x for x in inputs]
        torch.compiler.reset()
        with torch.no_grad(), torch._inductor.config.patch(freezing=True):
            compiled = torch.compile(module, dynamic=False)
            eager = Contender(
                lambda: compiled(*inputs), torch.cuda.synchronize, lambda y: _sample(y.cpu()), self._slack
            )
            return {"torch.compile" + GRAPH: replayed(eager, 1)}

    def _tinygrad(self) -> dict[str, Contender]:
        from tinygrad.nn.onnx import OnnxRunner

        from ..peers import tinygrad

        feeds = self.network.feeds()

        def loaded() -> Callable[..., Any]:
            runner = OnnxRunner(self.network.onnx_file())
            return lambda *given: next(iter(runner(dict(zip(feeds, given, strict=True))).values()))

        return tinygrad.contenders(loaded, feeds.values(), _sample)


def _sample(result: object) -> np.ndarray:
    return np.asarray(result)[:_CHECKED_ITEMS]


def cases(is_cpu: bool) -> list[ModelCase]:
    if is_cpu:
        return [ModelCase(Network(name, 1)) for name in ("ResNet-50", "MiniLM")]
    sizes = ("ResNet-50", 1), ("ResNet-50", 64), ("BERT-base", 1), ("BERT-base", 32)
    halves = [ModelCase(Network(*size), "float16") for size in sizes]
    return halves + [ModelCase(case.network) for case in halves if case.network.name == "ResNet-50"]
