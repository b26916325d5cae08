"""onnxruntime on the CPU."""

from collections.abc import Callable

import numpy as np
import onnxruntime
from onnx import ModelProto

import ocl_dnn as dnn

from ..harness import Contender
from ..onnx_model import OnnxModel

_NO_KERNEL = onnxruntime.capi.onnxruntime_pybind11_state.NotImplemented


def open_session(model: ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = dnn.default_engine().abilities.compute_units
    options.log_severity_level = 3
    # Threads that spin on after a run would slow down whoever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])


def contenders(model: OnnxModel | None, sample: Callable[..., np.ndarray], slack: float = 1) -> dict[str, Contender]:
    """None where there is no model, or where it has no kernel for the model's dtype."""
    if model is None:
        return {}
    try:
        session = open_session(model.proto)
    except _NO_KERNEL:
        return {}
    run = Contender(lambda: session.run(None, model.feeds)[0], lambda: None, lambda y: sample(model.restored(y)), slack)
    return {"onnxruntime": run}
