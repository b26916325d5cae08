"""tinygrad's OpenCL back end. It takes the first platform; OCL_ICD_VENDORS and OCL_ICD_FILENAMES hide the others."""

from collections.abc import Callable, Iterable

import numpy as np
from tinygrad import Context, Device, Tensor, TinyJit

import ocl_dnn as dnn

from ..harness import Contender


def contenders(
    make_function: Callable[[], Callable[..., Tensor]],
    arrays: Iterable[np.ndarray],
    sample: Callable[[np.ndarray], np.ndarray],
    beam: int = 0,
) -> dict[str, Contender]:
    """`beam` is the width of its kernel search, whose winners it keeps on disk."""
    device = Device["CL"]
    if device.device_name != dnn.default_engine().device.name:
        raise RuntimeError(f"tinygrad runs on another device, {device.device_name}")
    with Context(DEV="CL"):
        function, inputs = make_function(), [Tensor(np.ascontiguousarray(array)).realize() for array in arrays]
        run = TinyJit(lambda *given: function(*given).realize())
        with Context(BEAM=beam):
            for _ in range(2):  # it captures at the second call
                run(*inputs)
    return {"tinygrad": Contender(lambda: run(*inputs), device.synchronize, lambda y: sample(y.numpy()))}
