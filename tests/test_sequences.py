"""Accumulate, argsort and random_normal."""

import numpy as np
import pytest
from support import ON_GPU, assert_close, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post


@pytest.mark.parametrize(
    ("engine", "reverse", "dtype"), [("cpu", False, np.int32), ("gpu", True, np.float32)], indirect=["engine"]
)
def test_running_sums_around_the_block_and_its_square(engine, reverse, dtype):
    for length in 1, 16, 17, 256, 257:
        assert check("accumulate", random((3, length), dtype), reverse=reverse, exclusive=reverse)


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
    for length, count in (2, None), (37, None), (64, None), (100, 7), (129, 2):
        x = np.round(3 * random((3, length)))
        x[1, ::3], x[2, ::5] = np.nan, -np.inf
        assert check("argsort", np.ascontiguousarray(np.moveaxis(x, 1, axis)), axis, descending, count)


@on("cpu")
def test_argsort_tells_wide_keys_apart_but_not_the_zeros(engine):
    x = np.float64([0.0, 1 + 2**-50, -0.0, 1, -np.nan, 0.0, -1])
    assert dnn.argsort(x, descending=True).numpy().tolist() == [4, 1, 3, 0, 2, 5, 6]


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
