"""A server's life: very many calls over ever new shapes must leave host and device memory flat."""

import gc
import sys

import numpy as np
import pytest

import ocl_dnn as dnn
from ocl_dnn import post

pytestmark = pytest.mark.heavy
resource = pytest.importorskip("resource")

CALLS, WARM_UP = 100_000, 40_000
NEW_SHAPE_EVERY = 5  # calls; so several times as many shapes pass as any cache holds


def test_memory_stays_flat():
    engine, rng = dnn.Engine(), np.random.default_rng(0)
    weights, marks = rng.standard_normal((32, 32), np.float32), []
    rows = dnn.zeros((CALLS // NEW_SHAPE_EVERY + 100, 32), engine=engine)
    with engine:
        program = dnn.compile(lambda x: dnn.softmax(dnn.matmul(x, weights)), rows)
        calls = [
            lambda x: dnn.eltwise(x, "relu"),
            lambda x: dnn.binary(x, rng.random(), "mul"),
            lambda x: dnn.binary(x, weights[0], "add", post_ops=[post.eltwise("abs")]),
            lambda x: dnn.reduce(x, "sum", 1).numpy(),
            lambda x: dnn.eltwise(x.to_pyopencl(), "relu"),
        ]
        lengths = 100 + rng.permutation(CALLS // NEW_SHAPE_EVERY)
        for turn, length in enumerate(lengths.repeat(NEW_SHAPE_EVERY), 1):
            call = program if turn % 100 == 0 else calls[length % len(calls)]
            call(rows[:length])
            if turn % 50 == 0:
                engine.finish()
            if turn in (WARM_UP, CALLS):
                gc.collect()
                resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
                marks.append((sys.getallocatedblocks(), resident, engine.pool._pool.managed_bytes))
    print("Python's blocks, peak resident KiB and pooled bytes:", *marks)
    assert all(late <= 1.1 * early for early, late in zip(*marks, strict=True))
