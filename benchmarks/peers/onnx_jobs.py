"""The forward jobs that ONNX can state, as models."""

from types import SimpleNamespace

import numpy as np
from onnx import helper

import ocl_dnn as dnn
from ocl_dnn.cli.job import Job

from ..onnx_model import OnnxModel, model_of
from . import full_arguments, lrn_window, source, stages
from .onnx_layers import LAYERS

_WITHOUT_OPERATOR = ("eltwise_backward", "lrn_backward", "argsort", "scatter", "random_normal")
_OPERATORS = {
    "add": "Add",
    "sub": "Sub",
    "mul": "Mul",
    "max": "Max",
    "gt": "Greater",
    "prelu": "PRelu",
    "relu": "Relu",
    "gelu_erf": "Gelu",
    "soft_relu": "Softplus",
    "mish": "Mish",
    "logistic": "Sigmoid",
    "tanh": "Tanh",
    "hardswish": "HardSwish",
}


class _Graph:
    """A line of nodes that works in dst's memory order."""

    def __init__(self, dst: dnn.Tensor) -> None:
        self.nodes, self.constants, self.feeds = [], {}, {}
        self.order, self.size = _order(dst), dst.size

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: object, dtype: object) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype)
        return name

    def operand(self, value: object, dtype: np.dtype, order: list[int] | None = None) -> str:
        order = order or self.order
        if not isinstance(value, dnn.Tensor):
            return self.constant(value, dtype)
        array = value.numpy()[(None,) * (len(order) - value.ndim)]
        if value.size < self.size:
            return self.constant(array.transpose(order), dtype)
        return self.transposed(self.feed(array.transpose(_order(value))), _order(value), order)

    def feed(self, array: np.ndarray) -> str:
        name = f"x{len(self.feeds)}"
        self.feeds[name] = array
        return name

    def transposed(self, name: str, old: list[int], new: list[int]) -> str:
        return name if old == new else self.node("Transpose", name, perm=[old.index(dim) for dim in new])

    def cast(self, name: str, dtype: object) -> str:
        return self.node("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def job_model(job: Job, dst: dnn.Tensor) -> OnnxModel | None:
    src, graph = source(job), _Graph(dst)
    reblocks = src.layout != dst.layout and (src.layout.blocks or dst.layout.blocks)
    wraps = job.primitive == "binary" and src.dtype == np.int8  # ONNX's Add does not saturate
    within = job.arguments.get("mode") == "within"
    is_bfloat16 = "bfloat16" in (src.dtype.name, dst.dtype.name)
    if job.primitive in _WITHOUT_OPERATOR or reblocks or wraps or within or is_bfloat16:
        return None
    dtype = src.dtype
    if job.primitive == "lrn":
        window, plain = lrn_window(job), list(range(src.ndim))
        parameters = {"size": window.size, "alpha": window.alpha, "beta": window.beta, "bias": window.k}
        v = graph.transposed(graph.node("LRN", graph.operand(src, dtype, plain), **parameters), plain, graph.order)
    elif job.primitive in LAYERS:
        # Most of these operators know only nchw, so the peer gets its data that way and pays for no transpose.
        graph.order = list(range(dst.ndim))
        v = LAYERS[job.primitive](graph, SimpleNamespace(**full_arguments(job.with_tensors(dnn.Tensor.numpy))))
        dtype = dst.dtype
    else:
        v = graph.operand(src, dtype)
    for stage, operands in stages(job):
        v, dtype = _stage(graph, job, stage, operands, v, dtype)
    if dst.dtype not in (dtype, np.bool_):
        v = graph.cast(v, dst.dtype)
    return model_of(graph.nodes, graph.feeds, graph.constants, dtype=dst.dtype)._replace(order=graph.order)


def _stage(graph: _Graph, job: Job, stage, operands: list, v: str, dtype: np.dtype) -> tuple[str, np.dtype]:
    if stage.kind == "quantize":
        inputs = graph.constant(operands[0], dtype), graph.constant(operands[1], np.int8)
        return graph.node("QuantizeLinear", v, *inputs), np.dtype(np.int8)
    if stage.kind == "dequantize":
        scale = np.asarray(operands[0], np.float32).squeeze()
        inputs = graph.constant(scale, np.float32), graph.constant(np.full(scale.shape, operands[1]), dtype)
        return graph.node("DequantizeLinear", v, *inputs, axis=graph.order.index(1)), np.dtype(np.float32)
    others = [graph.operand(value, dtype) for value in (*operands, *stage.parameters)]
    if stage.kind == "sum":
        return graph.node("Add", v, graph.node("Mul", graph.operand(job.arguments["out"], dtype), others[0])), dtype
    if stage.alg == "linear":
        return graph.node("Add", graph.node("Mul", v, others[0]), others[1]), dtype
    if stage.alg == "gelu_tanh":
        return graph.node("Gelu", v, approximate="tanh"), dtype
    if stage.alg == "clip":
        return graph.node("Clip", v, *others), dtype
    if stage.alg == "swish":
        return graph.node("Mul", v, graph.node("Sigmoid", v)), dtype
    return graph.node(_OPERATORS[stage.alg], v, *others[: len(operands)]), dtype


def _order(tensor: dnn.Tensor) -> list[int]:
    return list(range(tensor.ndim) if tensor.layout.blocks else tensor.layout.order)
