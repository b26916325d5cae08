"""The NumPy twins as an interface."""

import inspect

import numpy as np
import pytest
from process_support import run, without_drivers
from support import random

import ocl_dnn as dnn
from ocl_dnn import post

PRIMITIVES = [
    name
    for name in dnn.__all__
    if inspect.isfunction(getattr(dnn, name))
    and (name.startswith("rnn") or "out" in inspect.signature(getattr(dnn, name)).parameters)
]


def test_every_primitive_has_a_twin():
    assert sorted(PRIMITIVES) == sorted(dnn.reference.__all__)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_a_twin_has_the_same_parameters(name):
    ours, twins = (inspect.signature(getattr(library, name)).parameters for library in (dnn, dnn.reference))
    assert list(ours.values()) == list(twins.values())


@pytest.mark.parametrize("make", [np.array, dnn.asarray, lambda values: dnn.asarray(values).to_pyopencl()])
def test_out_is_read_and_left_unchanged(make):
    out = make(np.array([10, 20], np.int8))
    result = dnn.reference.reorder(make([1.0, 200.0]), post_ops=[post.sum(2)], out=out)
    np.testing.assert_array_equal(result, np.array([21, 127], np.int8), strict=True)
    assert dnn.asarray(out).numpy().tolist() == [10, 20]


def test_a_result_is_a_fresh_array():
    x = random((3,))
    result = dnn.reference.reorder(x)
    assert type(result) is np.ndarray and result.flags.writeable and not np.shares_memory(result, x)


def test_the_chain_runs_in_float64():
    chain = [post.binary("add", 2.0**30), post.binary("sub", 2.0**30)]
    assert dnn.reference.reorder(np.ones(1, np.float32), post_ops=chain).tolist() == [1]


def test_lrn_backward_is_the_gradient_of_lrn():
    x, dy, step = (random((1, 5, 3, 4), np.float64, seed) for seed in range(3))
    for mode in "across", "within":
        parameters = (4, 2.0, 0.75, 1.0, mode)
        above, below = (dnn.reference.lrn(x + sign * 1e-5 * step, *parameters) for sign in (1, -1))
        gradient = dnn.reference.lrn_backward(dy, x, *parameters)
        assert np.vdot(gradient, step) == pytest.approx(np.vdot(dy, above - below) / 2e-5, rel=1e-7)


def test_the_twins_need_no_device(tmp_path):
    assert run("print(dnn.reference.eltwise([-1.0, 2.0], 'relu'))", **without_drivers(tmp_path)) == "[0. 2.]"
