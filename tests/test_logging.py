"""The log's line for each dispatch."""

import logging

import numpy as np

import ocl_dnn as dnn

X = np.ones((2, 64, 3), np.float32)


def wide_lrn(x):
    return dnn.lrn(x, size=99, post_ops=[dnn.post.eltwise("relu")])


def test_each_dispatch_names_its_problem_its_implementation_and_the_refusals(caplog):
    program = dnn.compile(wide_lrn, X)
    wide_lrn(X)
    with caplog.at_level(logging.DEBUG, "ocl_dnn"):
        wide_lrn(X)
        program(X)
    eager, compiled = caplog.record_tuples
    assert eager == compiled and eager[:2] == ("ocl_dnn.dispatch", logging.DEBUG)
    assert eager[2].startswith(
        "lrn float32[2x64x3]:abc -> float32[2x64x3]:abc chain relu:0: ran loops; registers refused: the window"
    )


def test_the_library_is_silent_by_default(caplog, capsys):
    wide_lrn(X)
    assert not caplog.records and capsys.readouterr() == ("", "")
