"""onnxruntime on the CPU, for the forward jobs that ONNX can state."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

import ocl_dnn as dnn
from ocl_dnn.cli.job import Job

from ..harness import Contender
from . import full_arguments, lrn_window, source, stages
from .onnx_layers import LAYERS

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
        self.nodes, self.constants, self.feeds = [], [], {}
        self.order, self.size = _order(dst), dst.size

    def node(self, operator: str, *inputs: str, **attributes: object) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [f"v{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: object, dtype: object) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(self.constants)}"))
        return self.constants[-1].name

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
        self.feeds[name] = np.ascontiguousarray(array)
        return name

    def transposed(self, name: str, old: list[int], new: list[int]) -> str:
        return name if old == new else self.node("Transpose", name, perm=[old.index(dim) for dim in new])

    def cast(self, name: str, dtype: object) -> str:
        return self.node("Cast", name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


def open_session(model: ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = dnn.default_engine().abilities.compute_units
    options.log_severity_level = 3
    # Threads that spin on after a run would slow down whoever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def one_node(node: NodeProto, feeds: dict[str, np.ndarray], constants: dict[str, np.ndarray]) -> Callable[[], Any]:
    """A function that runs a float32 operator."""
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (feeds, node.output)
    )
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    graph = helper.make_graph([node], node.op_type, inputs, outputs, initializers)
    session = open_session(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)]))
    return lambda: session.run(None, feeds)[0]


def contenders(job: Job, dst: dnn.Tensor, start: int) -> dict[str, Contender]:
    src, graph = source(job), _Graph(dst)
    reblocks = src.layout != dst.layout and (src.layout.blocks or dst.layout.blocks)
    wraps = job.primitive == "binary" and src.dtype == np.int8  # ONNX's Add does not saturate
    within = job.arguments.get("mode") == "within"
    if "backward" in job.primitive or reblocks or wraps or within or "bfloat16" in (src.dtype.name, dst.dtype.name):
        return {}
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
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in graph.feeds.items()
    ]
    proto = helper.make_graph(graph.nodes, "job", inputs, [helper.make_empty_tensor_value_info(v)], graph.constants)
    model = helper.make_model(proto, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    session = open_session(model)
    contender = Contender(
        lambda: session.run(None, graph.feeds)[0],
        lambda: None,
        lambda result: result.transpose(np.argsort(graph.order))[start:],
        slack=8,
    )
    return {"onnxruntime": contender}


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
