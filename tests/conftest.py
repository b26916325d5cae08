import os

import numpy as np
import pyopencl as cl
import pytest
from hypothesis import HealthCheck, settings

import ocl_dnn as dnn
from ocl_dnn.cli.selftest.profiles import profiled
from ocl_dnn.runtime.memory import Pool

# Otherwise PoCL builds each kernel a second time, at its first launch.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def poisoned_memory():
    """Every new buffer holds NaN or -1, so that a value or padding that no kernel wrote shows."""
    allocate = Pool.allocate

    def poisoned(pool, nbytes):
        storage = allocate(pool, nbytes)
        if storage.buffer.size <= 1 << 26:
            cl.enqueue_fill_buffer(pool.queue, storage.buffer, np.uint8(255), 0, storage.buffer.size)
        return storage

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Pool, "allocate", poisoned)
        yield


@pytest.fixture(scope="session")
def engines():
    """The three kinds of code: for a CPU, for any GPU, and for NVIDIA's. What the device is not, it pretends to be."""
    native = dnn.default_engine()
    return {
        "cpu": native if native.abilities.is_cpu else profiled(native, "cpu"),
        "gpu": profiled(native, "gpu" if native.abilities.is_cpu else "portable"),
        "nvidia": native if native.abilities.nvidia_sm else profiled(native, "twins"),
    }


@pytest.fixture(params=["cpu", "gpu", "nvidia"])
def engine(request, engines):
    with engines[request.param] as chosen:
        yield chosen
