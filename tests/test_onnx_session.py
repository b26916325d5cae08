"""Session: its interface, dynamic shapes, splits, half precision and refusals."""

import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnx_support import agrees, expected, model
from process_support import ROOT
from support import assert_close, random
from typer.testing import CliRunner

import ocl_dnn as dnn
from ocl_dnn.cli.commands import app
from ocl_dnn.onnx import Session, backend, segments
from ocl_dnn.onnx.table import operator_tables

BIAS = random((16,))
# Its shape arithmetic is what exporters write for x.view(x.size(0), -1, 16).
BIASED = """(float[batch, 32] x) => (float[batch, 2, 16] y, int64[2] size) {
    size = Shape(x)
    first = Constant<value_ints = [0]>()
    rest = Constant<value_ints = [-1, 16]>()
    rows = Gather(size, first)
    shape = Concat<axis = 0>(rows, rest)
    split = Reshape(x, shape)
    y = Add(split, bias)
}"""
X = random((3, 32))
Y = X.reshape(3, 2, 16) + BIAS


@pytest.fixture
def biased():
    return Session(model(BIASED, bias=BIAS))


def test_inputs_and_outputs_read_as_in_onnxruntime(biased):
    assert [(x.name, x.shape, x.type) for x in biased.get_inputs()] == [("x", ["batch", 32], "tensor(float)")]
    assert [(y.name, y.type) for y in biased.get_outputs()] == [("y", "tensor(float)"), ("size", "tensor(int64)")]
    size, y = biased.run(["size", "y"], {"x": X})
    assert size.tolist() == [3, 32]
    assert_close(y, Y)


def test_shape_arithmetic_costs_no_kernel_and_a_new_batch_no_build(biased):
    sources = []
    for batch in 9, 40:
        x = random((batch, 32))
        assert_close(biased.run(["y"], {"x": x})[0], x.reshape(-1, 2, 16) + BIAS)
        ((kernel,),) = (program.kernels for program in biased.programs)
        sources.append(kernel.source)
    assert sources[0] == sources[1]


def test_later_runs_take_other_arrays_and_still_refuse_wrong_ones(biased):
    for x in X, 2 * X, np.asfortranarray(3 * X), X[::-1], X[:2]:
        assert_close(biased.run(["y"], {"x": x})[0], x.reshape(-1, 2, 16) + BIAS)
    with pytest.raises(dnn.InvalidArgument, match="holds float64"):
        biased.run(["y"], {"x": X[:2].astype(float)})


@pytest.mark.parametrize(
    "form", [np.ndarray.tolist, dnn.asarray, lambda x: x.astype(">f4"), lambda x: x[:, ::-1].copy()[:, ::-1]]
)
def test_feeds_in_any_form(biased, form):
    (y,) = biased.run_on_device(["y"], {"x": form(X)})
    assert isinstance(y, dnn.Tensor)
    assert_close(y, Y)


def test_a_feed_in_a_blocked_layout_can_be_sliced():
    proto = model("(float[3, 32] x) => (float[3, 4] y) { y = Slice(x, one, five, one) }", one=[1], five=[5])
    assert_close(Session(proto).run(None, {"x": dnn.asarray(X, layout="aB8b")})[0], X[:, 1:5])


def test_threads_with_their_own_shapes(biased):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda n: biased.run(["y"], {"x": X[: 2 + n % 2]})[0], range(16)))
    for n, y in enumerate(results):
        assert_close(y, Y[: 2 + n % 2])


@pytest.mark.parametrize(
    ("names", "feeds", "message"),
    [
        (None, {"z": X}, "no input 'z'; it takes x"),
        (None, {}, "feeds lacks x"),
        (None, [X], "must be a dict"),
        (None, {"x": X.astype(float)}, "input 'x' holds float64, but the model takes float32"),
        (None, {"x": X[:, :5]}, r"input 'x' has shape \(3, 5\), but the model takes \(batch, 32\)"),
        (None, {"x": "text"}, "input 'x' must hold real numbers"),
        (["split"], {"x": X}, "'split'; it must be one of y, size"),
        ("y", {"x": X}, "must be a list of names"),
    ],
)
def test_a_wrong_feed_or_name(biased, names, feeds, message):
    with pytest.raises(dnn.InvalidArgument, match=message):
        biased.run(names, feeds)


def test_an_initializer_that_is_an_input_is_a_default():
    session = Session(model(BIASED.replace("x) =>", "x, float[16] bias) =>"), bias=BIAS))
    assert [x.name for x in session.get_inputs()] == ["x"]
    assert_close(session.run(["y"], {"x": X, "bias": 2 * BIAS})[0], Y + BIAS)
    assert_close(session.run(["y"], {"x": X})[0], Y)


def test_external_data_comes_from_beside_the_file(tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(model(BIASED, bias=BIAS), path, save_as_external_data=True, location="data", size_threshold=64)
    assert_close(Session(path).run(["y"], {"x": X})[0], Y)
    with pytest.raises(dnn.InvalidArgument, match="'bias' is in another file"):
        Session(path.read_bytes())
    (tmp_path / "data").unlink()
    with pytest.raises(dnn.InvalidArgument, match="bias"):
        Session(path)


def test_a_damaged_file(tmp_path):
    whole = model(BIASED, bias=BIAS).SerializeToString()
    for contents in b"", b"not a model", whole[: len(whole) // 2]:
        (tmp_path / "bad.onnx").write_bytes(contents)
        with pytest.raises(dnn.InvalidArgument, match=r"bad\.onnx is damaged, or is no ONNX model"):
            Session(tmp_path / "bad.onnx")
    with pytest.raises(dnn.InvalidArgument, match=r"cannot read .*missing\.onnx"):
        Session(tmp_path / "missing.onnx")
    with pytest.raises(dnn.InvalidArgument, match="'bias' is used before"):
        Session(model(BIASED))
    with pytest.raises(dnn.InvalidArgument, match="input size 1"):
        Session(model("(float[1] x) => (float[1] y) { y = Add(x) }"))


def test_all_that_is_unsupported_is_listed_on_load():
    proto = model("""(float[1, 1, 4] x, bool c, string s) => (float[1] y) {
        a = local.Mystery(x)
        b, places = MaxPool<kernel_shape = [2]>(a)
        d = Cast<to = 5>(b)
        y = If(c) <then_branch = t () => (float[1] r) { r = Det(d) }, else_branch = e () => (float[1] r) { r = Abs(d) }>
    }""")
    with pytest.raises(dnn.Unsupported) as refusal:
        Session(proto)
    for part in "operator local.Mystery", "operator Det", "MaxPool with more outputs", "type int16", "type string":
        assert part in str(refusal.value)
    assert not backend.is_compatible(proto)


@pytest.mark.parametrize(("opset", "message"), [(6, "Add as it was before opset 9"), (99, "opset 99")])
def test_opsets_out_of_range(opset, message):
    with pytest.raises(dnn.Unsupported, match=message):
        Session(model("(float[1] x) => (float[1] y) { y = Add(x, x) }", opset))


def test_an_error_names_its_node():
    session = Session(model("(float[n] x) => (float[n] y) { [biasing] y = Add(x, bias) }", bias=BIAS))
    with pytest.raises(dnn.InvalidArgument, match=r"node 'biasing' \(Add\): .* do not broadcast"):
        session.run(None, {"x": BIAS[:3]})


@pytest.mark.parametrize("node", ["Tile(x, huge)", "Pad(x, widths)", "Range(zero, huge, one)", "Resize(x, , , huge)"])
def test_a_result_that_cannot_fit_is_refused_at_once(node):
    proto = model(f"(float[2] x) => (float[n] y) {{ y = {node} }}", huge=[2**50], widths=[0, 2**50], zero=0, one=1)
    with pytest.raises(dnn.OutOfMemory):
        Session(proto).run(None, {"x": [1, 2]})


def test_a_shape_that_depends_on_values_splits_the_graph_and_reads_back_only_sizes(monkeypatch):
    proto = model("""(int64[n] x) => (int64[1, k] places, int64[m] steps) <int64 zero = {0}, int64 one = {1}> {
        places = NonZero(x)
        total = ReduceSum<keepdims = 0>(places)
        steps = Range(zero, total, one)
    }""")
    first, second = {"x": np.int64([0, 3, 0, 5, 1])}, {"x": np.int64([7, 0, 1, 0, 2])}
    session = agrees(proto, first, second, {"x": np.zeros(5, np.int64)}, first)
    programs, read, numpy = session.programs, [], dnn.Tensor.numpy
    monkeypatch.setattr(dnn.Tensor, "numpy", lambda tensor: read.append(tensor.size) or numpy(tensor))
    session.run_on_device(None, first)
    assert read == [1, 1] and session.programs == programs and len(programs) == 3


def test_a_repeated_node_splits_the_graph_only_once():
    proto = model("""(int64[n] x) => (int64[1, k] first, int64[1, k] second, int64[m] rows, int64[m] none) {
        first = NonZero(x)
        second = NonZero(x)
        rows = Shape<end = 1>(second)
        none = Shape<end = 0>(second)
    }""")
    assert len(agrees(proto, {"x": np.int64([0, 3, 0, 5, 1])}).programs) == 2


def test_a_loop_that_ends_on_its_data(monkeypatch):
    proto = model("""(float x) => (float y, float[turns] seen) <float limit = {20}, bool go = {1}> {
        y, seen = Loop("", go, x) <body = b (int64 turn, bool c, float old) => (bool more, float new, float kept) {
            new = Add(old, old)
            more = Less(new, limit)
            kept = Identity(old)
        }>
    }""")
    session = agrees(proto, {"x": np.array(3, np.float32)}, {"x": np.array(11, np.float32)})
    monkeypatch.setattr(segments, "MAX_READS", 4)
    with pytest.raises(dnn.Unsupported, match="limit of 4"):
        session.run(None, {"x": 0})


def test_a_branch_that_reads_both_its_own_sizes_and_an_input():
    proto = model(
        """(int64[1] n, int64[1] m, bool c) => (int64[k] y) <int64[1] zero = {0}> {
        y = If(c) <else_branch = e () => (int64[k] r) { r = Identity(m) }, then_branch = t () => (int64[k] r) {
            twice = Add(n, n)
            first = Slice(steps, zero, twice)
            second = Slice(steps, zero, n)
            total = Add(m, m)
            third = Slice(steps, zero, total)
            r = Concat<axis = 0>(first, second, third)
        }>
    }""",
        steps=np.arange(9),
    )
    agrees(proto, {"n": np.int64([1]), "m": np.int64([3]), "c": np.array(True)})


def test_noise_is_new_in_each_run_and_a_seed_repeats_the_runs():
    proto = model("""(float[2000] x) => (float[2000] free, float[2000] seeded, float[2000] twin) {
        twin = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        free = RandomNormalLike<mean = 3.0, scale = 2.0>(x)
        seeded = RandomNormalLike<mean = 3.0, scale = 2.0, seed = 5.0>(x)
    }""")
    session, feeds = Session(proto), {"x": np.zeros(2000, np.float32)}
    first, second, again = session.run(None, feeds), session.run(None, feeds), Session(proto).run(None, feeds)
    assert_close(again[1], first[1])
    draws = np.stack([*first, *second, again[0]])
    assert abs(np.corrcoef(draws) - np.eye(7)).max() < 0.15
    assert abs(draws.mean() - 3) < 0.15 and abs(draws.std() - 2) < 0.15


def test_half_precision_keeps_masks_squares_and_epsilons_in_float32():
    """The first row's squares overflow float16, the second's variance is 0, and the third is masked out."""
    proto = model(
        """(float[4, 16] x, float[4, 16] hidden) => (float[4, 16] y)
        <float two = {2}, float eps = {1e-12}, float low = {-3.4e38}> {
            h = MatMul(x, w)
            squares = Pow(h, two)
            mean = ReduceMean<axes = [1]>(squares)
            raised = Add(mean, eps)
            root = Sqrt(raised)
            normed = Div(h, root)
            mask = Mul(hidden, low)
            scores = Add(normed, mask)
            y = Softmax(scores)
        }""",
        13,
        w=random((16, 16)),
    )
    feeds = {"x": random((4, 16)) * np.float32([[500], [0], [1], [1]]), "hidden": np.float32(random((4, 16)) > 0)}
    feeds["hidden"][2] = 1
    session = Session(proto, precision="float16")
    assert_close(session.run(None, feeds)[0], expected(proto, feeds)[0], 3e-3)
    assert re.search(r"matmul float16\S* float16", str(session.programs[0]))
    with pytest.raises(dnn.InvalidArgument, match="precision is 'int8'"):
        Session(proto, precision="int8")


@pytest.mark.parametrize("node", ["MatMul(column, row)", 'Einsum<equation = "i,j->ij">(x, rates)'])
def test_half_precision_keeps_the_angles_of_a_rotary_embedding(node):
    text = f"(float[3] x) => (float[3, 4] y) {{ column = Unsqueeze(x, last) y = {node} }}"
    positions, rates = np.float32([1, 2049, 70001]), np.float32([1, 0.1, 0.01, 0.001])
    session = Session(model(text, last=[1], rates=rates, row=rates[None]), precision="float16")
    assert_close(session.run(None, {"x": positions})[0], np.outer(positions, rates))


def test_the_backend():
    assert_close(backend.run_model(model(BIASED, bias=BIAS), X)[0], Y)
    assert_close(backend.run_node(onnx.helper.make_node("Add", ["a", "b"], ["c"]), [X.reshape(3, 2, 16), BIAS])[0], Y)
    assert backend.supports_device("CPU") and not backend.supports_device("CUDA")


def test_the_command(tmp_path):
    onnx.save(model(BIASED, bias=BIAS), path := tmp_path / "model.onnx")
    np.save(tmp_path / "x.npy", X)

    def run(*words):
        return CliRunner().invoke(app, ["onnx", str(path), *words], catch_exceptions=False).output

    assert re.search(r"y float32\[5, 2, 16\].*on device: +[\d.]+ ms.*100.0%  2 kernels", run("batch=5"), re.DOTALL)
    assert f"from {Y.min():.4g} to {Y.max():.4g}" in run(f"x={tmp_path / 'x.npy'}", "--no-profile")
    for word, message in ("length=3", "one of x, batch"), ("5", "INPUT=SHAPE"), ("batch=many", "dim batch is 'many'"):
        with pytest.raises(dnn.InvalidArgument, match=message):
            run(word)


def test_the_manual_has_the_table_that_the_code_gives():
    assert operator_tables() in (ROOT / "docs" / "onnx.md").read_text(encoding="utf-8")


def test_a_run_like_the_one_before_is_still_checked():
    session = Session(model("(float[n] x) => (float[n] y, float[n] z) { y = Relu(x) z = Neg(x) }"))
    for names, values in (["y"], [1, -2]), (["y"], [-3, 4]), (["z"], [-3, 4]), (None, [5, 6]), (None, [5, 6, -7]):
        x = np.float32(values)
        wanted = {"y": np.maximum(x, 0).tolist(), "z": (-x).tolist()}
        assert [y.tolist() for y in session.run(names, {"x": dnn.asarray(x)})] == [wanted[n] for n in names or "yz"]
    for feeds in {"x": dnn.asarray(np.int32(x))}, {"w": dnn.asarray(x)}, {"x": dnn.asarray(x), "w": x}:
        with pytest.raises(dnn.InvalidArgument):
            session.run(None, feeds)
