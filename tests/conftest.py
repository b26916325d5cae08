import os

import numpy as np
import pyopencl as cl
import pytest
from hypothesis import HealthCheck, settings

import ocl_dnn as dnn
from ocl_dnn.runtime.memory import Pool

# Otherwise PoCL builds each kernel a second time, at its first launch.
os.environ.setdefault("POCL_WORK_GROUP_SPECIALIZATION", "0")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

GPU = {"is_cpu": False, "max_group_size": 64, "local_memory": 48 << 10}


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
    abilities = native.abilities
    gpu = GPU if abilities.is_cpu else {}
    return {
        "cpu": native if abilities.is_cpu else native.pretending(is_cpu=True, nvidia_sm=0, portable=True),
        "gpu": native.pretending(**gpu, nvidia_sm=0, portable=True),
        "nvidia": native if abilities.nvidia_sm else native.pretending(**gpu, nvidia_sm=80, emulate_ptx=True),
    }


@pytest.fixture(params=["cpu", "gpu", "nvidia"])
def engine(request, engines):
    with engines[request.param] as chosen:
        yield chosen
