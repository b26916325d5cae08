"""A sample of ONNX's node cases, and what those leave out. `python -m benchmarks.onnx_cases` runs them all."""

import numpy as np
import onnx
import pytest
from onnx_support import agrees, model
from support import ON_GPU, assert_close, random

from benchmarks.onnx_cases import node_cases, outcome
from ocl_dnn.onnx import Session

SAMPLE = [
    *(
        "averagepool_2d_same_lower",
        "center_crop_pad_crop_and_pad",
        "convtranspose_output_shape",
        "if",
        "lrn",
        "hannwindow",
    ),
    *("einsum_batch_diagonal", "gathernd_example_int32_batch_dim1", "scan9_sum", "scatternd_add"),
]
if np.lib.NumpyVersion(onnx.__version__) >= "1.24.0":
    SAMPLE += ["logsoftmax_small_log_probability_float32_axis_1_expanded"]
if ON_GPU:
    SAMPLE += ["attention_3d_causal", "dynamicquantizelinear", "gemm_all_attributes", "top_k_smallest"]


def test_a_sample_of_the_node_cases():
    cases = {case.name: case for case in node_cases()}
    assert {name: outcome(cases[f"test_{name}"]) for name in SAMPLE} == dict.fromkeys(SAMPLE, ("passed", ""))


@pytest.mark.parametrize(
    ("node", "gates"),
    [
        ('y, h, c = LSTM<hidden_size = 5, direction = "bidirectional">(x, w, r, b, lengths, h0, h0, p)', 4),
        ('y, h = GRU<hidden_size = 5, direction = "bidirectional", linear_before_reset = 1>(x, w, r, b, lengths)', 3),
    ],
    ids=["LSTM", "GRU"],
)
def test_networks_with_random_weights_and_lengths(node, gates):
    weights = {"w": random((2, gates * 5, 2)), "r": random((2, gates * 5, 5)), "b": random((2, gates * 10))}
    text = f"(float[4, 3, 2] x, int32[3] lengths) => (float[4, 2, 3, 5] y, float[2, 3, 5] h) {{ {node} }}"
    proto = model(text, **weights, h0=random((2, 3, 5)), p=random((2, 15)))
    agrees(proto, {"x": random((4, 3, 2)), "lengths": np.int32([4, 1, 3])})


def test_casts_and_divisions_truncate_and_integers_wrap():
    proto = model("""(float[4] x) => (int8[4] y) <int32 by = {-2}> {
        whole = Cast<to = 6>(x)
        halved = Div(whole, by)
        y = Cast<to = 3>(halved)
    }""")
    agrees(proto, {"x": np.float32([7.9, -7.9, 1001, -601.5])})


@pytest.mark.parametrize(("parts", "node"), [(1, "STFT(x, step, window)"), (2, "STFT<onesided = 0>(x, step, , size)")])
def test_short_time_fourier_transforms(parts, node):
    x, window = random((2, 21, parts)), random((6,))
    proto = model(f"(float[2, 21, {parts}] x) => (float[2, 4, n, 2] y) {{ y = {node} }}", step=4, window=window, size=6)
    frames = np.lib.stride_tricks.sliding_window_view(x @ [1, 1j][:parts], 6, 1)[:, ::4]
    spectra = np.fft.rfft(frames.real * window) if parts == 1 else np.fft.fft(frames)
    assert_close(Session(proto).run(None, {"x": x})[0], np.float32(np.stack([spectra.real, spectra.imag], -1)))


def test_the_absolute_value_of_the_lowest_integer_wraps():
    agrees(model("() => (int8[3] y) { y = Abs(x) }", x=np.int8([-128, -127, 5])), {})


@pytest.mark.parametrize("condition", [[[True]], [[True], [False]]])
def test_a_where_that_always_takes_one_whole_side_is_no_call(condition):
    text = "(float[2, 4] x) => (float[2, 4] y) { y = Where(condition, x, zero) }"
    session = agrees(model(text, condition=condition, zero=np.float32(0)), {"x": random((2, 4))})
    assert ("where" in str(session.programs[0])) == (not np.all(condition))


def test_a_written_out_log_softmax_keeps_the_logarithm_of_a_near_certainty():
    proto = model("""(float[3] x) => (float[3] y) <int64[1] axes = {0}> {
        powers = Exp(x)
        total = ReduceSum(powers, axes)
        logarithm = Log(total)
        y = Sub(x, logarithm)
    }""")
    (y,) = Session(proto).run(None, {"x": [0, -18, -18]})
    np.testing.assert_allclose(y, [-2 * np.exp(-18), -18, -18], 1e-5)


def test_quantisation_rounds_before_it_adds_the_zero_point():
    proto = model("(float16[5] x) => (int8[5] y) { y = QuantizeLinear(x, s, z) }", 19, s=np.float16(1), z=np.int8(1))
    assert_close(Session(proto).run(None, {"x": [0.5, 1.5, 2.5, -0.5, 0.7]})[0], np.int8([1, 3, 3, 1, 2]))


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (9, "Slice<starts = [-9, 1], ends = [2, -1], axes = [2, 3]>(x)"),
        (13, "Slice(x, back, far, last, last)"),
        (9, "Pad<pads = [0, 0, 1, -1, 0, 0, 0, 2], value = 1.5>(x)"),
        (9, "Clip<min = -0.5>(x)"),
        (11, "Hardmax<axis = 2>(x)"),
        (9, 'Upsample<mode = "linear">(x, up)'),
        (10, "Resize(x, down)"),
        (13, 'Resize(x, "", down)'),
        (18, 'Resize<mode = "cubic", antialias = 1>(x, "", down)'),
        (13, "Tile(x, repeats)"),
    ],
)
def test_older_opsets_and_edges_on_constants(opset, node):
    """Most are folded on the host, and share the kernel that copies the result."""
    indices = {"back": [-99], "far": [-(2**63)], "last": [-1], "repeats": [1, 2, 1, 3]}
    scales = {"up": np.float32([1, 1, 1.5, 2]), "down": np.float32([1, 1, 0.6, 0.7])}
    text = f"() => (float[n, c, h, w] y) {{ y = {node} }}"
    agrees(model(text, opset, x=random((1, 2, 5, 6)), **indices, **scales), {})


def test_a_models_own_functions():
    proto = model("""(float[4] x) => (float[4] y) { y = local.Twice(x) }
        <domain: "local", opset_import: ["": 18]> Twice (a) => (b) { b = Add(a, a) }""")
    agrees(proto, {"x": random((4,))})
