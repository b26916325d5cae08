"""Pool and resample."""

import numpy as np
import pytest
from support import assert_close, bfloat16, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post


@pytest.mark.parametrize("library", [dnn, dnn.reference])
def test_the_overhang_of_ceil_mode_is_not_counted(library):
    got = library.pool(np.float32([[[2, 4, 6, 8]]]), "avg", 3, 2, 1, ceil_mode=True, count_include_pad=True)
    assert_close(got, np.float32([[[2, 6, 4]]]))


def test_known_values_of_the_twins():
    x = np.float32([[[[1, 2], [3, 4]]]])
    assert dnn.reference.pool(x, "avg", 2, 1, [(0, 0), (1, 0)]).ravel().tolist() == [2, 2.5]
    assert dnn.reference.pool(-x, "max", 2, 1, "same").ravel().tolist() == [-1, -2, -3, -4]
    assert dnn.reference.pool(np.ones((1, 1, 3)), "max", 2, 2, 1, ceil_mode=True).shape == (1, 1, 2)
    assert dnn.reference.resample(x, (1, 5)).ravel().tolist() == [1, 1, 1, 2, 2]
    assert dnn.reference.resample(x, (1, 4), "linear").ravel().tolist() == [2, 2.25, 2.75, 3]


@on("cpu", "gpu")
def test_max_pool_along_rows_around_the_tile(engine):
    for width in 29, 33, 65:
        x = random((2, 3, 9, width)) - 3
        x[1, 1, 4, 0] = np.nan
        assert check("pool", x, "max", 3, 2, 1) == ["taps"]


@on("nvidia")
def test_avg_pool_across_channels_with_uneven_padding_and_a_chain(engine):
    for width in 5, 7:
        x = dnn.asarray(random((2, 19, 6, width), np.float16), layout="nChw8c")
        assert check("pool", x, "avg", (2, 3), 1, [(1, 0), (0, 2)], post_ops=[post.binary("add", random((19, 1, 1)))])


@on("gpu")
def test_a_large_dilated_window_of_integers(engine):
    x = dnn.asarray(random((1, 4, 9, 8, 7), np.int8), layout="ndhwc")
    assert check("pool", x, "max", (3, 4, 3), 2, 2, 2, ceil_mode=True)


def test_a_window_that_is_the_whole_image():
    assert check("pool", dnn.asarray(random((2, 16, 3, 2)), layout="nhwc"), "avg", (3, 2)) == ["whole", "taps"]


@on("cpu")
@pytest.mark.parametrize(("mode", "dtype"), [("nearest", np.uint8), ("linear", np.float32)])
def test_resampling_along_rows_around_the_tile(engine, mode, dtype):
    for width in 15, 17, 47:
        assert check("resample", random((2, 3, 7, 13), dtype), (5, width), mode)
    for width in 19, 38, 39:  # up to the most that two vectors span
        assert check("resample", random((2, 3, 7, width), dtype), (5, 19 - (width == 19)), mode)


@on("nvidia")
@pytest.mark.parametrize(("mode", "layout"), [("nearest", "ncdhw"), ("linear", "ndhwc")])
def test_resampling_up_and_down_in_three_dims(engine, mode, layout):
    assert check("resample", dnn.asarray(random((2, 4, 3, 1, 29), bfloat16), layout=layout), (7, 3, 12), mode)


@on("cpu")
def test_narrow_types_grow_along_their_rows(engine):
    check("resample", random((2, 3, 24, 32), np.float16), (25, 33), "linear")
