"""ONNX's standard backend interface, as a module."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ..core.errors import InvalidArgument, Unsupported
from .session import Session


class Prepared(base.BackendRep):
    def __init__(self, session: Session) -> None:
        self.session = session

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """`inputs` is a dict by name, a list in the model's order, or one array."""
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            names = [info.name for info in self.session.get_inputs()]
            if len(values) != len(names):
                raise InvalidArgument(f"the model takes {len(names)} inputs, not {len(values)}")
            inputs = dict(zip(names, values, strict=True))
        return tuple(self.session.run(None, inputs))


class Backend(base.Backend):
    """ONNX's device names say where the arrays are, which is the "CPU". The engine says where the model runs."""

    @classmethod
    def prepare(cls, model: Any, device: str = "CPU", **kwargs: Any) -> Prepared:
        """It takes `Session`'s `engine` and `precision`."""
        if not cls.supports_device(device):
            raise InvalidArgument(f"device is {device!r}; it must be 'CPU'. Choose the OpenCL device with engine=")
        return Prepared(Session(model, engine=kwargs.get("engine"), precision=kwargs.get("precision")))

    @classmethod
    def is_compatible(cls, model: Any, device: str = "CPU", **kwargs: Any) -> bool:
        try:
            cls.prepare(model, device, **kwargs)
        except Unsupported:
            return False
        return True

    @classmethod
    def run_node(
        cls, node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
    ) -> tuple[Any, ...]:
        feeds = {name: np.asarray(x) for name, x in zip(filter(None, node.input), inputs, strict=True)}
        infos = [
            onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in feeds.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = onnx.helper.make_opsetid("", kwargs.get("opset_version", onnx.defs.onnx_opset_version()))
        model = onnx.helper.make_model(onnx.helper.make_graph([node], "node", infos, outputs), opset_imports=[opset])
        return cls.prepare(onnx.shape_inference.infer_shapes(model), device, **kwargs).run(feeds)

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"


prepare, run_model, run_node = Backend.prepare, Backend.run_model, Backend.run_node
is_compatible, supports_device = Backend.is_compatible, Backend.supports_device
