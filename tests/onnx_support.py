"""Small ONNX models from text, and their comparison with onnxruntime."""

import numpy as np
import onnx
import onnxruntime
from support import assert_close

from ocl_dnn.onnx import Session


def model(text, opset=18, **initializers):
    """`text` is a graph in ONNX's syntax, from its inputs on."""
    proto = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}, "local": 1]> g {text}')
    proto.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.asarray(x), name) for name, x in initializers.items()
    )
    return proto


def expected(proto, feeds):
    return onnxruntime.InferenceSession(proto.SerializeToString()).run(None, feeds)


def agrees(proto, *runs):
    """One session must give onnxruntime's outputs for each of the feeds. Returns it."""
    session = Session(proto)
    for feeds in runs:
        for got, want in zip(session.run(None, feeds), expected(proto, feeds), strict=True):
            assert_close(got, want)
    return session
