"""Whatever `out` shares with an operand, the result is that of reading everything first."""

import logging

import numpy as np
import pytest
from support import assert_close, packed, random

import ocl_dnn as dnn
from ocl_dnn import post

# Large enough for many work-groups, so that a missed overlap would show.
A = random((256, 256))
# The view that is read, and the view that is written.
VIEWS = {
    "same": (lambda t: t, lambda t: t),
    "one ahead": (lambda t: t.reshape(-1)[:-1], lambda t: t.reshape(-1)[1:]),
    "one behind": (lambda t: t.reshape(-1)[1:], lambda t: t.reshape(-1)[:-1]),
    "reversed": (lambda t: t[::-1], lambda t: t),
    "transposed": (lambda t: t.T, lambda t: t),
    "interleaved": (lambda t: t[1::2], lambda t: t[::2]),
    "disjoint": (lambda t: t[:128], lambda t: t[128:]),
}


@pytest.fixture(params=["eager", "compiled"])
def run(request):
    """Calls a function on tensors, directly or as a program."""
    return lambda fn, *tensors: (fn if request.param == "eager" else dnn.compile(fn, *tensors))(*tensors)


@pytest.mark.parametrize("name", VIEWS)
def test_an_input(run, name):
    read, written = VIEWS[name]
    tensor, expected = dnn.asarray(A), A.copy()
    written(expected)[...] = 2 * read(A)
    run(lambda t: dnn.binary(read(t), 2, "mul", out=written(t)), tensor)
    np.testing.assert_array_equal(tensor.numpy(), expected)


def test_a_broadcast_operand_of_the_chain(run):
    tensor = dnn.asarray(A)
    run(lambda t: dnn.reorder(t, post_ops=[post.binary("sub", t[1])], out=t), tensor)
    np.testing.assert_array_equal(tensor.numpy(), A - A[1])


def test_a_primitive_that_reads_its_neighbours(run):
    tensor = dnn.asarray(A)
    run(lambda t: dnn.lrn(t, alpha=1, out=t), tensor)
    assert_close(tensor, dnn.reference.lrn(A, alpha=1))


def test_both_sides_of_a_product(run):
    values = A[:64, :64].round()
    tensor = dnn.asarray(values)
    run(lambda t: dnn.matmul(t, t, out=t), tensor)
    np.testing.assert_array_equal(tensor.numpy(), values @ values)


def test_a_blocked_view(run):
    tensor = dnn.asarray(A[:, :7], layout="aB4b")
    run(lambda t: dnn.binary(t[:-1], 2, "mul", out=t[1:]), tensor)
    np.testing.assert_array_equal(tensor.raw(), packed(np.concatenate([A[:1, :7], 2 * A[:-1, :7]]), tensor.layout))


def test_the_same_memory_under_a_wider_dtype():
    values = random((1 << 16,), np.int8)
    narrow = dnn.asarray(np.resize(values, 4 * values.size)).to_pyopencl()
    wide = narrow.view(np.float32)
    dnn.reorder(narrow[: values.size], out=wide)
    np.testing.assert_array_equal(wide.get(), values)


@pytest.mark.parametrize(("name", "launches"), [("same", 1), ("disjoint", 1), ("reversed", 2)])
def test_a_copy_is_made_only_where_it_is_needed(caplog, name, launches):
    read, written = VIEWS[name]
    tensor = dnn.asarray(A)
    with caplog.at_level(logging.DEBUG, "ocl_dnn.dispatch"):
        dnn.binary(read(tensor), 2, "mul", out=written(tensor))
    assert sum(record.name == "ocl_dnn.dispatch" for record in caplog.records) == launches
