"""compile(): what it records, what it snapshots, and what a program returns."""

from collections import namedtuple

import numpy as np
import pytest
from support import random

import ocl_dnn as dnn
from ocl_dnn.codegen.kernel import Kernel
from ocl_dnn.core import dtypes
from ocl_dnn.graph import program as programs

# Whole numbers, so that every sum is exact.
X, Y, W = (random((3, 32), np.int8, seed).astype(np.float32) for seed in range(3))


def add(a, b, out=None):
    return dnn.binary(a, b, "add", out=out)


def assert_holds(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


@pytest.fixture(params=["array", "tensor", "pyopencl"])
def captured(request):
    """W in each form that fn can capture, and a function that overwrites it."""
    if request.param == "array":
        array = W.copy()
        return array, lambda: array.fill(-1)
    tensor = dnn.asarray(W)
    return tensor if request.param == "tensor" else tensor.to_pyopencl(), lambda: add(Y, Y, out=tensor)


def test_fn_runs_once_and_each_call_returns_fresh_tensors():
    calls = []

    def fn(x, y):
        calls.append(x.shape)
        return add(add(x, y), x)

    program = dnn.compile(fn, X, Y)
    first, second = program(X, Y), program(dnn.asarray(Y), dnn.asarray(W).to_pyopencl())
    assert_holds(first, 2 * X + Y)
    assert_holds(second, 2 * Y + W)
    assert calls == [X.shape]


def test_kernels_lists_the_launches():
    program = dnn.compile(lambda x: dnn.softmax(add(x, x)), X)
    assert isinstance(program, dnn.Program)
    assert [kernel.name.split("_")[0] for kernel in program.kernels] == ["binary", "softmax"]
    for kernel in program.kernels:
        assert kernel.implementation in kernel.name and f"{kernel.name}(" in kernel.source


def test_rewriting_can_be_turned_off():
    programs = (dnn.compile(lambda x: add(add(x, x), x), X, rewrite=rewrite) for rewrite in (True, False))
    assert [len(program.kernels) for program in programs] == [1, 2]


def test_an_implementation_can_be_chosen_where_it_exists():
    program = dnn.compile(lambda x: dnn.lrn(add(x, x)), X, implementation="loops")
    assert program.kernels[0].implementation != "loops" and program.kernels[1].implementation == "loops"


def test_the_result_keeps_its_structure():
    pair = namedtuple("pair", "whole part")

    def fn(x):
        y = add(x, x)
        return {"pair": pair(y, y[1]), "list": [add(y, x), None, 3, "text"]}

    result = dnn.compile(fn, X)(Y)
    assert_holds(result["pair"].whole, 2 * Y)
    assert_holds(result["pair"].part, 2 * Y[1])
    assert_holds(result["list"][0], 3 * Y)
    assert result["list"][1:] == [None, 3, "text"]


def test_a_returned_input_or_constant_is_a_copy(captured):
    x, (w, _) = dnn.asarray(X), captured
    program = dnn.compile(lambda x: (x, w), x)
    for result in program(x):
        add(Y, Y, out=result)
    for result, expected in zip(program(x), (X, W), strict=True):
        assert_holds(result, expected)


def test_returned_weights_keep_their_compensation():
    weights = dnn.reorder(np.ones((4, 4), np.int8), compensation="s8s8")
    np.testing.assert_array_equal(dnn.compile(lambda w: w, weights)(weights).raw(), weights.raw())


def test_what_fn_captures_is_snapshotted_for_all_shapes(captured):
    w, overwrite = captured
    program = dnn.compile(lambda x: add(x, w), X)
    overwrite()
    assert_holds(program(Y), Y + W)
    assert_holds(program(Y[None]), Y[None] + W)


def test_weights_that_cannot_change_are_converted_once_for_all_shapes(monkeypatch):
    weights = np.frombuffer(W.astype(np.float64).tobytes()).reshape(W.shape)
    program = dnn.compile(lambda x: add(x, dnn.asarray(weights, dtype=np.float32)), X)
    wider = dnn.asarray(Y[None])
    monkeypatch.delattr(dtypes, "convert")
    assert_holds(program(wider), Y[None] + W)


def test_an_array_that_fn_changes_is_snapshotted_at_each_use():
    def fn(x):
        scratch = W.copy()
        y = add(x, scratch)
        scratch[:] = Y
        return add(y, scratch)

    program = dnn.compile(fn, X)
    assert_holds(program(X), X + W + Y)
    assert_holds(program(X[None]), X[None] + W + Y)


def test_a_tensor_that_fn_writes_stays_live_and_recording_writes_nothing():
    total = dnn.asarray(W)
    program = dnn.compile(lambda x: add(total, x, out=total), X)
    assert_holds(total, W)
    first = program(X)
    add(total, Y, out=total)
    program(X)
    assert_holds(first, W + X)
    assert_holds(total, W + 2 * X + Y)


@pytest.mark.parametrize("example", [X, X[None]], ids=["writes first", "reads first"])
def test_a_tensor_that_fn_writes_for_one_shape_is_live_for_all(example):
    state = dnn.asarray(W)
    program = dnn.compile(lambda x: add(state, x, out=state if x.ndim == 2 else None), example)
    for writes in 1, 2:
        program(X)
        assert_holds(program(Y[None]), W + writes * X + Y[None])


def test_an_input_can_be_written():
    example, x = dnn.asarray(X), dnn.asarray(Y)
    dnn.compile(lambda x: add(x, W, out=x), example)(x)
    assert_holds(example, X)
    assert_holds(x, Y + W)


def test_an_array_that_fn_uploads_and_writes_starts_afresh_in_each_call():
    def fn(x):
        total = dnn.asarray(W)
        return add(total, x, out=total)

    program = dnn.compile(fn, X)
    program(X)
    assert_holds(program(Y), W + Y)


def test_inputs_that_share_memory_only_in_the_example_are_told_apart():
    x = dnn.asarray(X)
    assert_holds(dnn.compile(add, x, x)(X, Y), X + Y)


@pytest.mark.parametrize("target_is", ["input", "captured"])
def test_an_input_may_turn_out_to_overlap_what_is_written(target_is):
    values = np.resize(X, (512, 32))
    tensor, constant = dnn.asarray(values), np.resize(W, (511, 32))
    source, target = tensor[:-1], tensor[1:]

    def fn(x, out=target):
        return add(add(x, constant, out=out), x)

    written = [target] if target_is == "input" else []
    result = dnn.compile(fn, values[:-1], *written)(source, *written)
    expected = np.concatenate([values[:1], values[:-1] + constant])
    assert_holds(tensor, expected)
    assert_holds(result, expected[1:] + expected[:-1])


def test_inputs_may_be_views_at_any_offset():
    line = np.resize(X, 200)
    tensor = dnn.asarray(line)
    program = dnn.compile(lambda x: add(x[:32], x[32:]), tensor[16:80])
    for start in 16, 48, 0, 3, 19:
        assert_holds(program(tensor[start : start + 64]), line[start : start + 32] + line[start + 32 : start + 64])


def test_a_new_shape_records_again_and_the_recordings_are_bounded(monkeypatch):
    monkeypatch.setattr(programs, "MAX_RECORDINGS", 2)
    recorded = []

    def fn(x):
        recorded.append(len(x))
        return add(x, x)

    program = dnn.compile(fn, X)
    for rows in 2, 3, 2, 1, 2, 3:
        assert_holds(program(X[:rows]), 2 * X[:rows])
    assert recorded == [3, 2, 1, 3]


def test_a_program_can_be_called_while_another_records():
    count = dnn.asarray(W)

    def step(x):
        add(count, x, out=count)
        return add(x, Y)

    inner = dnn.compile(step, X)
    outer = dnn.compile(lambda x: inner(inner(x)), X)
    assert_holds(count, W)
    assert len(outer.kernels) == 4
    assert_holds(outer(X), X + 2 * Y)
    assert_holds(count, W + 2 * X + Y)


def test_a_program_can_be_made_while_another_records():
    assert_holds(dnn.compile(lambda x: dnn.compile(lambda y: add(y, W), x)(x), X)(Y), Y + W)


def test_a_program_keeps_its_engine():
    with dnn.default_engine().pretending() as engine:
        program = dnn.compile(add, X, Y)
    assert program.engine is engine and program(X, Y).engine is engine
    with pytest.raises(dnn.InvalidArgument, match="input 1 belongs to another engine"):
        program(X, dnn.asarray(Y))
    with pytest.raises(dnn.InvalidArgument, match="have another engine"):
        dnn.compile(lambda: add(dnn.asarray(X, engine=engine), 1))


@pytest.mark.parametrize(
    "read", [dnn.Tensor.numpy, dnn.Tensor.raw, dnn.Tensor.to_pyopencl, bool, float, np.asarray, dnn.reference.reorder]
)
def test_reading_a_value_while_recording_raises_and_ends_the_recording(read):
    with pytest.raises(dnn.InvalidArgument, match=r"none while compile\(\) records"):
        dnn.compile(read, X[0, :1])
    assert_holds(add(X, Y), X + Y)


def test_a_tensor_kept_from_a_recording_is_refused_elsewhere():
    kept = []

    def fn(x):
        if not kept:
            kept.append(add(W, W))
        return add(x, kept[0])

    program = dnn.compile(fn, X)
    for use in kept[0].numpy, lambda: add(kept[0], X), lambda: program(kept[0]), lambda: program(X[None]):
        with pytest.raises(dnn.InvalidArgument, match="has no values"):
            use()
    with pytest.raises(dnn.InvalidArgument, match="has no values"):
        dnn.compile(lambda x: dnn.compile(lambda: add(x, x))(), X)
    assert_holds(program(X), X + 2 * W)


def test_a_bad_index_in_a_constant_stops_compile():
    indices = dnn.asarray([0, 3, 1])
    with pytest.raises(IndexError, match="outside its axis"):
        dnn.compile(lambda x: add(x, dnn.gather(W, indices)), X)


def test_a_program_checks_its_inputs():
    program = dnn.compile(add, X, Y)
    with pytest.raises(dnn.InvalidArgument, match="takes 2 inputs, not 1"):
        program(X)
    with pytest.raises(dnn.InvalidArgument, match="do not broadcast"):
        program(X, Y[:2])
    assert_holds(program(X, Y), X + Y)


def test_progress_counts_the_distinct_problems_of_each_recording():
    reports = []
    program = dnn.compile(lambda x: (add(x, x), add(x, W), add(x, 1)), X, progress=lambda *both: reports.append(both))
    assert reports == [(0, 2), (1, 2), (2, 2)]
    program(X)
    program(X[None])
    assert len(reports) > 3 and reports[-1][0] == reports[-1][1]


def test_a_program_prints_and_profiles_its_kernels():
    total = dnn.asarray(W)
    program = dnn.compile(lambda x: add(total, x, out=total), X)
    profile = program.profile(X, repeats=3)
    assert_holds(total, W + 3 * X)
    assert [timing.kernel for timing in profile] == program.kernels
    assert all(timing.seconds > 0 for timing in profile)
    lines = str(program).splitlines()
    assert len(lines) == len(profile) and lines[0].startswith(f"{program.kernels[0].name}: binary float32[3x32]")
    assert lines[0] in str(profile)
    with pytest.raises(dnn.InvalidArgument, match="memory that these inputs share"):
        program.profile(total)


def test_programs_that_share_take_one_snapshot():
    bias, x = np.ones(16, np.float32), np.zeros(16, np.float32)
    first = dnn.compile(lambda x: dnn.binary(x, bias, "add"), x)
    bias[:] = 2
    shared, apart = (dnn.compile(lambda x: dnn.binary(x, bias, "add"), x, share=share) for share in (first, None))
    assert (shared(x).numpy()[0], apart(x).numpy()[0]) == (1, 2)
    with dnn.default_engine().pretending(), pytest.raises(dnn.InvalidArgument, match="another engine"):
        dnn.compile(lambda x: x, x, share=first)


def test_another_recording_plans_only_what_has_changed(monkeypatch):
    rendered, plan = [], Kernel.plan
    monkeypatch.setattr(Kernel, "plan", lambda *given, **named: rendered.append(1) or plan(*given, **named))
    program = dnn.compile(lambda x, y: (add(x, x), add(y, 1)), X, Y)
    first = len(rendered)
    doubled, raised = program(X, Y[:2])
    assert (first, len(rendered)) == (2, 3)
    assert_holds(doubled, 2 * X)
    assert_holds(raised, Y[:2] + 1)
