"""The persistent time loop: each shape of a team, and teams whose members do not all run at once."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from rnn_support import assert_all_close, both_passes, check_int8, check_rnn, inputs_for, run_with
from support import TOLERANCE, bfloat16, random, slow_twins

import ocl_dnn as dnn
from ocl_dnn.cli.networks import random_weights
from ocl_dnn.primitives.rnn import persistent, team_choice, time_loop

ON_NVIDIA = bool(dnn.default_engine().abilities.nvidia_sm)
on_nvidia = pytest.mark.skipif(not ON_NVIDIA, reason="needs work-groups that really run at once")


@pytest.fixture(autouse=True)
def fresh_plans():
    """These tests patch the planner, so they must neither meet nor leave a cached plan."""
    time_loop._planned.cache_clear()
    yield
    time_loop._planned.cache_clear()


@pytest.fixture
def few_units(engines):
    """A CPU runs only a few of these work-groups at once, so there every test goes through the rescue."""
    with engines["nvidia"].pretending(compute_units=12, item_registers=256) as engine:
        yield engine


@pytest.fixture
def by_mail(monkeypatch):
    """Small weights would otherwise stay within one work-group."""
    monkeypatch.setattr(team_choice, "solo_teams", lambda recurrence, items: ())


def force(monkeypatch, rows, columns, stowed=0):
    def chosen(recurrence):
        shaped = [team for team in team_choice.candidates(recurrence) if (team.rows, team.columns) == (rows, columns)]
        return replace(shaped[0], stowed=stowed)

    monkeypatch.setattr(persistent, "best_team", chosen)


SHAPES = [(2, 32, 1, np.float32), (8, 8, 1, np.float16)]
if ON_NVIDIA:
    SHAPES += [(1, 8, 0, np.float32), (4, 64, 0, np.float32), (8, 32, 0, np.float16), (16, 16, 1, np.float16)]


@pytest.mark.parametrize(("rows", "columns", "stowed", "dtype"), SHAPES)
def test_sizes_around_a_teams_shape(few_units, monkeypatch, rows, columns, stowed, dtype):
    force(monkeypatch, rows, columns, stowed)
    sizes = [(12 * rows + 1, 65), (12 * rows - 1, 95), (12 * rows, 96)]  # a CPU builds few kernels for these
    for batch, units in sizes + [(rows + 1, 65), (rows, 12 * columns - 1)] * ON_NVIDIA:
        weights = random_weights("vanilla", 21, units, dtype=dtype)
        check_rnn("persistent", **inputs_for(weights, 3, batch, dtype), direction="reverse")


@slow_twins
def test_both_passes_with_two_products(few_units, by_mail):
    weights = random_weights("lstm", 21, 37, directions=2, peephole=True, projection=21)
    check_rnn("persistent", training=True, **inputs_for(weights, 4, 3))


@pytest.mark.parametrize(
    ("rows", "columns", "stowed", "name", "options"),
    [
        (8, 8, 1, "vanilla", {}),
        *[(16, 16, 1, "gru", {}), (8, 32, 0, "lstm", {"projection": 70})] * ON_NVIDIA,
        *[(64, 16, 0, "lbr_gru", {}), (128, 16, 0, "lstm", {"projection": 72})] * ON_NVIDIA,
    ],
)
def test_tensor_cores_multiply_codes(few_units, monkeypatch, rows, columns, stowed, name, options):
    force(monkeypatch, rows, columns, stowed)
    step = 1 if rows < 64 else 4  # a tall team takes whole vectors
    for batch, units in (rows + 1, 64 + step), (rows - 1, 96 - step), *[(3 * rows, 12 * columns)] * ON_NVIDIA:
        given = inputs_for(random_weights(name, 21, units, **options).quantize(), 3, batch)
        given |= {"x": random(given["x"].shape, np.uint8), "h0": random(given["h0"].shape, np.uint8)}
        check_int8("persistent", **given, scale=0.02, zero_point=120, h_scale=0.01, h_zero_point=131)


def test_int8_sums_are_exact(engines, few_units, by_mail):
    """Products that are large and all of one sign make sums that float32 would round."""
    units = 1100 if ON_NVIDIA else 40
    recurrent = np.where(np.arange(units) % 2, 127, -128).astype(np.int8) * np.ones((1, 1, units, 4, 1), np.int8)
    scale = np.full((4, units), 0.02 / units, np.float32)
    weights = dnn.RNNWeights("lstm", random((1, 1, 5, 4, units), np.int8), recurrent, scale=scale)
    given = {"x": random((3, 2, 5), np.uint8), "weights": weights, "h0": np.full((1, 1, 2, units), 255, np.uint8)}
    with engines["nvidia"] if ON_NVIDIA else few_units:
        check_int8("persistent", **given, scale=0.02, h_scale=0.004)
        got, want = (run_with(name, **given, scale=0.02, h_scale=0.004) for name in ("persistent", "per_step"))
    np.testing.assert_array_equal(got["y"], want["y"])


@on_nvidia
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_value_with_all_bits_set_is_not_taken_for_an_empty_mailbox(few_units, by_mail, dtype):
    given = inputs_for(random_weights("vanilla", 21, 65, dtype=dtype), 3, 3, dtype, ragged=False)
    given["h0"].view(f"i{np.dtype(dtype).itemsize}")[0, 0, 1, 7] = -1
    y = run_with("persistent", **given)["y"].numpy()
    assert np.isnan(y[:, 1]).all() and not np.isnan(y[:, ::2]).any()


@on_nvidia
@pytest.mark.parametrize(("name", "batch", "units"), [("lstm", 1, 200), ("gru", 33, 255), ("lstm", 40, 1000)])
def test_tf32(name, batch, units):
    given = inputs_for(random_weights(name, 32, units), 6, batch) | {"math": "tf32"}
    want = both_passes(dnn.reference, True, **given)
    assert_all_close(run_with("persistent", True, **given), want, 2 * TOLERANCE["float16"])


@pytest.mark.parametrize(
    ("name", "units"), [("lbr_gru", 33), *[("lstm", 64), ("gru", 63), ("vanilla", 128)] * ON_NVIDIA]
)
def test_one_work_group_for_small_weights(few_units, name, units):
    given = inputs_for(random_weights(name, 21, units, directions=2), 5, 3)
    assert "persistent_1x" in dnn.compile(lambda: dnn.rnn(**given).y).kernels[-1].name
    check_rnn("persistent", training=ON_NVIDIA, **given)


@on_nvidia
@pytest.mark.parametrize(
    ("rows", "name", "dtype", "options"),
    [
        (128, "lstm", np.float16, {"peephole": True, "projection": 68}),
        (128, "lbr_augru", np.float32, {"directions": 2}),
        (64, "gru", bfloat16, {}),
        (64, "vanilla", np.float16, {"directions": 2}),
    ],
)
def test_sizes_around_a_tall_teams_shape(monkeypatch, rows, name, dtype, options):
    if rows == 128 and not dnn.default_engine().abilities.is_hopper:
        pytest.skip("these weights need Hopper's local memory")
    force(monkeypatch, rows, 16)
    with dnn.default_engine().pretending(compute_units=36):
        for batch, units in [(2 * rows - 1, 260), (4 * rows + 1, 284), (7, 268)]:
            given = inputs_for(random_weights(name, 24, units, dtype=dtype, **options), 4, batch, dtype)
            tolerance = 2 * TOLERANCE["float16"] if dtype == np.float32 else TOLERANCE[np.dtype(dtype).name]
            want = both_passes(dnn.reference, False, **given)
            assert_all_close(run_with("persistent", **given, math="tf32"), want, tolerance)


def bits(arrays):
    return {name: array.numpy().tobytes() for name, array in arrays.items()}


@on_nvidia
@pytest.mark.parametrize("name", ["lstm", "gru"])
@pytest.mark.parametrize("rows", [8, 64])
def test_a_rescue_gives_the_same_bits(monkeypatch, name, rows):
    force(monkeypatch, rows, 16)
    given = inputs_for(random_weights(name, 32, 200, directions=2, dtype=np.float16), 9, 70, np.float16)
    usual = bits(run_with("persistent", rows == 8, **given))
    time_loop._planned.cache_clear()
    monkeypatch.setattr(persistent, "_PATIENCE", 0)
    with dnn.default_engine().pretending():
        assert bits(run_with("persistent", rows == 8, **given)) == usual


@on_nvidia
def test_a_team_that_is_larger_than_the_device(monkeypatch):
    force(monkeypatch, 1, 2)
    units = 20 * dnn.default_engine().abilities.compute_units  # ten work-groups each, of which at most eight fit
    with dnn.default_engine().pretending(compute_units=units // 2):
        check_rnn("persistent", **inputs_for(random_weights("vanilla", 8, units), 3, 1))


@on_nvidia
def test_two_queues_that_each_want_the_whole_device():
    given = inputs_for(random_weights("lstm", 32, 512, dtype=np.float16), 50, 32, np.float16)
    programs = []
    for _ in range(2):
        with dnn.Engine():
            programs.append(dnn.compile(lambda: both_passes(dnn, False, **given), implementation="persistent"))
    alone = bits(programs[0]())
    results = [program() for program in itertools.islice(itertools.cycle(programs), 40)]
    assert all(bits(result) == alone for result in results)
