"""The tuner. Its clock is replaced, so that no test depends on speed."""

from dataclasses import replace

import numpy as np
import pytest
from onnx_support import model
from support import assert_close, random
from typer.testing import CliRunner

import ocl_dnn as dnn
from ocl_dnn.cli.commands import app
from ocl_dnn.graph import trials
from ocl_dnn.onnx import Session
from ocl_dnn.primitives import sampling

X = random((2, 16, 12, 12))
POOLING = "(float[2, 16, 12, 12] x) => (float[2, 16, 6, 6] y) { y = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(x) }"


@pytest.fixture(autouse=True)
def timed(monkeypatch, tmp_path):
    """An empty cache, and the names of the kernels that were timed. One row at a time counts as fastest."""
    dnn.default_engine()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    names, really = [], trials.Trial.seconds

    def seconds(trial, candidate):
        assert really(trial, candidate) > 0
        names.append(candidate.plan.kernels[-1].name)
        return 1 if "_1x" in names[-1] else 1.5

    monkeypatch.setattr(trials.Trial, "seconds", seconds)
    return names


def pooled(x):
    return dnn.pool(x, "max", 2)


def name(program):
    return program.kernels[-1].name


def test_the_winner_runs_and_is_remembered_only_for_those_who_ask(timed):
    steps = []
    program = dnn.compile(pooled, X, tune=True, progress=lambda *step: steps.append(step))
    assert "_1x" in name(program) and len(set(timed)) >= 3 and steps[-1][0] == steps[-1][1] > 1
    assert_close(program(X), dnn.reference.pool(X, "max", 2))
    timed.clear()
    assert name(dnn.compile(pooled, X, tune=3600)) == name(program) and not timed
    assert name(dnn.compile(pooled, X)) != name(program)


def test_another_driver_or_a_damaged_record_starts_over(monkeypatch, tmp_path, timed):
    dnn.compile(pooled, X, tune=True)
    for path in tmp_path.rglob("*.bin"):
        path.write_bytes(path.read_bytes()[:-1])
    timed.clear()
    assert "_1x" in name(dnn.compile(pooled, X, tune=True)) and timed
    timed.clear()
    with dnn.default_engine().pretending() as engine:
        monkeypatch.setattr(engine.compiler, "target", (*engine.compiler.target, "a newer driver"))
        assert "_1x" in name(dnn.compile(pooled, X, tune=True)) and timed


def test_a_search_that_ran_out_of_time_goes_on_with_more(timed):
    assert name(dnn.compile(pooled, X, tune=1e-9)) == name(dnn.compile(pooled, X)) and not timed
    assert "_1x" in name(dnn.compile(pooled, X, tune=True))


def test_a_fast_candidate_with_another_result_loses(monkeypatch, caplog):
    def taps(problem, device):
        plan = sampling.taps(problem, device)
        return plan if device.guess == 0 else sampling.taps(replace(problem, alg="avg"), device)

    monkeypatch.setitem(sampling.POOL, "taps", taps)
    program = dnn.compile(pooled, X, tune=True)
    assert "gives another result" in caplog.text
    assert_close(program(X), dnn.reference.pool(X, "max", 2))


def test_tuning_writes_nothing_of_the_callers():
    whole = dnn.zeros((2, 16, 6, 8))
    view = whole[..., 7:1:-1]
    program = dnn.compile(lambda x: dnn.pool(x, "max", 2, post_ops=[dnn.post.sum()], out=view), X, tune=True)
    assert "_1x" in program.kernels[0].name and not whole.numpy().any()
    program(X)
    assert_close(view, dnn.reference.pool(X, "max", 2))


def test_a_call_with_indices_is_left_alone(timed):
    assert_close(dnn.compile(dnn.gather, X, [1, 0], tune=True)(X, [1, 0]), X[::-1])
    assert not timed


def test_the_command_tunes_for_later_sessions(tmp_path, timed):
    (path := tmp_path / "pool.onnx").write_bytes(model(POOLING).SerializeToString())
    result = CliRunner().invoke(app, ["tune", str(path)], catch_exceptions=False)
    assert "untuned:" in result.output and "\ntuned:" in result.output and timed
    timed.clear()
    session = Session(path, tune=True)
    assert_close(session.run(None, {"x": X})[0], dnn.reference.pool(X, "max", 2))
    assert "_1x" in name(session.programs[0]) and not timed


@pytest.mark.parametrize(
    "options", [{"tune": "yes"}, {"tune": -1}, {"tune": np.inf}, {"tune": True, "implementation": "taps"}]
)
def test_bad_options(options):
    with pytest.raises(dnn.InvalidArgument, match="tune"):
        dnn.compile(pooled, X, **options)
