"""A bad call raises an error that names its cause, before anything is written."""

import numpy as np
import pytest

import ocl_dnn as dnn
from ocl_dnn import post

X, Q = np.ones((2, 3, 4), np.float32), np.ones((4, 4), np.int8)
RELU = post.eltwise("relu")

# Each runs on the library and on the reference.
BAD_CALLS = {
    "x is None": lambda lib: lib.eltwise(None, "relu"),
    "x must hold real numbers; it is a str": lambda lib: lib.eltwise("relu", X),
    "x must hold real numbers; it is a ndarray of complex64": lambda lib: lib.reorder(X * 1j),
    "b is not an array": lambda lib: lib.binary(X, [[1], [1, 2]], "add"),
    "src is a masked array": lambda lib: lib.lrn_backward(X, np.ma.array(X)),
    "the dtype of bias is uint16": lambda lib: lib.matmul(Q, Q, np.ones(4, np.uint16)),
    "a post-op's operand must hold real numbers": lambda lib: lib.reorder(X, post_ops=[post.binary("add", {})]),
    "has 7 dims; the limit is 6": lambda lib: lib.reorder(np.ones((1,) * 7)),
    "must fit in int64": lambda lib: lib.binary(X, 2**63, "add"),
    "alg is 'gelu'; it must be one of abs, clip": lambda lib: lib.eltwise(X, "gelu"),
    "alg is ['relu']": lambda lib: lib.eltwise(X, ["relu"]),
    "alg is 'power'; it must be one of add, sub": lambda lib: lib.binary(X, X, "power"),
    "alpha is 2, but tanh takes no alpha": lambda lib: lib.eltwise(X, "tanh", 2),
    "beta is 1, but relu takes no beta": lambda lib: lib.eltwise(X, "relu", 0, 1),
    "clip needs both alpha and beta": lambda lib: lib.eltwise(X, "clip", 0),
    "clip needs alpha <= beta, not 6 and 0": lambda lib: lib.eltwise(X, "clip", 6, 0),
    "soft_relu divides by it": lambda lib: lib.eltwise(X, "soft_relu", 0),
    "alpha is nan; it must be a number": lambda lib: lib.eltwise(X, "relu", float("nan")),
    "alpha is '0.1'; it must be a number": lambda lib: lib.eltwise(X, "relu", "0.1"),
    "alpha is array([1, 2]); it must be a number": lambda lib: lib.eltwise(X, "relu", np.array([1, 2])),
    "0; it must be a number": lambda lib: lib.eltwise(X, "relu", 10**400),
    "alpha is inf; it must be a finite number": lambda lib: lib.eltwise(X, "elu", np.inf),
    "exactly one of src= and dst=": lambda lib: lib.eltwise_backward(X, "relu"),
    "needs exactly one of src=": lambda lib: lib.eltwise_backward(X, "relu", src=X, dst=X),
    "gelu_erf needs src=": lambda lib: lib.eltwise_backward(X, "gelu_erf", dst=X),
    "negative alpha needs src=": lambda lib: lib.eltwise_backward(X, "elu", -1, dst=X),
    "src has shape (3, 4), but diff_dst has (2, 3, 4)": lambda lib: lib.eltwise_backward(X, "relu", src=X[0]),
    "a has shape (2, 3, 4) and b has (3,), which do not": lambda lib: lib.binary(X, np.ones(3), "add"),
    "LRN takes shape (N, C)": lambda lib: lib.lrn(X[0, 0]),
    "size is 0; it must be an integer from 1": lambda lib: lib.lrn(X, 0),
    "size is 5.0; it must be an integer": lambda lib: lib.lrn(X, 5.0),
    "size is True": lambda lib: lib.lrn(X, True),
    "k is -1; it must be a finite number of at least 0": lambda lib: lib.lrn(X, k=-1),
    "mode is 'spatial'; it must be one of across, within": lambda lib: lib.lrn(X, mode="spatial"),
    "diff_dst has shape (3, 4), but src has": lambda lib: lib.lrn_backward(X[0], X),
    "workspace has shape (3, 4)": lambda lib: lib.lrn_backward(X, X, workspace=X[0]),
    "workspace holds float16": lambda lib: lib.lrn_backward(X, X, workspace=X.astype(np.float16)),
    "compensation is 'u8s8'": lambda lib: lib.reorder(Q, compensation="u8s8"),
    "belongs to int8 weights, but the result is float32": lambda lib: lib.reorder(X, compensation=["s8s8"]),
    "weights of shape (g, o, i, ...)": lambda lib: lib.reorder(Q, compensation="s8s8", groups=True),
    "out must come from a reorder with the same": lambda lib: lib.reorder(Q, compensation="s8s8", out=dnn.asarray(Q)),
    "no extent may exceed": lambda lib: lib.matmul(np.ones((2**31, 0)), np.ones((0, 0))),
    "axis is 3; it must be an integer from -3 to 2": lambda lib: lib.softmax(X, 3),
    "axis is -1, but the tensor has no dims": lambda lib: lib.log_softmax(1.0),
    "scale has shape (3,), which does not broadcast to x's": lambda lib: lib.layer_norm(X, np.ones(3)),
    "eps is -1; it must be a finite number of at least 0": lambda lib: lib.rms_norm(X, eps=-1),
    "groups is 2, which does not divide the 3 channels": lambda lib: lib.group_norm(X, 2),
    "shift has shape (4,); it must be (3,), one per channel": lambda lib: lib.group_norm(X, 3, shift=np.ones(4)),
    "batch_norm takes shape (N, C, ...), not (4,)": lambda lib: lib.batch_norm(X[0, 0], X[0, 0], X[0, 0]),
    "var is None": lambda lib: lib.batch_norm(X, np.ones(3), None),
    "alg is 'median'; it must be one of sum": lambda lib: lib.reduce(X, "median"),
    "axes is (0, -3), which names a dim twice": lambda lib: lib.reduce(X, "sum", (0, -3)),
    "there is no argmax over its axes (1,)": lambda lib: lib.reduce(X[:, :0], "argmax", 1),
    "pool takes shape (N, C) with 1 to 3 spatial dims": lambda lib: lib.pool(Q, "max", 2),
    "kernel is (2, 2); it must be one value, or 1 of them": lambda lib: lib.pool(X, "max", (2, 2)),
    "stride is 0; it must be an integer from 1": lambda lib: lib.pool(X, "max", 2, 0),
    "padding is 2; it must be less than the window's span": lambda lib: lib.pool(X, "avg", 2, padding=2),
    "padding is 'valid'; it must be one of same": lambda lib: lib.pool(X, "avg", 2, padding="valid"),
    "the window spans (5,), more than": lambda lib: lib.pool(X, "avg", 3, dilation=2),
    "mode is 'cubic'; it must be one of nearest, linear": lambda lib: lib.resample(X, 8, "cubic"),
    "size is 1.5; it must be an integer": lambda lib: lib.resample(X, 1.5),
    "condition holds float32": lambda lib: lib.where(X, X, X),
    "condition has shape (4, 4) and a has (2, 3, 4) and b has ()": lambda lib: lib.where(Q, X, 0),
    "tensors is empty": lambda lib: lib.concat([]),
    "tensors is a ndarray; it must be a list": lambda lib: lib.concat(X),
    "an item of tensors must hold real numbers": lambda lib: lib.concat([X, "x"]),
    "tensors[1] has shape (2, 3, 2) and tensors[0] has (2, 3, 4)": lambda lib: lib.concat([X, X[..., :2]], 1),
    "or a pair for each of the 3 dims": lambda lib: lib.pad(X, [(1, 1), (2, 2)]),
    "a width is -1": lambda lib: lib.pad(X, (1, -1)),
    "value must be a number": lambda lib: lib.pad(X, 1, value=[1, 2]),
    "mode 'edge' cannot widen an empty dim": lambda lib: lib.pad(X[:0], 1, "edge"),
    "indices holds float32": lambda lib: lib.gather(X, X),
    "index -4 is outside axis 1, whose extent is 3": lambda lib: lib.gather(X, [0, -4], 1),
    "every index is outside axis 0": lambda lib: lib.gather(X[:0], dnn.asarray([0])),
    "dtype is float31; it must be one of float32, float16": lambda lib: lib.reorder(X, dtype="float31"),
    "layout 'nhwc' has 4 dims, but the tensor has 3": lambda lib: lib.reorder(X, layout="nhwc"),
    "post_ops must be a list of stages": lambda lib: lib.reorder(X, post_ops=["relu"]),
    "stages made by ocl_dnn.post": lambda lib: lib.reorder(X, post_ops=post.sum),
    "limit of 64 stages": lambda lib: lib.reorder(X, post_ops=[RELU] * 65),
    "33 post-ops have tensor operands": lambda lib: lib.reorder(X, post_ops=[post.binary("add", X)] * 33),
    "the zero_point of post-op 1 is None": lambda lib: lib.reorder(X, post_ops=[RELU, post.dequantize(1, None)]),
    "operand of post-op 0 has shape (3,), which does": lambda lib: lib.reorder(X, post_ops=[post.prelu([1, 2, 3])]),
    "not broadcast to the result's (3, 4)": lambda lib: lib.reorder(X[0], post_ops=[post.binary("add", X)]),
    "ends in quantize needs dtype= or out=": lambda lib: lib.reorder(X, post_ops=[post.quantize(0.1)]),
    "post.sum adds what out held": lambda lib: lib.reorder(X, post_ops=[post.sum()]),
}
# Each is given an int8 `out` of Q's shape.
BAD_OUTS = {
    "out has shape (4, 4), but the result has (4,)": lambda lib, out: lib.reorder(Q[0], out=out),
    "dtype is uint8, but out holds int8": lambda lib, out: lib.reorder(Q, dtype=np.uint8, out=out),
    "layout is 'ba', but out has ab": lambda lib, out: lib.reorder(Q, layout="ba", out=out),
    "read out's int8 as int32": lambda lib, out: lib.reorder(Q, post_ops=[post.sum(dtype=np.int32)], out=out),
    "post-op 1 has shape (3,)": lambda lib, out: lib.reorder(out.T, post_ops=[RELU, post.prelu([1, 2, 3])], out=out),
}
OTHER_MISTAKES = {
    "out is a ndarray; it must be a Tensor": lambda: dnn.reorder(X, out=X),
    "alg is 'add'; it must be one of abs": lambda: post.eltwise("add"),
    "alpha is [1]": lambda: post.eltwise("relu", [1]),
    "alg is 'relu'; it must be one of add": lambda: post.binary("relu", 1),
    "dtype is complex64": lambda: post.sum(dtype="complex64"),
    "a must hold real numbers; it is a NoneType": lambda: dnn.asarray(None),
    "engine is 0; it must be an ocl_dnn.Engine": lambda: dnn.asarray(X, engine=0),
    "an extent of shape is -1": lambda: dnn.empty((2, -1)),
    "an extent of shape is 2.0": lambda: dnn.zeros(2.0),
    "axes (0, 0, 1) are not a permutation": lambda: dnn.asarray(X).transpose(0, 0, 1),
    "axes (1,) are not a permutation of the 0 dims": lambda: dnn.asarray(1).transpose(1),
    "cannot reshape (2, 3, 4) to (5, -1)": lambda: dnn.asarray(X).reshape(5, -1),
    "cannot reshape (2, 3, 4) to (-1, -1)": lambda: dnn.asarray(X).reshape(-1, -1),
    "as indices, not list": lambda: dnn.asarray(X)[[0, 1]],
    "as indices, not bool": lambda: dnn.asarray(X)[True],
    "bad slice for dim 1": lambda: dnn.asarray(X)[:, ::0],
    "has 7 dims": lambda: dnn.asarray(X)[None, None, None, None],
    "shape (2, 3, 4) is not a single value": lambda: bool(dnn.asarray(X)),
    "without a copy": lambda: np.asarray(dnn.asarray(X), copy=False),
    "cannot describe the blocked layout aBc8b": lambda: dnn.empty(X.shape, layout="nCw8c").to_pyopencl(),
    "with compensation have no views": lambda: dnn.reorder(Q, compensation="s8s8")[1:],
    "out has compensation": lambda: dnn.reorder(Q, out=dnn.reorder(Q, compensation="s8s8")),
    "fn is 3; it must be callable": lambda: dnn.compile(3),
    "implementation is 'best'; it must be one of": lambda: dnn.compile(dnn.lrn, X, implementation="best"),
    "what fn returns must hold real numbers": lambda: dnn.compile(object),
    "queue is 'gpu'; it must be a pyopencl.CommandQueue": lambda: dnn.Engine(queue="gpu"),
}


def assert_refused(cause, call, *arguments):
    with pytest.raises(dnn.InvalidArgument) as caught:
        call(*arguments)
    assert cause in str(caught.value)


@pytest.mark.parametrize("cause", BAD_CALLS)
def test_a_bad_call(cause):
    for library in dnn, dnn.reference:
        assert_refused(cause, BAD_CALLS[cause], library)


@pytest.mark.parametrize("cause", BAD_OUTS)
def test_a_bad_call_leaves_out_alone(cause):
    before = np.arange(-8, 8, dtype=np.int8).reshape(4, 4)
    out = dnn.asarray(before)
    for library in dnn, dnn.reference:
        assert_refused(cause, BAD_OUTS[cause], library, out)
    np.testing.assert_array_equal(out.numpy(), before)


@pytest.mark.parametrize("cause", OTHER_MISTAKES)
def test_another_mistake(cause):
    assert_refused(cause, OTHER_MISTAKES[cause])


def test_a_good_call_does_not_excuse_an_equal_bad_one():
    dnn.lrn(X[:0], 1)
    assert_refused("size is 1.0", dnn.lrn, X[:0], 1.0)


def test_tensors_of_two_engines_do_not_mix():
    here, there = dnn.asarray(X), dnn.asarray(X, engine=dnn.default_engine().pretending())
    assert_refused("b belongs to another engine", dnn.binary, here, there, "add")
    assert_refused("out belongs to another engine", lambda: dnn.reorder(here, out=there))


def test_what_the_device_cannot_do_gives_each_implementations_reason():
    with dnn.default_engine().pretending(fp64=False), pytest.raises(dnn.Unsupported) as caught:
        dnn.lrn(X.astype(np.float64))
    for name in "registers", "loops":
        assert f"{name} refused: the device has no float64" in str(caught.value)


def test_the_errors_family():
    for kind in dnn.InvalidArgument, dnn.Unsupported, dnn.DeviceError, dnn.OutOfMemory:
        assert issubclass(kind, dnn.Error)
    assert issubclass(dnn.InvalidArgument, ValueError) and issubclass(dnn.OutOfMemory, MemoryError)
