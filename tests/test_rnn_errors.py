"""Bad input to RNNs is refused with its cause."""

from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import ocl_dnn as dnn
from ocl_dnn.cli.commands import app
from ocl_dnn.cli.networks import random_weights


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


LSTM, GRU = random_weights("lstm", 3, 5), random_weights("gru", 3, 5)
X, CODES = zeros(4, 2, 3), zeros(4, 2, 3, dtype=np.uint8)
INT8 = {"x": CODES, "weights": LSTM.quantize(), "scale": 0.1}
TORCH = {"weight_ih_l0": zeros(20, 3), "weight_hh_l0": zeros(20, 5)}


@pytest.mark.parametrize(
    ("weights", "changes", "cause"),
    [
        (LSTM, {"cell": "lstm; }"}, "cell is"),
        (LSTM, {"cell": "gru"}, r"layer has shape .* input, 3, hidden"),
        (LSTM, {"layer": None}, "layer must hold real numbers"),
        (LSTM, {"layer": zeros(1, 3, 3, 4, 5)}, "1 or 2 directions"),
        (LSTM, {"layer": zeros(1, 1, 3, 4, 0)}, "one hidden unit"),
        (LSTM, {"iter": zeros(1, 1, 4, 4, 5)}, r"iter has shape .* needs \(1, 1, 5, 4, 5\)"),
        (GRU, {"cell": "lbr_gru"}, r"bias has shape .* needs \(1, 1, 4, 5\)"),
        (LSTM, {"peephole": zeros(1, 1, 4, 5)}, "peephole has shape"),
        (LSTM, {"projection": zeros(1, 1, 5, 0)}, "projection has shape"),
        (GRU, {"projection": zeros(1, 1, 5, 5)}, "only an lstm has a projection"),
        (LSTM, {"layer": zeros(2, 1, 3, 4, 5), "iter": zeros(2, 1, 5, 4, 5), "bias": None}, "pass a list"),
        (LSTM, {"activation": "relu"}, "only a vanilla cell"),
        (LSTM, {"alpha": 0.1}, "only relu"),
        (LSTM, {"alpha": np.nan}, "alpha is nan"),
        (LSTM, {"bias": zeros(1, 1, 4, 5, dtype=np.int32)}, "bias is int32"),
        (LSTM, {"scale": 0.1}, "no int8 weights"),
        (LSTM.quantize(), {"scale": None}, "need scale="),
        (LSTM.quantize(), {"scale": zeros(5)}, r"shape \(4, 5\)"),
        (LSTM.quantize(), {"scale": 1e99}, "finite"),
        (LSTM.quantize(), {"iter": LSTM.iter}, "all int8 or all floats"),
    ],
)
def test_weights(weights, changes, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        replace(weights, **changes)


def test_quantizing_nan():
    with pytest.raises(dnn.InvalidArgument, match="NaN"):
        replace(LSTM, layer=LSTM.layer * np.nan).quantize()


@pytest.mark.parametrize("library", [dnn, dnn.reference], ids=["device", "reference"])
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": None}, "x is None"),
        ({"x": "text"}, "x must hold real numbers"),
        ({"x": X[0], "lengths": [9, 9]}, "steps, batch, width"),
        ({"x": zeros(4, 2, 7)}, "x is 7 wide"),
        ({"x": X.astype(np.int32)}, "x is int32"),
        ({"x": X.astype(np.float64)}, r"asarray\(weights.layer, dtype='float64'\)"),
        ({"weights": LSTM.layer}, "weights holds ndarray"),
        ({"weights": []}, "weights holds nothing"),
        ({"weights": [LSTM, GRU]}, "states must stack"),
        ({"weights": [LSTM, LSTM]}, r"output of weights\[0\] is 5 wide"),
        ({"h0": zeros(1, 2, 5)}, r"h0 has shape .* \(1, 1, 2, 5\)"),
        ({"h0": zeros(1, 1, 2, 5, dtype=np.uint8)}, "h0 is uint8"),
        ({"c0": np.zeros((1, 1, 2, 5))}, "c0 is float64"),
        ({"weights": GRU, "c0": zeros(1, 1, 2, 5)}, "only an lstm"),
        ({"direction": "bidirectional"}, "the weights have 1"),
        ({"direction": ["up"]}, "direction is"),
        ({"lengths": [5, 1]}, "holds 5; each must be from 0 to the 4 steps"),
        ({"lengths": [-1, 1]}, "holds -1"),
        ({"lengths": [1.5, 1]}, "must hold integers"),
        ({"lengths": [1]}, "must be 2 integers"),
        ({"attention": zeros(4, 2, 1)}, "takes no attention"),
        ({"weights": replace(GRU, cell="augru")}, "needs attention"),
        ({"weights": replace(GRU, cell="augru"), "attention": zeros(4, 2)}, "attention has shape"),
        ({"dtype": np.int8}, "dtype is int8"),
        ({"math": "fast"}, "math is"),
        ({"scale": 0.1}, "takes no scale"),
        ({"zero_point": 3}, "need scale="),
        (INT8 | {"scale": None}, "needs a scale"),
        (INT8 | {"scale": 0}, "scale is 0"),
        (INT8 | {"h_scale": np.inf}, "h_scale is inf"),
        (INT8 | {"zero_point": 256}, "zero_point is 256"),
        (INT8 | {"weights": LSTM}, r"weights.quantize\(\)"),
        (INT8 | {"training": True}, "inference only"),
    ],
)
def test_rnn(library, changes, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        library.rnn(**{"x": X, "weights": LSTM} | changes)


@pytest.mark.parametrize("library", [dnn, dnn.reference], ids=["device", "reference"])
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda run: (run(training=False), zeros(4, 2, 5)), "training=True"),
        (lambda run: (run().y, zeros(4, 2, 5)), "result is a"),
        (lambda run: (run(), zeros(4, 2, 3)), "diff_y has shape"),
        (lambda run: (run(), np.zeros((4, 2, 5))), "diff_y is float64"),
        (lambda run: (run(), None, zeros(1, 2, 5)), "diff_h has shape"),
        (lambda run: (run(), None, None, zeros(1, 1, 2, 5)), "only an lstm"),
    ],
)
def test_rnn_backward(library, call, cause):
    def run(training=True):
        return library.rnn(X, GRU, training=training)

    with pytest.raises(dnn.InvalidArgument, match=cause):
        # Recorded, the forward call builds no kernels.
        dnn.compile(lambda: library.rnn_backward(*call(run)))


def test_the_references_workspace_does_not_serve_the_device():
    with pytest.raises(dnn.InvalidArgument, match=r"comes from reference\.rnn"):
        dnn.rnn_backward(dnn.reference.rnn(X, GRU, training=True), None)


@pytest.mark.parametrize(
    ("state_dict", "prefix", "cause"),
    [
        ([], "", r"pass module.state_dict\(\)"),
        (TORCH, "lstm.", "no key"),
        (TORCH | {"weight_g": zeros(1)}, "", "'weight_g' is no parameter"),
        (TORCH | {"bias_ih_l0": zeros(20)}, "", "lacks 'bias_hh_l0'"),
        (TORCH | {"weight_ih_l2": zeros(20, 5)}, "", "lacks 'weight_hh_l1'"),
        (TORCH | {"weight_ih_l0_reverse": zeros(20, 4), "weight_hh_l0_reverse": zeros(20, 5)}, "", "has shape"),
        (TORCH | {"weight_hh_l0": zeros(10, 5)}, "", "fit none"),
    ],
)
def test_from_torch(state_dict, prefix, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        dnn.RNNWeights.from_torch(state_dict, prefix)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("8x4", "STEPSxBATCHxWIDTH"), ("8x4x2 hidden=0", "hidden is 0"), ("8x4x2 --chain relu", "takes no chain")],
)
def test_the_command(line, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        CliRunner().invoke(app, ["source", "rnn", *line.split()], catch_exceptions=False)
