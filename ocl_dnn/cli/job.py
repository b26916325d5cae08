"""A command line's primitive with its operands on a device."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

import ocl_dnn as dnn

from ..core import checks, dtypes
from ..core.chain import PostOp
from ..core.desc import TensorDesc
from ..core.errors import InvalidArgument
from ..core.problems.base import Problem
from ..core.problems.copies import Gather
from ..graph.constants import Constants
from ..graph.model import Graph
from ..graph.recording import record
from . import networks, syntax
from .primitives import PRIMITIVES

_RANDOM_PERIOD = 1_000_003  # a prime, so that no layout repeats in step with it
_POSITIVE = 0.02, 0.1  # the interval of scales and variances
_DTYPES = {"condition": dtypes.BOOL, "indices": dtypes.S64, "seed": dtypes.S64}

Interval = tuple[float, float] | None  # in which random values lie; else they are normal


@dataclass(frozen=True)
class Job:
    primitive: str
    arguments: dict[str, Any] = field(default_factory=dict)

    def __call__(self, library: Any = dnn) -> Any:
        return getattr(library, self.primitive)(**self.arguments)

    @property
    def step(self) -> float:
        """The spacing of float results that were 8-bit codes on the way; 0 for any others."""
        return 0

    def with_tensors(self, change: Callable[[dnn.Tensor], Any]) -> "Job":
        """The job with `change` applied to each Tensor among its arguments and its chain's operands."""

        def changed(value: Any) -> Any:
            if isinstance(value, PostOp):
                return value._replace(operands=tuple(map(changed, value.operands)))
            if isinstance(value, list):
                return list(map(changed, value))
            return change(value) if isinstance(value, dnn.Tensor) else value

        return replace(self, arguments={name: changed(value) for name, value in self.arguments.items()})

    def tensors(self) -> list[dnn.Tensor]:
        found: list[dnn.Tensor] = []
        self.with_tensors(found.append)
        return found

    def graph(self) -> Graph:
        """What the job would do, with nothing built or run."""
        engine = dnn.default_engine()
        return record(self, (), engine, Constants(engine))

    def problem(self) -> Problem:
        return self.graph().nodes[0].problem

    def bytes_moved(self) -> int:
        """Each input read once and each output written once. A gather reads only what it picks."""
        problem = self.problem()
        unread = (
            problem.src.nbytes - problem.dst.size * problem.src.dtype.itemsize if isinstance(problem, Gather) else 0
        )
        return sum(x.nbytes for x in self.tensors()) + sum(size for _, size in problem.output_sizes) - max(0, unread)


class RnnJob(Job):
    """It gives its arrays in one tuple. The backward pass needs a forward one, so it runs both."""

    @property
    def step(self) -> float:
        return self.arguments.get("h_scale") or self.arguments.get("scale", 0)

    def problem(self) -> Problem:
        return self.graph().nodes[-1].problem

    def __call__(self, library: Any = dnn) -> Any:
        arguments = dict(self.arguments)
        diff_y = arguments.pop("diff_y", None)
        result = library.rnn(**arguments)
        arrays = result[:3]
        if diff_y is not None:
            *arrays, stacks = library.rnn_backward(result, diff_y)
            arrays += [array for stack in stacks for array in stack]
        return tuple(array for array in arrays if array is not None)


def as_tuple(result: object) -> tuple[Any, ...]:
    return result if isinstance(result, tuple) else (result,)


def make_job(
    primitive: str,
    words: Sequence[str],
    *,
    dtype: str | None = None,
    layout: str | None = None,
    chain: str = "",
    dst_dtype: str | None = None,
    dst_layout: str | None = None,
    with_values: bool = True,
) -> Job:
    """`words` are operands and name=value parameters. Shapes get random values, unless `with_values` is off."""
    checks.choice("the primitive", primitive, PRIMITIVES)
    operands = [word for word in words if not word.partition("=")[0].isidentifier() or "=" not in word]
    settings, maker = [word for word in words if word not in operands], _Maker(with_values)
    inputs, arguments = _inputs(primitive, operands, settings, dtype, layout, maker)
    if primitive in ("rnn", "rnn_backward"):
        if chain or dst_layout:
            raise InvalidArgument(f"{primitive} takes no {'chain' if chain else '--dst-layout'}")
        return _rnn_job(primitive, inputs[0], settings, dst_dtype, maker)
    arguments |= _parameters(primitive, settings, taken=arguments)
    arguments |= {"dtype": dst_dtype, "layout": dst_layout}
    job = Job(primitive, arguments)
    if not chain:
        return job
    if "post_ops" not in inspect.signature(getattr(dnn, primitive)).parameters:
        raise InvalidArgument(f"{primitive} takes no chain")
    bare = job.problem().dst
    stages = syntax.chain(chain, lambda word, stage: maker.operand(word, stage, bare, inputs[0].dtype))
    arguments = arguments | {"post_ops": stages}
    if any(stage.kind == "sum" for post_op in stages for stage in post_op.stages):
        arguments["out"] = maker.random(bare.shape, bare.dtype, bare.layout)
    return Job(primitive, arguments)


def _inputs(
    primitive: str, words: list[str], settings: list[str], dtype: str | None, layout: str | None, maker: "_Maker"
) -> tuple[list[dnn.Tensor], dict[str, Any]]:
    """The tensors in the command line's order, and by name."""
    required, like_first, optional = PRIMITIVES[primitive]
    names = required * max(1, len(words)) if primitive == "concat" else required + like_first + optional
    if not len(required) <= len(words) <= len(names):
        raise InvalidArgument(f"{primitive} takes a shape or a .npy file for: {', '.join(names)}")
    inputs = [first := maker.tensor(words[0], dtype, layout)]
    for name, word in zip(names[1:], words[1:], strict=False):
        interval = _POSITIVE if name == "var" else None
        if name == "indices":
            axis = _parameters(primitive, settings, dict.fromkeys(names)).get("axis", 0)
            interval = 0, first.shape[checks.axis("axis", axis, first.ndim)] - 1
        inputs.append(maker.tensor(word, _DTYPES.get(name, dtype), layout, first, interval))
    for name in (required + like_first)[len(inputs) :]:
        inputs.append(maker.random(first.shape, _DTYPES.get(name, first.dtype), first.layout))
    return inputs, {"tensors": inputs} if primitive == "concat" else dict(zip(names, inputs, strict=False))


def _rnn_job(primitive: str, x: dnn.Tensor, words: Sequence[str], dtype: str | None, maker: "_Maker") -> Job:
    arguments = networks.rnn_arguments(x, _named(primitive, words, networks.PARAMETERS)) | {"dtype": dtype}
    if primitive == "rnn_backward":
        y = RnnJob("rnn", arguments).problem().dst
        arguments |= {"training": True, "diff_y": maker.random(y.shape, y.dtype, None)}
    return RnnJob(primitive, arguments)


def _named(primitive: str, words: Sequence[str], known: Sequence[str]) -> dict[str, Any]:
    pairs = (word.partition("=") for word in words)
    return {
        checks.choice(f"a parameter of {primitive}", name, known): syntax.parameter(text) for name, _, text in pairs
    }


def _parameters(primitive: str, words: Sequence[str], taken: dict[str, Any]) -> dict[str, Any]:
    signature = inspect.signature(getattr(dnn, primitive)).parameters
    known = [
        name for name in signature if name not in (*taken, "post_ops", "dtype", "layout", "out", "dst", "workspace")
    ]
    given = _named(primitive, words, known)
    for name in known:
        if name not in given and signature[name].default is inspect.Parameter.empty:
            raise InvalidArgument(f"{primitive} needs {name}=")
    return given


class _Maker:
    def __init__(self, with_values: bool) -> None:
        self._with_values, self._rng = with_values, np.random.default_rng(0)

    def tensor(
        self, word: str, dtype: Any, layout: str | None, like: dnn.Tensor | None = None, interval: Interval = None
    ) -> dnn.Tensor:
        """From a file or a shape; a shape may bring its own dtype and layout, as in 8x3x4x4:int8:nhwc."""
        head, *own = word.split(":", 2)
        shape = syntax.shape(head)
        array = syntax.array_file(word) if shape is None else None
        if like is not None and like.ndim != (len(shape or ()) if array is None else array.ndim):
            layout = None
        if shape is None:
            return dnn.asarray(array, dtype=dtype, layout=layout)
        dtype = dtypes.as_dtype(next(iter(own), None) or dtype or (dtypes.F32 if like is None else like.dtype))
        return self.random(shape, dtype, own[1] if len(own) > 1 else layout, interval)

    def operand(self, word: str, stage: str, result: TensorDesc, dtype: np.dtype) -> dnn.Tensor:
        if word == "full":
            return self.random(result.shape, dtype, result.layout)
        channels = (*result.shape[1:2], *[1] * (len(result.shape) - 2))
        shape = channels if word == "channel" else syntax.shape(word)
        if shape is None:
            return dnn.asarray(syntax.array_file(word))
        return self.random(shape, dtypes.F32, None, _POSITIVE if stage in ("div", "quantize", "dequantize") else None)

    def random(
        self, shape: tuple[int, ...], dtype: np.dtype, layout: str | None, interval: Interval = None
    ) -> dnn.Tensor:
        tensor = dnn.empty(shape, dtype, layout=layout)
        if not self._with_values:
            return tensor
        count = min(math.prod(shape), _RANDOM_PERIOD)
        values: np.ndarray = self._rng.uniform(*interval, count) if interval else self._rng.standard_normal(count)
        if not dtypes.is_float(dtype) and not interval:
            values = values > 0 if dtype == dtypes.BOOL else 40 * values + (128 if dtype == dtypes.U8 else 0)
        return dnn.asarray(np.resize(dtypes.convert(values, dtype), shape), layout=layout)
