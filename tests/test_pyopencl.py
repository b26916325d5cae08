"""Sharing memory, events and queues with pyopencl."""

import threading
from contextlib import contextmanager

import numpy as np
import pyopencl as cl
import pyopencl.array as cla
import pytest
from pyopencl.tools import ImmediateAllocator, MemoryPool
from support import random

import ocl_dnn as dnn

A = random((4, 64))
RELU = np.maximum(A, 0)


@pytest.fixture
def queue():
    return dnn.default_engine().queue


@pytest.fixture
def other_queue(queue):
    return cl.CommandQueue(queue.context)


@pytest.fixture(scope="module")
def foreign_queue():
    context = cl.Context([dnn.default_engine().device])
    yield cl.CommandQueue(context)


@pytest.fixture(params=["eager", "compiled"])
def relu(request):
    """It has run once, so that no build or first transfer stands between a call and its launch."""

    def function(x):
        return dnn.eltwise(x, "relu")

    chosen = function if request.param == "eager" else dnn.compile(function, A)
    chosen(A).numpy()
    return chosen


@contextmanager
def gate(queue):
    """Holds back what the queue is given, until the block ends; or until it is clear that the block waits for it."""
    event = cl.UserEvent(queue.context)
    cl.enqueue_barrier(queue, wait_for=[event])
    ended = threading.Event()

    def open_gate():
        ended.wait(60)
        event.set_status(cl.command_execution_status.COMPLETE)

    (keeper := threading.Thread(target=open_gate)).start()
    try:
        yield
    finally:
        ended.set()
        keeper.join()


def test_an_array_is_wrapped_without_a_copy(queue):
    array = cla.to_device(queue, A)
    tensor = dnn.asarray(array)
    array.set(-A)
    assert tensor.engine is dnn.default_engine()
    np.testing.assert_array_equal(tensor.numpy(), -A)


@pytest.mark.parametrize("key", [np.s_[1:], np.s_[2, 3:], np.s_[::-1, 1::2], np.s_[2:2]], ids=str)
@pytest.mark.parametrize("library", [dnn, dnn.reference])
def test_an_arrays_offset_and_strides_are_honoured(queue, library, key):
    np.testing.assert_array_equal(np.asarray(library.eltwise(cla.to_device(queue, A)[key], "relu")), RELU[key])


def test_a_transposed_array_keeps_its_order(queue):
    tensor = dnn.asarray(cla.to_device(queue, A).T)
    assert tensor.layout == "ba"
    np.testing.assert_array_equal(tensor.numpy(), A.T)


def test_an_array_serves_as_out(queue):
    array = cla.to_device(queue, A)
    dnn.eltwise(A[1], "relu", out=array[2])
    np.testing.assert_array_equal(array.get(), [A[0], A[1], RELU[1], A[3]])


def test_to_pyopencl_shares_a_views_memory():
    tensor = dnn.asarray(A)
    array = tensor[1:3].to_pyopencl()
    assert (array.shape, array.offset, array.dtype) == ((2, 64), 256, np.float32)
    array.set(-A[1:3])
    np.testing.assert_array_equal(tensor.numpy(), A * np.array([[1], [-1], [-1], [1]]))
    np.testing.assert_array_equal(tensor.T.to_pyopencl().get(), tensor.numpy().T)


def test_an_array_keeps_its_tensors_memory_alive():
    array = dnn.eltwise(A, "relu").to_pyopencl()
    dnn.eltwise(-A, "relu").numpy()
    np.testing.assert_array_equal(array.get(), RELU)


@pytest.mark.parametrize("origin", ["pyopencl", "ocl_dnn"])
def test_kernels_wait_for_an_arrays_events(queue, other_queue, relu, origin):
    array = cla.to_device(queue, -A) if origin == "pyopencl" else dnn.asarray(-A).to_pyopencl()
    tensor, source = dnn.asarray(array), cla.to_device(queue, A)
    with gate(other_queue):
        array.add_event(cl.enqueue_copy(other_queue, array.base_data, source.data, byte_count=A.nbytes))
        other_queue.flush()
        result = relu(tensor)
        queue.flush()
        assert array.events[-1].command_execution_status != cl.command_execution_status.COMPLETE
    np.testing.assert_array_equal(result.numpy(), RELU)


@pytest.mark.parametrize("shared", ["before", "after"])
def test_another_queue_waits_for_the_kernels(queue, other_queue, shared):
    x, out = dnn.asarray(A), dnn.eltwise(-A, "relu")
    copy = cla.empty(other_queue, A.shape, A.dtype)
    array = out.to_pyopencl() if shared == "before" else None
    with gate(queue):
        dnn.eltwise(x, "relu", out=out)
        array = out.to_pyopencl() if array is None else array
        copied = cl.enqueue_copy(other_queue, copy.data, array.data, byte_count=A.nbytes, wait_for=array.events)
        other_queue.flush()
        assert array.events[-1].command_execution_status != cl.command_execution_status.COMPLETE
    copied.wait()
    np.testing.assert_array_equal(copy.get(), RELU)


def test_events_do_not_pile_up(queue, relu):
    array = cla.to_device(queue, A)
    for _ in range(20):
        relu(array)
    assert len(array.events) == 1


def test_sub_buffers_that_overlap_are_told_apart(queue):
    shift = queue.device.mem_base_addr_align // 8
    values = random((1 << 16,))
    whole, count = cla.to_device(queue, values), values.size - shift // 4
    first, second = (
        cla.Array(queue, count, np.float32, data=whole.data.get_sub_region(start, 4 * count)) for start in (0, shift)
    )
    dnn.eltwise(first, "relu", out=second)
    np.testing.assert_array_equal(second.get(), np.maximum(values[:count], 0))


def test_a_buffer_over_misaligned_host_memory(queue):
    host = np.concatenate([[0], A.ravel()], dtype=np.float32)[1:]
    buffer = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=host)
    np.testing.assert_array_equal(dnn.eltwise(cla.Array(queue, A.shape, A.dtype, data=buffer), "relu").numpy(), RELU)


def test_an_engine_adopts_a_queue(foreign_queue):
    array = cla.to_device(foreign_queue, A)
    with dnn.Engine(queue=foreign_queue) as engine:
        result = dnn.eltwise(array, "relu")
    assert (engine.queue, engine.context, result.engine) == (foreign_queue, foreign_queue.context, engine)
    np.testing.assert_array_equal(result.to_pyopencl().get(), RELU)


def test_an_array_of_another_context_brings_its_own_engine(foreign_queue):
    array = cla.to_device(foreign_queue, A)
    result = dnn.eltwise(array, "relu")
    assert result.engine.queue == foreign_queue and dnn.asarray(array).engine is result.engine
    np.testing.assert_array_equal(result.numpy(), RELU)
    with pytest.raises(dnn.InvalidArgument, match="b lives in another OpenCL context"):
        dnn.binary(dnn.asarray(A), array, "add")


def test_a_queue_must_run_in_order(queue):
    flag = cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE
    if not queue.device.queue_properties & flag:
        pytest.skip("the device has no out-of-order queues")
    with pytest.raises(dnn.InvalidArgument, match="in-order"):
        dnn.Engine(queue=cl.CommandQueue(queue.context, properties=flag))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dtype": np.int16}, "the dtype of a is int16"),
        ({"dtype": np.dtype(np.float32).newbyteorder()}, "native byte order"),
        ({"offset": 2}, "whole elements"),
        ({"strides": (6,)}, "whole elements"),
        ({"offset": A.nbytes - 4}, "outside its buffer"),
        ({"strides": (-4,)}, "outside its buffer"),
    ],
)
def test_an_array_that_cannot_be_wrapped(queue, options, cause):
    array = cla.Array(queue, 2, **{"dtype": np.float32, **options}, data=cla.to_device(queue, A).data)
    with pytest.raises(dnn.InvalidArgument, match=cause):
        dnn.asarray(array)


def test_an_out_whose_elements_coincide_is_refused(queue):
    array = cla.Array(queue, (3, 3), np.float32, strides=(4, 4), data=cla.to_device(queue, A).data)
    with pytest.raises(dnn.InvalidArgument, match="may share memory"):
        dnn.reorder(np.ones((3, 3)), out=array)


def test_a_shared_tensor_may_be_dropped_while_another_queue_has_yet_to_read_it(other_queue):
    engine, read = dnn.default_engine().pretending(), np.empty_like(A)
    tensor = dnn.eltwise(dnn.asarray(A, engine=engine), "relu")
    memory = tensor.to_pyopencl().base_data.int_ptr
    engine.finish()
    with gate(other_queue):
        done = cl.enqueue_copy(other_queue, read, tensor.to_pyopencl().base_data, is_blocking=False)
        del tensor
        later = [dnn.zeros(A.shape, engine=engine) for _ in range(4)]
        engine.release_memory()
        later += [dnn.zeros(A.shape, engine=engine) for _ in range(4)]
        assert memory not in [tensor.storage.buffer.int_ptr for tensor in later]
    done.wait()
    np.testing.assert_array_equal(read, RELU)


def test_an_array_stays_out_of_its_pool_until_our_kernels_are_done(queue, other_queue, relu):
    pool = MemoryPool(ImmediateAllocator(other_queue))
    array = cla.to_device(other_queue, A, allocator=pool)
    with gate(queue):
        result = relu(array)
        del array
        assert pool.active_blocks == 1
    result.engine.finish()
    assert pool.active_blocks == 0
    np.testing.assert_array_equal(result.numpy(), RELU)
