"""A case as an ONNX model, which both onnxruntime and our Session run."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto, helper, numpy_helper

Arrays = dict[str, np.ndarray]


class OnnxModel(NamedTuple):
    proto: ModelProto
    feeds: Arrays
    order: Sequence[int] = ()  # of the case's dims in the model's result, if it is another

    def restored(self, result: Any) -> Any:
        return result.transpose(np.argsort(self.order).tolist()) if self.order else result


def model_of(nodes: list[NodeProto], feeds: Arrays, constants: Arrays, opset: int = 21, dtype: Any = None) -> OnnxModel:
    """Its output is that of the last node, by default of the first feed's dtype."""
    feeds = {name: np.ascontiguousarray(array) for name, array in feeds.items()}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape)
        for name, array in feeds.items()
    ]
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    result_type = helper.np_dtype_to_tensor_dtype(dtype) if dtype is not None else inputs[0].type.tensor_type.elem_type
    output = helper.make_tensor_value_info(nodes[-1].output[0], result_type, None)
    graph = helper.make_graph(nodes, "case", inputs, [output], initializers)
    return OnnxModel(helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)]), feeds)
