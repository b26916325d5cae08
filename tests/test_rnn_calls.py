"""How RNNs are called: known results, streams, views, empty input, weights' lifetime, compile, and the tools."""

import pickle
import re
import runpy
import sys
from dataclasses import replace

import numpy as np
import pytest
from process_support import ROOT
from rnn_support import assert_all_close, both_passes, check_rnn, diffs_for, inputs_for, named, run_with
from support import assert_close
from typer.testing import CliRunner

import ocl_dnn as dnn
from ocl_dnn.cli import measure
from ocl_dnn.cli.commands import app
from ocl_dnn.cli.networks import random_weights
from ocl_dnn.runtime.command import Command

libraries = pytest.mark.parametrize("library", [dnn, dnn.reference], ids=["device", "reference"])
# All tests of calls use these sizes, so that they share their kernels with each other and with the example.
WIDTH, BATCH = 32, 32


@pytest.fixture
def weights():
    return random_weights("lstm", WIDTH, WIDTH)


def plain_inputs(weights, steps=4, batch=BATCH):
    return inputs_for(weights, steps, batch, ragged=False)


def one_unit(cell, layer, recurrent, bias=None, directions=1):
    def array(values, *outer):
        return np.broadcast_to(np.float32(values)[:, None], (1, directions, *outer, len(values), 1))

    return dnn.RNNWeights(cell, array(layer, 1), array(recurrent, 1), bias and array(bias))


def state(*values):
    return np.float32(values).reshape(1, -1, 1, 1)


def assert_values(got, wanted):
    assert_close(np.asarray(got).ravel(), np.float32(wanted))


@libraries
def test_the_gate_order_and_each_directions_own_state(library):
    x, matrices = np.ones((1, 1, 1), np.float32), ([0.1, 0.3, 0.4, 0.2], [0.5, 0.7, 0.8, 0.6])
    result = library.rnn(x, one_unit("lstm", *matrices, directions=2), state(0.5, -0.5), state(1, 2))
    assert_values(result.h, [0.485805, 0.356691])
    assert_values(result.c, [1.046546, 0.975005])


@libraries
@pytest.mark.parametrize(("cell", "bias", "h"), [("lbr_gru", [0, 0, 0, 1], 0.626932), ("gru", [0, 0, 1], 0.671102)])
def test_linear_before_reset_differs(library, cell, bias, h):
    weights = one_unit(cell, [0.1, 0.2, 0.3], [0.4, 0.5, 0.6], bias)
    assert_values(library.rnn(np.ones((1, 1, 1), np.float32), weights, state(0.5)).h, [h])


@libraries
def test_a_sequence_without_steps_keeps_its_state(library):
    x, h0 = np.ones((1, 2, 1), np.float32), np.full((1, 1, 2, 1), 0.5, np.float32)
    result = library.rnn(x, one_unit("vanilla", [0.5], [0.5]), h0, lengths=[0, 1])
    assert_values(result.y, [0, 0.635149])
    assert_values(result.h, [0.5, 0.635149])


@pytest.mark.parametrize("direction", ["forward", "reverse"])
def test_a_stream_in_pieces_equals_one_call(weights, direction):
    given = plain_inputs(weights, steps=7) | {"direction": direction}
    whole, x = dnn.rnn(**given), given["x"]
    assert_all_close(named(whole), named(dnn.reference.rnn(**given)), 1e-5)
    for piece in [slice(0, 3), slice(3, 3), slice(3, 7)][:: 1 if direction == "forward" else -1]:
        part = dnn.rnn(**given | {"x": x[piece]})
        given |= {"h0": part.h, "c0": part.c}
        np.testing.assert_array_equal(part.y.numpy(), whole.y.numpy()[piece], strict=True)
    np.testing.assert_array_equal(part.h.numpy(), whole.h.numpy())
    np.testing.assert_array_equal(part.c.numpy(), whole.c.numpy())


def test_batch_first_input_and_states_that_are_views_or_blocked(weights):
    given = plain_inputs(weights)
    wanted = dnn.rnn(**given).y.numpy()
    given["x"] = dnn.asarray(np.ascontiguousarray(given["x"].swapaxes(0, 1))).transpose(1, 0, 2)
    given["h0"] = dnn.asarray(np.concatenate([given["c0"], given["h0"]], axis=3))[..., WIDTH:]
    given["c0"] = dnn.asarray(given["c0"], layout="abcD16d")
    np.testing.assert_array_equal(dnn.rnn(**given).y.numpy(), wanted)


def test_nan_stays_within_its_sequence(weights):
    given = plain_inputs(weights)
    given["x"][2, 5, 0] = np.nan
    spoilt = np.isnan(dnn.rnn(**given).y.numpy())
    assert spoilt[2:, 5].all() and spoilt.sum() == 2 * WIDTH


@pytest.mark.parametrize(("steps", "batch"), [(0, BATCH), (3, 0)])
def test_empty_input_gives_zero_gradients_of_the_weights(weights, steps, batch):
    check_rnn(None, training=True, **plain_inputs(weights, steps, batch))


def test_a_workspace_is_independent_of_the_callers_memory_and_serves_twice(weights):
    x = plain_inputs(weights)["x"]
    tensor, diff_y = dnn.asarray(x), x[::-1]
    result = dnn.rnn(tensor, weights, training=True)
    wanted = named(result, dnn.reference.rnn_backward(result, diff_y))
    del wanted["y"], wanted["h"], wanted["c"]
    for target in (tensor, result.y):
        dnn.reorder(np.full_like(x, np.nan), out=target)
    for _ in range(2):
        got = named(result, dnn.rnn_backward(result, diff_y))
        assert_all_close({name: got[name] for name in wanted}, wanted, 1e-5)


def test_weights_are_a_snapshot_of_arrays_and_tensors(weights):
    given = plain_inputs(weights)
    wanted = dnn.rnn(**given).y.numpy()
    layer, recurrent = weights.layer.copy(), dnn.asarray(weights.iter)
    snapshot = replace(weights, layer=layer, iter=recurrent)
    layer[:] = 0
    dnn.reorder(layer, out=recurrent)
    for copy in (snapshot, pickle.loads(pickle.dumps(snapshot))):
        np.testing.assert_array_equal(dnn.rnn(**given | {"weights": copy}).y.numpy(), wanted)
    with pytest.raises(dnn.InvalidArgument, match="never changes"):
        dnn.reorder(layer, out=snapshot.iter)


def test_weights_are_packed_once_for_eager_calls_new_lengths_and_programs(weights, monkeypatch):
    launches, enqueue = [], Command.enqueue
    monkeypatch.setattr(Command, "enqueue", lambda command: (launches.append(command), enqueue(command)))

    def count(action):
        launches.clear()
        action()
        return len(launches)

    given, longer = plain_inputs(weights), plain_inputs(weights, steps=6)
    first, second = count(lambda: dnn.rnn(**given)), count(lambda: dnn.rnn(**longer))
    assert second < first and second <= 3  # the input's product, the start, and the time loop
    assert count(lambda: dnn.compile(lambda x: dnn.rnn(**given | {"x": x}), given["x"])) == 0


def test_a_compiled_training_step_takes_new_weights_and_lengths_in_each_call(weights):
    def step(x, layer, recurrent, bias, library=dnn):
        result = library.rnn(x, dnn.RNNWeights("lstm", layer, recurrent, bias), training=True)
        return result, library.rnn_backward(result, result.y)

    arrays = [weights.layer, weights.iter, weights.bias]
    program = dnn.compile(step, plain_inputs(weights)["x"], *arrays)
    for steps, factor in (4, 1), (4, -2), (6, 0.5):
        inputs = [plain_inputs(weights, steps)["x"], *(factor * array for array in arrays)]
        (result, gradients), wanted = program(*inputs), named(*step(*inputs, library=dnn.reference))
        assert_all_close(named(result, gradients), wanted, 1e-5)
    assert_all_close(named(result, dnn.rnn_backward(result, result.y)), wanted, 1e-5)


def test_a_long_loop_of_launches_repeats_its_bits(weights):
    given = plain_inputs(weights, steps=1000)
    first, second = (run_with("per_step", **given) for _ in range(2))
    assert_all_close(first, both_passes(dnn.reference, False, **given), 1e-5)
    np.testing.assert_array_equal(first["y"].numpy(), second["y"].numpy())


def test_a_pytorch_module_and_its_gradients():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module = torch.nn.LSTM(WIDTH, WIDTH)
    weights = dnn.RNNWeights.from_torch(module.state_dict())
    x = torch.from_numpy(plain_inputs(weights)["x"]).requires_grad_()
    result, y = dnn.rnn(x.detach().numpy(), weights, training=True), module(x)[0]
    diff_y = diffs_for(result)[0]
    gradients = dnn.rnn_backward(result, diff_y)
    y.backward(torch.from_numpy(diff_y))
    assert_close(result.y, y.detach().numpy())
    assert_close(gradients.x, x.grad.numpy())
    assert_close(gradients.weights[0].iter.numpy().reshape(WIDTH, -1), module.weight_hh_l0.grad.numpy().T)


def test_the_character_model_learns(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["character_model.py", "100"])
    runpy.run_path(str(ROOT / "examples" / "character_model.py"), run_name="__main__")
    first, last = map(float, re.findall(r"([0-9.]+) bits per character", capsys.readouterr().out))
    # Knowing only how often each character occurs gives 4.7 bits.
    assert first > 6.5 and last < 4


def test_the_command_checks_both_passes(monkeypatch):
    monkeypatch.setattr(measure, "_COPY_BYTES", 1 << 22)
    result = CliRunner().invoke(app, ["run", "rnn_backward", f"4x{BATCH}x{WIDTH}"], catch_exceptions=False)
    assert result.exit_code == 0 and re.search(r"check: +ok", result.output)
    assert "rnn_lstm_backward_" in result.output
