"""The pool: running out of memory, and reusing it."""

import gc
from unittest.mock import Mock

import numpy as np
import pyopencl as cl
import pytest

import ocl_dnn as dnn

X = np.arange(1 << 16, dtype=np.float32)


def plus_one(x):
    return dnn.binary(x, 1, "add")


def test_too_large_a_tensor_fails_at_once_and_the_engine_goes_on():
    too_many = dnn.default_engine().device.max_mem_alloc_size + 1
    for make in lambda: dnn.empty(too_many, np.uint8), lambda: dnn.asarray(np.broadcast_to(np.uint8(0), too_many)):
        with pytest.raises(dnn.OutOfMemory, match=f"{too_many} bytes exceed"):
            make()
    np.testing.assert_array_equal(plus_one(X).numpy(), X + 1)


def test_the_largest_allocation_works_and_a_larger_result_fails():
    with dnn.default_engine().pretending(max_allocation=X.nbytes):
        np.testing.assert_array_equal(plus_one(X).numpy(), X + 1)
        for call in lambda: dnn.reorder(X, dtype=np.int64), lambda: dnn.compile(lambda: dnn.empty(X.size + 1)):
            with pytest.raises(dnn.OutOfMemory, match=f"largest allocation of {X.nbytes}"):
                call()


def test_a_drivers_failure_to_allocate_is_out_of_memory():
    engine = dnn.default_engine().pretending()
    record = cl._cl._ErrorRecord("clCreateBuffer", cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE, "")
    engine.pool._pool = Mock(allocate=Mock(side_effect=cl.MemoryError(record)))
    with pytest.raises(dnn.OutOfMemory, match="could not allocate 400 bytes"):
        dnn.empty(100, engine=engine)


def test_temporaries_may_be_dropped_before_their_kernels_run():
    results = []
    for step in range(20):
        results.append(plus_one(plus_one(plus_one(X + step))))
        dnn.asarray(-X)
        gc.collect(0)
    for step, result in enumerate(results):
        np.testing.assert_array_equal(result.numpy(), X + step + 3)


def test_a_program_may_be_dropped_before_its_kernels_run():
    result = dnn.compile(lambda: plus_one(plus_one(X)))()
    gc.collect()
    dnn.asarray(-X)
    np.testing.assert_array_equal(result.numpy(), X + 2)


def test_freed_memory_is_reused_and_can_be_given_back():
    with dnn.default_engine().pretending() as engine:
        x = dnn.asarray(X)
        for _ in range(50):
            x = plus_one(x)
    np.testing.assert_array_equal(x.numpy(), X + 50)
    assert engine.pool._pool.managed_bytes <= 3 * X.nbytes
    del x
    engine.release_memory()
    assert engine.pool._pool.managed_bytes == 0
