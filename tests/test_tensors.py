"""Making Tensors, and reading them back."""

import threading

import numpy as np
import pyopencl as cl
import pytest
from support import DTYPES, bfloat16, random

import ocl_dnn as dnn
from ocl_dnn.runtime import transfers

A = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
HOST_VIEWS = {
    "reversed": A[:, ::-1],
    "stepped": A[..., ::2],
    "transposed and stepped": A.T[::2],
    "fortran": np.asfortranarray(A),
    "broadcast": np.broadcast_to(A[:1, :, :1], (5, 3, 2)),
    "windows": np.lib.stride_tricks.sliding_window_view(A.ravel(), 3),
    "field": np.array([(1, 2.5), (3, 4.5)], "i1,f4")["f1"],
    "misaligned and read-only": np.frombuffer(b"\0" + A.tobytes(), np.float32, offset=1),
    "no dims": np.array(3, np.float32),
    "empty": A[:, :0].T,
}


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_makes_the_round_trip(dtype):
    values = random((3, 5), dtype)
    tensor = dnn.asarray(values)
    assert (tensor.shape, tensor.dtype, tensor.layout, tensor.ndim, tensor.size) == ((3, 5), dtype, "ab", 2, 15)
    np.testing.assert_array_equal(tensor.numpy(), values, strict=True)
    assert tensor.raw().dtype == np.uint8 and tensor.raw().tobytes() == values.tobytes()


@pytest.mark.parametrize("name", HOST_VIEWS)
def test_an_upload_follows_any_strides(name):
    np.testing.assert_array_equal(dnn.asarray(HOST_VIEWS[name]).numpy(), HOST_VIEWS[name], strict=True)


def test_a_dense_transposed_array_keeps_its_memory_order():
    tensor = dnn.asarray(A.transpose(0, 2, 1))
    assert tensor.layout == "acb" and tensor.raw().tobytes() == A.tobytes()
    np.testing.assert_array_equal(tensor.numpy(), A.transpose(0, 2, 1))


def test_kernels_see_the_strides_of_an_upload():
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert dnn.reorder(a.T, layout="ab").raw().view(np.float32).tolist() == [0, 3, 1, 4, 2, 5]
    assert dnn.reorder(a[:, ::-1]).raw().view(np.float32).tolist() == [2, 1, 0, 5, 4, 3]


@pytest.mark.parametrize("code", ["f2", "f4", "f8", "i4", "i8"])
def test_the_other_byte_order_is_converted(code):
    tensor = dnn.asarray(A.astype(np.dtype(code).newbyteorder()))
    np.testing.assert_array_equal(tensor.numpy(), A.astype(code), strict=True)


@pytest.mark.parametrize("value", [[[1, 2], [3, 4]], (1.5, 2), [True], [], 7, 2.5, np.float16(2), range(3)], ids=str)
def test_lists_and_numbers_are_read_as_numpy_reads_them(value):
    np.testing.assert_array_equal(dnn.asarray(value).numpy(), np.asarray(value), strict=True)


@pytest.mark.parametrize(
    ("values", "dtype", "expected"),
    [
        ([0.5, 1.5, -2.5, 300, -np.inf, np.nan], np.int8, [0, 2, -2, 127, -128, 0]),
        (np.array([-5, 200, 300], np.int16), np.uint8, [0, 200, 255]),
        (np.array([2**64 - 1, 2**53 + 1], np.uint64), np.int64, [2**63 - 1, 2**53 + 1]),
        ([1e30, -1e30], np.int64, [2**63 - 1, -(2**63)]),
        (np.array([2.5, 1e9], bfloat16), np.uint8, [2, 255]),
        ([65519.0, 65520.0], "float16", [65504, np.inf]),
        ([0, 0.25], bool, [False, True]),
    ],
)
def test_a_dtype_converts_host_data_as_a_store_does(values, dtype, expected):
    np.testing.assert_array_equal(dnn.asarray(values, dtype=dtype).numpy(), np.array(expected, dtype), strict=True)


@pytest.mark.parametrize("size", [10, 1 << 20, 5 << 20])
def test_host_and_device_data_are_independent(size):
    values = np.arange(size, dtype=np.int32)
    tensor = dnn.asarray(values)
    values[:] = -1
    tensor.numpy()[:] = -2
    assert np.array_equal(tensor.numpy(), np.arange(size))


def test_pinned_transfers_on_any_device():
    engine = dnn.default_engine().pretending()
    engine._transfers = transfers.PinnedTransfers(engine.queue, engine.pool)
    if engine.abilities.is_cpu:  # NVIDIA's driver crashed as this gate opened
        gate = cl.UserEvent(engine.context)  # so that the stages run out while all of them are still to be read
        cl.enqueue_barrier(engine.queue, wait_for=[gate])
        threading.Timer(0.1, gate.set_status, [cl.command_execution_status.COMPLETE]).start()
    tensors = []
    for first, size in enumerate((0, 3, 700_001, 20_000_003, 1000, 900_000)):
        array = np.arange(first, first + size, dtype=np.int32)
        tensors.append(dnn.asarray(array, engine=engine))
        array[:] = -1
    for first, tensor in enumerate(tensors):
        assert np.array_equal(tensor[1:].numpy(), np.arange(first + 1, first + tensor.size))


def test_a_tensor_is_copied_only_for_a_change():
    tensor = dnn.asarray(A)
    assert dnn.asarray(tensor) is tensor and dnn.asarray(tensor, dtype="float32", layout="ncw") is tensor
    changed = dnn.asarray(tensor, dtype=np.int32)
    np.testing.assert_array_equal(changed.numpy(), A.astype(np.int32), strict=True)


def test_zeros_clears_the_padding_too():
    tensor = dnn.zeros((2, 3, 2), np.float16, layout="nCw4c")
    assert (tensor.shape, tensor.dtype, tensor.layout) == ((2, 3, 2), np.float16, "aBc4b")
    assert tensor.raw().tolist() == [0] * 32


@pytest.mark.parametrize("shape", [3, np.int64(3), np.array(3), [3], np.array([3])], ids=repr)
def test_a_shape_is_spelled_as_in_numpy(shape):
    tensor = dnn.empty(shape)
    assert (tensor.shape, tensor.dtype) == ((3,), np.float32)


def test_empty_tensors_launch_nothing():
    x = dnn.zeros((0, 3, 2))
    program = dnn.compile(lambda x: (dnn.lrn(x), dnn.binary(x, np.ones(2), "add"), dnn.reorder(x, layout="nCw8c")), x)
    assert not program.kernels
    assert [y.numpy().shape for y in program(x)] == [(0, 3, 2)] * 3


def test_pythons_and_numpys_protocols():
    tensor = dnn.asarray(A)
    np.testing.assert_array_equal(np.asarray(tensor, np.float64), A.astype(np.float64), strict=True)
    assert len(tensor) == 2 and [row.numpy().tolist() for row in tensor] == A.tolist()
    one = tensor[0, 1, 1]
    assert (one.item(), int(one), float(one), bool(one), bool(tensor[0, 0, 0])) == (5, 5, 5.0, True, False)
    assert "shape=(2, 3, 4), dtype=float32, layout='abc'" in repr(tensor)
    with pytest.raises(TypeError, match="no length"):
        len(one)
