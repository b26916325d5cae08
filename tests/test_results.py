"""A result's shape, dtype and layout."""

import numpy as np
import pytest
from support import bfloat16

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import Job

f16, f32, f64, bf16 = np.float16, np.float32, np.float64, bfloat16
s8, u8, s32, s64 = np.int8, np.uint8, np.int32, np.int64


def tensor(dtype=f32, layout=None, shape=(2, 3, 4, 4)):
    return dnn.asarray(np.ones(shape, dtype)) if layout is None else dnn.empty(shape, dtype, layout=layout)


def planned(primitive, **arguments):
    """What a call returns, from a recording, which costs no kernel."""
    return Job(primitive, arguments).graph().result


def dtype_of(primitive, **arguments):
    result, twin = planned(primitive, **arguments), Job(primitive, arguments)(dnn.reference)
    assert (result.shape, result.dtype) == (twin.shape, twin.dtype)
    return result.dtype


@pytest.mark.parametrize(
    ("a", "b", "alg", "expected"),
    [
        (f16, f32, "add", f32),
        (f32, f64, "mul", f64),
        (f16, bf16, "add", f32),
        (bf16, s8, "add", bf16),
        (s8, f16, "max", f16),
        (s32, f32, "add", f64),
        (s8, s64, "sub", s64),
        (s8, u8, "add", s32),  # NumPy's int16 is no dtype of ours
        (u8, u8, "mul", u8),
        (s32, s32, "div", f32),
        (bool, bool, "add", bool),
        (bool, bool, "sub", s32),
        (bool, f16, "mul", f16),
        (f64, s8, "ge", bool),
    ],
)
def test_binary_promotes(a, b, alg, expected):
    assert dtype_of("binary", a=tensor(a), b=tensor(b), alg=alg) == expected
    assert dtype_of("binary", a=tensor(b), b=tensor(a), alg=alg) == expected


@pytest.mark.parametrize(
    ("dtype", "number", "expected"),
    [(f16, 1e9, f16), (f32, f64(2), f32), (bf16, 2, bf16), (s8, 1000, s8), (u8, 0.5, f32), (bool, 2, s32)],
)
def test_a_number_never_widens(dtype, number, expected):
    assert dtype_of("binary", a=tensor(dtype), b=number, alg="mul") == expected
    assert dtype_of("binary", a=number, b=tensor(dtype), alg="mul") == expected


@pytest.mark.parametrize(
    ("dtype", "primitive", "options", "expected"),
    [
        (f16, "eltwise", {"alg": "tanh"}, f16),
        (s8, "eltwise", {"alg": "relu"}, s8),
        (s8, "eltwise", {"alg": "relu", "alpha": 0.1}, f32),
        (s64, "eltwise", {"alg": "clip", "alpha": 0, "beta": np.inf}, s64),
        (u8, "eltwise", {"alg": "sqrt"}, f32),
        (bf16, "lrn", {}, bf16),
        (u8, "lrn", {}, f32),
        (bool, "reorder", {}, bool),
        (bool, "reorder", {"post_ops": [post.binary("add", 1)]}, s32),
        (u8, "reorder", {"post_ops": [post.dequantize(1)]}, f32),
        (u8, "reorder", {"post_ops": [post.binary("add", 1)]}, u8),
        (u8, "reorder", {"post_ops": [post.binary("add", 0.5)]}, f32),
        (f16, "reorder", {"post_ops": [post.binary("add", np.ones(4, f64))]}, f16),
        (f32, "reorder", {"post_ops": [post.quantize(0.1)], "dtype": "int8"}, s8),
        (f32, "binary", {"b": 0, "alg": "gt", "post_ops": [post.binary("mul", 0.5)]}, f32),
    ],
)
def test_the_first_inputs_dtype_stays_unless_values_would_be_lost(dtype, primitive, options, expected):
    assert dtype_of(primitive, **{"a" if primitive == "binary" else "x": tensor(dtype)}, **options) == expected


@pytest.mark.parametrize("layout", ["nhwc", "nChw8c"])
def test_the_first_input_gives_the_layout(layout):
    x, other = tensor(layout=layout), tensor(layout="chwn")
    results = [
        planned("eltwise", x=x, alg="relu", post_ops=[post.binary("add", other)]),
        planned("eltwise_backward", diff_dst=x, alg="relu", src=other),
        planned("binary", a=x, b=other, alg="add"),
        planned("binary", a=np.ones(4), b=x, alg="add"),
        planned("binary", a=2, b=x, alg="add"),
        planned("reorder", x=x[::-1, :, 1:], dtype=s8),
        *planned("lrn", x=x, training=True),
        planned("lrn_backward", diff_dst=x, src=other),
        planned("matmul", a=x, b=other),
    ]
    assert [result.layout for result in results] == [layout] * len(results)
    assert all(result.desc.is_dense for result in results)


def test_layout_overrides_it():
    assert planned("lrn", x=tensor(layout="nhwc"), layout="nChw16c").layout == "nChw16c"


def test_out_decides_dtype_and_layout_and_is_returned():
    out = dnn.empty((2, 2), s8, layout="ba")
    assert dnn.reorder([[0.4, 1], [2, 300]], out=out, dtype="int8", layout="ba") is out
    assert out.raw().tolist() == [0, 2, 1, 127]


def test_both_sides_of_binary_broadcast():
    assert planned("binary", a=tensor(shape=(3, 1, 5)), b=tensor(shape=(2, 1, 4, 1)), alg="add").shape == (2, 3, 4, 5)


@pytest.mark.parametrize(("dtype", "expected"), [(f16, f32), (f32, f32), (f64, f64)])
def test_the_workspace_is_never_narrow(dtype, expected):
    y, workspace = planned("lrn", x=tensor(dtype), training=True)
    assert (y.dtype, workspace.dtype, workspace.shape) == (dtype, expected, y.shape)
