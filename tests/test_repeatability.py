"""The kernels whose work-items wait for each other give the same bits every time, whatever else the GPU does."""

import numpy as np
import pyopencl as cl
import pytest
from support import random

import ocl_dnn as dnn
from ocl_dnn.cli.job import as_tuple, make_job

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(not dnn.default_engine().abilities.inline_ptx, reason="needs an NVIDIA GPU"),
]

REPEATS = 1000
PRODUCTS = ["matmul 1100x520 520x704", "conv 8x64x30x30 72x64x3x3 padding=1", "attention 2x8x300x64 causal=true"]
NETWORKS = ["rnn 12x1x256", "rnn_backward 12x20x96 cell=gru direction=bidirectional", "rnn 4x256x1024"]
NETWORKS += ["rnn 12x32x512:uint8 scale=0.02", "rnn 4x256x1024:uint8 scale=0.02"]
NORM = "group_norm 4x320x32x32 groups=32"


@pytest.mark.parametrize(
    ("line", "implementation"),
    [
        *((line, name) for line in PRODUCTS for name in ("wgmma", "mma")),
        *((line, "persistent") for line in NETWORKS),
        (NORM, "tiles"),
    ],
)
def test_alone_and_beside_a_busy_queue(line, implementation):
    engine, (primitive, *words) = dnn.default_engine(), line.split()
    if implementation in ("wgmma", "tiles") and not engine.abilities.is_hopper:
        pytest.skip("needs a Hopper GPU")
    job = make_job(primitive, words, dtype="float16", layout="nhwc" if primitive in ("conv", "group_norm") else None)
    first, *_ = job.tensors()
    program = dnn.compile(
        lambda x: job.with_tensors(lambda own: x if own is first else own)(), first, implementation=implementation
    )
    assert implementation in {kernel.implementation for kernel in program.kernels}
    other = dnn.Engine(queue=cl.CommandQueue(engine.context))
    load = dnn.asarray(random((4096, 4096), np.float16), engine=other)

    def bits():
        return [result.numpy().tobytes() for result in as_tuple(program(first))]

    alone = bits()
    assert all(bits() == alone for _ in range(REPEATS))
    for _ in range(REPEATS):
        dnn.matmul(load, load)
        dnn.eltwise(load, "tanh")
        other.queue.flush()
        assert bits() == alone
    other.finish()
