"""Post-op chains: their stages, their length, their precision, and the rounding of the store."""

import numpy as np
import pytest
from support import assert_close, bfloat16, check, random

import ocl_dnn as dnn
from ocl_dnn import post

NAN, INF = np.nan, np.inf
LIBRARIES = pytest.mark.parametrize("library", [dnn, dnn.reference])


def longest_chain(shape):
    """Its operands are views with an offset, which takes an argument each."""
    operands = [dnn.asarray(random((2, *shape[place % 3 :]), np.float16, place))[1] for place in range(32)]
    return [stage for x in operands for stage in (post.binary("add", x), post.eltwise("abs", scale=0.5))]


def test_64_stages_with_32_tensors_are_one_kernel_within_the_least_argument_space(engine):
    x = random((3, 4, 16))
    with engine.pretending(max_argument_bytes=1024):
        chain = longest_chain(x.shape)
        program = dnn.compile(lambda x: dnn.reorder(x, post_ops=chain), x)
        assert len(program.kernels) == 1
        assert_close(program(x), dnn.reference.reorder(x, post_ops=chain))


def test_every_kind_of_stage_against_its_formula(engine):
    x, old, scale = random((2, 5, 9), np.int8), random((2, 5, 9), seed=1), abs(random((5, 1))) + 0.1
    zero, slope = random((9,), np.int8), random((2, 1, 1), bfloat16)
    chain = [
        post.dequantize(scale / 100, zero),
        post.eltwise("tanh", scale=3),
        post.prelu(slope),
        post.sum(0.5, 2),
        post.quantize(scale, 7),
    ]
    v = 3 * np.tanh(scale / 100 * (x.astype(float) - zero))
    want = (np.where(v > 0, v, v * slope.astype(float)) + 0.5 * (old - 2)) / scale + 7
    for library in dnn, dnn.reference:
        assert_close(library.reorder(x, post_ops=chain, out=dnn.asarray(old)), want.astype(np.float32))


def test_an_operand_may_vary_with_the_batch_alone(engine):
    chain = [post.binary("add", np.float32([10, 20]).reshape(2, 1, 1))]
    assert dnn.reorder(np.zeros((2, 2, 2), np.float32), post_ops=chain).numpy().ravel().tolist() == [10] * 4 + [20] * 4


@LIBRARIES
def test_nan_passes_through_min_and_max(engine, library):
    chain = [post.binary("max", 0), post.binary("min", 6), post.eltwise("relu")]
    np.testing.assert_array_equal(library.reorder(np.float32([NAN, -1, 7]), post_ops=chain), [NAN, 0, 6])


@LIBRARIES
def test_float64_computes_in_float64(library):
    chain = [post.binary("add", 2**-40), post.eltwise("linear", 1, 0.1), post.binary("sub", 1.1)]
    assert np.asarray(library.reorder(np.ones(3), post_ops=chain)).tolist() == [1 + 2**-40 + 0.1 - 1.1] * 3


@LIBRARIES
def test_an_integer_chain_is_exact_beyond_float32(engine, library):
    chain = [post.binary("add", 1), post.eltwise("relu"), post.eltwise("clip", 0, 2**40), post.binary("mul", 3)]
    got = library.reorder(np.int32([2**24, -5, 2**31 - 1]), post_ops=chain, dtype=np.int64)
    assert np.asarray(got).tolist() == [3 * (2**24 + 1), 0, 3 * 2**31]


def test_a_sum_with_scale_zero_ignores_what_out_held():
    out = dnn.asarray(np.float32([NAN, INF]))
    assert dnn.reorder(np.float32([1, 2]), post_ops=[post.sum(0)], out=out).numpy().tolist() == [1, 2]


def test_a_sum_onto_a_transposed_out_adds_once(engine):
    ones = np.ones((33, 65), np.float32)
    assert len(check("reorder", ones, post_ops=[post.sum()], out=dnn.asarray(ones, layout="ba"))) > 1
    assert (dnn.reorder(ones, post_ops=[post.sum()], out=dnn.asarray(ones, layout="ba")).numpy() == 2).all()


@LIBRARIES
def test_quantising_rounds_to_even(engine, library):
    got = library.reorder(np.float16([0.5, 1.5, 2.5, -0.5, 0.7]), post_ops=[post.quantize(1, 1)], dtype=np.int8)
    assert np.asarray(got).tolist() == [2, 2, 4, 0, 2]
