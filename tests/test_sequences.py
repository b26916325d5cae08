"""Accumulate, argsort and random_normal."""

import numpy as np
import pytest
from support import DTYPES, FLOATS, ON_GPU, assert_close, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post


@pytest.mark.parametrize(
    ("engine", "reverse", "dtype"), [("cpu", False, np.int32), ("gpu", True, np.float32)], indirect=["engine"]
)
def test_running_sums_around_the_block_and_its_square(engine, reverse, dtype):
    for length in 1, 16, 17, 256, 257, 1025:
        assert check("accumulate", random((3, length), dtype), reverse=reverse, exclusive=reverse)


@pytest.mark.skipif(not ON_GPU, reason="the test above does it with the teams of a small GPU")
@pytest.mark.parametrize(("axis", "dtype"), [(1, np.float32), (0, np.int8)])
def test_teams_carry_their_sums_from_step_to_step(axis, dtype):
    for shape in (9, 63), (3, 4097), (2049, 21), (4097, 1003), (1, 100_001):
        x = random(shape, dtype)
        program = dnn.compile(lambda x: dnn.accumulate(x, axis=axis), x, implementation="teams")
        assert_close(program(x), dnn.reference.accumulate(x, axis=axis), 2e-4 * (dtype is np.float32))


@on("cpu")
def test_a_long_running_sum_from_the_end(engine):
    x = np.round(8 * random((2, 1031)))
    assert_close(dnn.accumulate(x, exclusive=True, reverse=True), dnn.reference.accumulate(x, "sum", -1, True, True), 0)


@on("cpu")
def test_a_running_product_across_the_lanes_of_a_padded_layout(engine):
    x = dnn.asarray(1 + random((2, 5, 13), np.float16) / 8, layout="aBc8b")
    assert check("accumulate", x, "prod", 2, reverse=True, post_ops=[post.binary("mul", random((13,)))])
    assert not ON_GPU or check("accumulate", x, "prod", 1, exclusive=True)


@pytest.mark.parametrize(("engine", "descending", "axis"), [("cpu", False, 1), ("gpu", True, 0)], indirect=["engine"])
def test_argsort_keeps_ties_in_order_and_takes_nan_as_largest(engine, descending, axis):
    for length, count in (
        (2, None),
        (37, None),
        (64, None),
        (100, 7),
        (129, 2),
        (513, None),
        (1537, 600),
        (2100, 300),
        (600, 200),
        *[(9001, None), (9001, 5), (20_000, 2049), (4096 * 4, 4097)] * ON_GPU,
    ):
        x = np.round(3 * random((3, length)))
        x[1, ::3], x[2, ::5], x[0, ::7] = np.nan, -np.inf, -0.0
        assert check("argsort", np.ascontiguousarray(np.moveaxis(x, 1, axis)), axis, descending, count)


@on("cpu")
def test_argsort_tells_wide_keys_apart_but_not_the_zeros(engine):
    x = np.float64([0.0, 1 + 2**-50, -0.0, 1, -np.nan, 0.0, -1])
    assert dnn.argsort(x, descending=True).numpy().tolist() == [4, 1, 3, 0, 2, 5, 6]


@pytest.mark.parametrize("dtype", DTYPES if ON_GPU else [np.int64, np.float16])
@on("nvidia")
def test_sorting_in_local_memory_orders_each_dtype(engine, dtype):
    for shape in (67, 11), *[(2, 4099), (1, 2**16), (1, 2**16 + 1)] * ON_GPU:
        x = random(shape, dtype) * (2**40 if dtype is np.int64 else dtype(1))
        if dtype in FLOATS:
            x[0, -5:] = 0.0, -np.inf, -np.nan, -0.0, np.inf
        assert_close(dnn.argsort(x, descending=True), dnn.reference.argsort(x, descending=True))


def test_the_twins_give_known_values():
    x = np.int8([3, 1, 3, 2])
    assert_close(dnn.reference.argsort(x, descending=True, count=3), np.int64([0, 2, 3]))
    assert_close(dnn.reference.accumulate(x, exclusive=True, reverse=True), np.int64([6, 5, 2, 0]))
    with pytest.raises(dnn.InvalidArgument, match="count is 5; it must be an integer from 0 to 4"):
        dnn.argsort(x, count=5)


@on("cpu", "gpu")
def test_random_values_follow_the_row_major_place_in_any_layout(engine):
    assert check("random_normal", -7, (3, 5, 11), layout="aCb4c")


def test_random_values_are_normal_and_independent():
    first, second = (dnn.reference.random_normal(seed, 200_000).astype(float) for seed in (0, 1))
    moments = [first.mean(), first.var() - 1, (first**4).mean() / 3 - 1]
    assert np.abs([*moments, (first * second).mean(), (first[1:] * first[:-1]).mean()]).max() < 0.02
    with pytest.raises(dnn.InvalidArgument, match="one integer"):
        dnn.random_normal(0.5, 3)
