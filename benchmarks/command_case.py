"""A case that is written as a command line of ocl-dnn."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import ocl_dnn as dnn
from ocl_dnn.api.dispatch import prepare
from ocl_dnn.cli import syntax
from ocl_dnn.cli.job import Job, make_job

from .harness import OURS, Contender, Contest, Work


@dataclass
class CommandCase:
    primitive: str
    words: tuple[str, ...]
    options: dict[str, str] = field(default_factory=dict)
    compiled_peer: bool = False

    @property
    def name(self) -> str:
        target = ":".join(self.options[key] for key in ("dst_dtype", "dst_layout") if key in self.options)
        chain = self.options.get("chain", "")
        stages = f"+ {chain.count(',') + 1} stages" if chain.count(",") > 1 else chain and f"+ {chain}"
        return " ".join(filter(None, [self.primitive, *self.words, stages, target and f"to {target}"]))

    def job(self, with_values: bool = True) -> Job:
        return make_job(self.primitive, self.words, with_values=with_values, **self.options)

    def build(self) -> None:
        prepare(self.job(with_values=False).graph().nodes[0].problem, dnn.default_engine())

    def contest(self, peers: bool) -> Contest:
        engine, job = dnn.default_engine(), self.job()
        node = job.graph().nodes[0]
        dst = dnn.Tensor(node.problem.dst, node.outputs[0].storage, engine)
        block = dst.layout.block(0)
        start = (dst.shape[0] - 1) // block * block  # the reference takes too long for more than the last items
        start *= self.primitive not in ("gather", "random_normal")  # whose items are no function of x's own

        def last_items(tensor: dnn.Tensor) -> dnn.Tensor:
            return tensor[start:] if tensor.ndim == dst.ndim and tensor.shape[0] > 1 else tensor

        expected = _first(job.with_tensors(last_items)(dnn.reference))
        others = _peers(job, dst, start, self.compiled_peer) if peers else {}
        ours = Contender(job, engine.finish, lambda result: last_items(_first(result)).numpy())
        implementation = prepare(node.problem, engine).implementation
        return Contest(expected, {OURS: ours} | others, job.bytes_moved(), 0, implementation, _work(job, dst))


class NoiseCase(CommandCase):
    """Its one word describes the result, since a command line takes a seed only from a file."""

    def job(self, with_values: bool = True) -> Job:
        shape, dtype = self.words[0].split(":")
        return Job(self.primitive, {"seed": dnn.asarray(np.int64(0)), "shape": syntax.shape(shape), "dtype": dtype})


def scaled(primitive: str, words: str, options: dict[str, str], nbytes: int) -> CommandCase:
    """The case with the least batch N at which its largest tensor has `nbytes`."""
    shape, dtype = words.split()[0].split(":")[:2]
    widened = "dequantize" in options.get("chain", "") and "dst_dtype" not in options
    item = math.prod(map(int, shape.split("x")[1:])) * np.dtype("float32" if widened else dtype).itemsize
    return CommandCase(primitive, tuple(words.replace("Nx", f"{-(-nbytes // item)}x").split()), options)


def _first(result: Any) -> Any:
    return result[0] if isinstance(result, tuple) else result


def _work(job: Job, dst: dnn.Tensor) -> Work:
    """Tensors of fewer dims than the first are parameters, and so constants, unless they are indices."""
    tensors = job.tensors()
    inputs = [tensor for tensor in tensors if tensor.ndim >= tensors[0].ndim or tensor.dtype == np.int64]

    def function(*given: dnn.Tensor) -> Any:
        if given[0] is inputs[0]:  # an eager call, which should not pay for the search below
            return job()
        replacements = dict(zip(map(id, inputs), given, strict=True))
        return job.with_tensors(lambda tensor: replacements.get(id(tensor), tensor))()

    return Work(function, inputs, functools.partial(_model, job, dst))


def _model(job: Job, dst: dnn.Tensor) -> Any:
    from .peers.onnx_jobs import job_model

    return job_model(job, dst)


def _peers(job: Job, dst: dnn.Tensor, start: int, compiled: bool) -> dict[str, Contender]:
    from .peers import cudnn, onnxruntime, pytorch

    if dst.engine.abilities.is_cpu:
        runtime = onnxruntime.contenders(_model(job, dst), lambda result: result[start:], slack=8)
        return pytorch.contenders(job, dst, start, "cpu", compiled) | runtime
    return pytorch.contenders(job, dst, start, "cuda", compiled) | cudnn.contenders(job, start)
