"""Tensors past 2^31 elements and 4 GiB. They repeat a few random images, so the twins need only those."""

import math

import numpy as np
import pytest
from support import assert_close, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.networks import random_weights
from ocl_dnn.primitives import IMPLEMENTATIONS

pytestmark = [
    pytest.mark.heavy,
    pytest.mark.skipif(dnn.default_engine().abilities.max_allocation < 18 << 30, reason="needs buffers of 18 GiB"),
]

PERIOD = 7  # images, so that an offset that wraps finds other values
IMAGE = 16, 24, 32
REPEATS = 2**31 // (PERIOD * math.prod(IMAGE)) + 100
CHANNELS, ROW = random((16,), np.float16), random((32,), np.float16)
KERNELS = (random((16, 16, 3, 1)) / 7).astype(np.float16)
NETWORK = random_weights("gru", 24 * 32, 4, dtype=np.float16)


def sequences(library, x, **options):
    return library.rnn(x.reshape(-1, 16, 24 * 32).transpose(1, 0, 2), NETWORK, **options)


def input_gradient(library, x):
    result = sequences(library, x, training=True)
    return library.rnn_backward(result, result.y).x.transpose(1, 0, 2)


CALLS = {
    "accumulate": lambda library, x: library.accumulate(x),
    "argsort": lambda library, x: library.argsort(x, count=1, dtype=np.int32),
    "attention": lambda library, x: library.attention(x, x, x, scale=0.01),
    "batch_norm": lambda library, x: library.batch_norm(x, CHANNELS, abs(CHANNELS)),
    "binary": lambda library, x: library.binary(x, ROW, "mul", post_ops=[post.binary("add", x)]),
    "concat": lambda library, x: library.concat([x, x[:, :1]], 1),
    "conv": lambda library, x: library.conv(x, KERNELS, CHANNELS, padding=(1, 0), layout="nhwc"),
    "conv_transpose": lambda library, x: library.conv_transpose(x, KERNELS, padding=(1, 0)),
    "eltwise": lambda library, x: library.eltwise(x, "tanh"),
    "eltwise_backward": lambda library, x: library.eltwise_backward(x, "tanh", src=x),
    "gather": lambda library, x: library.gather(x, np.arange(16)[::-1], 1),
    "group_norm": lambda library, x: library.group_norm(x, 4),
    "layer_norm": lambda library, x: library.layer_norm(x, ROW),
    "log_softmax": lambda library, x: library.log_softmax(x, 1),
    "lrn": lambda library, x: library.lrn(x, alpha=1.0),
    "lrn_backward": lambda library, x: library.lrn_backward(x, x, alpha=1.0),
    "matmul": lambda library, x: library.matmul(x, (random((32, 32)) / 6).astype(np.float16)),
    "pad": lambda library, x: library.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)], "reflect"),
    "pool": lambda library, x: library.pool(x, "avg", 3, 1, 1),
    "reduce": lambda library, x: library.reduce(x, "max", 2),
    "reorder": lambda library, x: library.reorder(x, layout="nhwc"),
    "resample": lambda library, x: library.resample(x, (25, 33), "linear"),
    "rms_norm": lambda library, x: library.rms_norm(x, axis=2),
    "rnn": lambda library, x: sequences(library, x).y.transpose(1, 0, 2),
    "rnn_backward": input_gradient,
    "scatter": lambda library, x: library.scatter(x, [3], x[:, :1], 1),
    "softmax": lambda library, x: library.softmax(x),
    "where": lambda library, x: library.where(ROW > 0, x, 1),
}
# Their kernels round to float16 on the way.
TOLERANCES = {"attention": 2**-8, "rnn": 2**-8, "rnn_backward": 2**-8}


@pytest.fixture(autouse=True)
def own_engine():
    with dnn.Engine() as engine:
        yield
    engine.release_memory()


def test_every_primitive_is_here():
    assert sorted([*CALLS, "random_normal"]) == sorted(dnn.reference.__all__)


@pytest.mark.parametrize("name", CALLS)
def test_each_implementation(name):
    images = random((PERIOD, *IMAGE), np.float16)
    x = dnn.binary(images, np.zeros((REPEATS, 1, 1, 1, 1), np.float16), "add").reshape(-1, *IMAGE)
    wanted = CALLS[name](dnn.reference, images)
    default = {kernel.implementation for kernel in dnn.compile(lambda x: CALLS[name](dnn, x), x).kernels}
    rivals = {rival for named in IMPLEMENTATIONS.values() if default & set(named) for rival in named}
    for implementation in [None, *sorted(rivals - default) * (not name.startswith("rnn"))]:
        try:
            y = dnn.compile(lambda x: CALLS[name](dnn, x), x, implementation=implementation)(x)
        except dnn.Unsupported:
            continue
        for extreme in "min", "max":
            got = dnn.reduce(y.reshape(REPEATS, *wanted.shape), extreme, 0)
            assert_close(got, wanted, TOLERANCES.get(name), f"{implementation} {extreme}")
        dnn.binary(y, np.nan, "add", out=y)  # for the next one to find
        del y


def test_a_softmax_in_place():
    x = dnn.zeros((32769, 65536), np.float16)
    assert (dnn.softmax(x, out=x)[-1].numpy() == 2**-16).all()


def test_one_row_that_long():
    x = dnn.zeros(2**32 + 9, np.uint8)
    dnn.reorder([3], out=x[-2:-1])
    assert (dnn.reduce(x, "sum").item(), dnn.reduce(x, "argmax").item()) == (3, 2**32 + 7)
    assert dnn.gather(x, [2**32 + 7, 7]).numpy().tolist() == [3, 0]


def test_random_numbers_do_not_start_over():
    x = dnn.random_normal(5, 2**32 + 4096, dtype=np.float16)
    assert_close(x[:4096], dnn.reference.random_normal(5, 4096, dtype=np.float16))
    for start in 2**31, 2**32:
        later = x[start : start + 4096].numpy().astype(float)
        assert abs(later.std() - 1) < 0.1 and abs(np.corrcoef(later, x[:4096].numpy())[0, 1]) < 0.1
