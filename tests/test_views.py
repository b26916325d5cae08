"""Slicing, transposing and reshaping."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices
from support import packed, random

import ocl_dnn as dnn

A = random((2, 6, 4))


def seen_by_strides(tensor):
    """A view's values through its offset and strides alone, which costs no kernel."""
    return dnn.reference.reorder(tensor.to_pyopencl())


def draw_reshape(data, size):
    extents = []
    for _ in range(data.draw(st.integers(0, 3))):
        extents.append(data.draw(st.sampled_from([n for n in range(1, size + 1) if size % n == 0])))
        size //= extents[-1]
    return data.draw(st.permutations([*extents, -1]))


@settings(max_examples=200)
@given(array_shapes(min_dims=0, max_dims=4, max_side=6), st.data())
def test_views_of_views_are_numpys(shape, data):
    array = random(shape)
    tensor = base = dnn.asarray(array)
    for _ in range(2):
        key = data.draw(basic_indices(array.shape, max_dims=6, allow_newaxis=True))
        array, tensor = np.asarray(array[key]), tensor[key]
        axes = data.draw(st.permutations(range(array.ndim)))
        array, tensor = array.transpose(axes), tensor.transpose(axes)
        if array.size and np.shares_memory(array, reshaped := array.reshape(target := draw_reshape(data, array.size))):
            array, tensor = reshaped, tensor.reshape(target)
        assert tensor.storage is base.storage
        np.testing.assert_array_equal(seen_by_strides(tensor), array, strict=True)


@pytest.mark.parametrize("key", [np.s_[1], np.s_[::-1, 1:5:2], np.s_[None, ..., -1], np.s_[:, 4:2]], ids=str)
def test_a_view_reads_back(key):
    view = dnn.asarray(A)[key]
    np.testing.assert_array_equal(view.numpy(), A[key], strict=True)
    np.testing.assert_array_equal(view.raw(), packed(A[key], view.layout))


def test_a_write_honours_the_offset():
    tensor = dnn.asarray([1, 2, 3], dtype=np.float32)
    dnn.reorder([7], out=tensor[2:])
    assert tensor.numpy().tolist() == [1, 2, 7]


def test_a_write_spares_what_lies_between():
    tensor, expected = dnn.asarray(A), A.copy()
    expected[:, ::-2, 1:3] = part = random((2, 3, 2))
    dnn.reorder(part, out=tensor[:, ::-2, 1:3])
    np.testing.assert_array_equal(tensor.numpy(), expected)


@pytest.mark.parametrize("axes", [(), (None,), (0, 2, 1), ((1, -1, 0),), (np.array([2, 0, 1]),)], ids=str)
def test_transpose_is_spelled_as_in_numpy(axes):
    np.testing.assert_array_equal(dnn.asarray(A).transpose(*axes).numpy(), A.transpose(*axes), strict=True)


def test_a_transpose_renames_the_layout():
    assert dnn.empty((1, 5, 7, 3)).transpose(0, 3, 1, 2).layout == "nhwc"
    assert dnn.empty((4, 20), layout="aB16b").T.layout == "bA16a"


def test_a_blocked_dim_is_sliced_in_whole_blocks():
    tensor = dnn.asarray(A, layout="nCw4c")
    np.testing.assert_array_equal(tensor[1:, 4:].numpy(), A[1:, 4:])
    np.testing.assert_array_equal(tensor[1:, :4].raw(), packed(A[1:, :4], tensor.layout))
    for key in 0, slice(3), slice(2, 6), slice(None, None, 2), slice(None, None, -1):
        with pytest.raises(dnn.InvalidArgument, match="whole blocks of 4"):
            tensor[:, key]


@pytest.mark.parametrize("layout", ["acb", "aBc4b"])
def test_a_reshape_that_must_copy_is_refused_as_out(layout):
    copy = dnn.asarray(A, layout=layout).reshape(2, -1)
    np.testing.assert_array_equal(copy.numpy(), A.reshape(2, -1), strict=True)
    for out in copy, copy[1], copy.T, copy.reshape(-1):
        with pytest.raises(dnn.InvalidArgument, match=r"a copy that reshape\(\) made"):
            dnn.reorder(np.zeros(out.shape), out=out)


def test_a_reshape_that_is_a_view_is_written_through():
    tensor = dnn.asarray(A)
    dnn.reorder(-A.ravel(), out=tensor.reshape(-1))
    np.testing.assert_array_equal(tensor.numpy(), -A)


def test_an_empty_tensor_reshapes():
    assert dnn.empty((0, 6)).T.reshape(2, 0, 3).numpy().shape == (2, 0, 3)


@pytest.mark.parametrize("key", [2, -3, (0, 6), (0, 0, 0, 0), (..., ...)], ids=str)
def test_an_index_out_of_range_is_also_an_index_error(key):
    with pytest.raises(IndexError, match=r"outside dim|does not fit 3 dims") as caught:
        dnn.empty(A.shape)[key]
    assert isinstance(caught.value, dnn.InvalidArgument)


def test_a_broadcast_is_a_view_that_cannot_be_written():
    values = random((3, 1))
    view = dnn.asarray(values).broadcast_to((2, 3, 16))
    np.testing.assert_array_equal(view.numpy(), np.broadcast_to(values, (2, 3, 16)), strict=True)
    with pytest.raises(dnn.InvalidArgument, match="may share memory"):
        dnn.eltwise(view, "relu", out=view)
    with pytest.raises(dnn.InvalidArgument, match="cannot broadcast"):
        view.broadcast_to((3, 16))
