"""What a CPU with AVX2 gets, on any CPU."""

import numpy as np
import pytest
from support import ON_GPU, assert_close, check, random

import ocl_dnn as dnn

pytestmark = pytest.mark.skipif(ON_GPU, reason="needs a CPU")


@pytest.fixture(autouse=True)
def avx2():
    with dnn.default_engine().pretending(vector_bytes=32):
        yield


@pytest.mark.parametrize("dtype", [np.float32, np.int64, np.float16, np.int8])
def test_the_end_of_a_row_leaves_its_neighbours_alone(dtype):
    for length in range(17, 32):
        x, room = random((3, 40), dtype), random((3, 40), dtype, seed=1)
        whole = dnn.asarray(room)
        dnn.reorder(dnn.asarray(x)[:, :length], out=whole[:, :length])
        assert_close(whole, np.concatenate([x[:, :length], room[:, length:]], axis=1), 0)


def test_lanes_change_places_within_a_register():
    for width in 13, 27:
        assert check("resample", random((2, 3, 5, width)), (7, 41), "linear")


def test_attention_with_three_vectors_of_rows():
    k, v = random((1, 1, 70, 24), seed=1), random((1, 1, 70, 24), seed=2)
    for queries in 47, 48, 49:
        q = random((1, 1, queries, 24))
        assert_close(dnn.attention(q, k, v, causal=True), dnn.reference.attention(q, k, v, causal=True))
