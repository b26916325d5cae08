"""Threads and processes."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from process_support import output, start
from support import random

import ocl_dnn as dnn

POOLS = """
import multiprocessing
import numpy as np
import ocl_dnn as dnn

def relu(x):
    return dnn.eltwise(x, "relu")

def attempt(name):
    try:
        return CALLS[name]()
    except dnn.DeviceError as error:
        return "refused" if "spawn" in str(error) else error

def in_child(method, *names):
    with multiprocessing.get_context(method).Pool(1) as pool:
        print(method, *pool.map_async(attempt, names).get(120))

X = np.float32([-1, 2])
CALLS = {"call": lambda: relu(X).numpy()}

if __name__ == "__main__":
    in_child("fork", "call")
    x, program = dnn.asarray(X), dnn.compile(relu, X)
    CALLS |= {"read": x.numpy, "program": lambda: program(x), "finish": x.engine.finish, "engine": dnn.Engine}
    in_child("fork", *CALLS)
    in_child("spawn", "call")
    print("parent", program(x).numpy())
"""


@pytest.fixture
def restless_threads():
    """Python switches threads as often as it can."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)


def scaled_twice(x, factor):
    return dnn.binary(dnn.binary(x, factor, "mul"), 2, "mul")


@pytest.mark.parametrize("compiled", [False, True])
def test_threads_get_the_bits_of_a_serial_run(restless_threads, compiled):
    """They share kernels, but not data, numbers or offsets."""
    program = dnn.compile(lambda x: scaled_twice(x, 3), random((32,)))

    def work(thread):
        values = random((200, 32 + 32 * (thread % 2)), seed=thread)
        rows = dnn.asarray(values)
        results = [program(row) if compiled else scaled_twice(row, thread) for row in rows]
        return np.stack([result.numpy() for result in results]), values * (3 if compiled else thread) * 2

    with ThreadPoolExecutor(4) as pool:
        for got, expected in pool.map(work, range(1, 5)):
            np.testing.assert_array_equal(got, expected)


def test_a_recording_does_not_catch_another_threads_calls():
    values, seen = random((32,)), []

    def fn(x):
        thread = threading.Thread(target=lambda: seen.append(scaled_twice(values, 2).numpy()))
        thread.start()
        thread.join()
        return scaled_twice(x, 1)

    np.testing.assert_array_equal(dnn.compile(fn, values)(values), 2 * values)
    np.testing.assert_array_equal(seen, [4 * values])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the system cannot fork")
def test_a_process_pool_works_or_is_refused_but_never_hangs(tmp_path):
    (script := tmp_path / "pools.py").write_text(POOLS)
    assert output(start(script)).splitlines() == [
        "fork [0. 2.]",
        "fork refused refused refused refused refused",
        "spawn [0. 2.]",
        "parent [0. 2.]",
    ]
