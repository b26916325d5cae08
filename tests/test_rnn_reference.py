"""The twins, which the kernels are held to, against finite differences and PyTorch; and the weights' conversions."""

from dataclasses import replace

import numpy as np
import pytest
from rnn_support import both_passes, diffs_for, inputs_for, named
from support import assert_close, bfloat16, random

import ocl_dnn as dnn
from ocl_dnn.cli.networks import random_weights


@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional", "bidirectional_sum"])
@pytest.mark.parametrize(
    ("cell", "options"),
    [
        *(("vanilla", {"activation": name}) for name in ("tanh", "logistic")),
        ("vanilla", {"activation": "relu", "alpha": 0.3}),
        ("lstm", {"peephole": True, "projection": 2}),
        *((cell, {}) for cell in ("lstm", "gru", "lbr_gru", "augru", "lbr_augru")),
    ],
)
def test_every_gradient_matches_finite_differences(cell, options, direction):
    width, options = options.get("projection", 3), options | {"directions": 1 + direction.startswith("bi")}
    stacks = [
        random_weights(cell, width, 3, layers=2, dtype=np.float64, **options),
        random_weights(cell, width * (1 + (direction == "bidirectional")), 3, dtype=np.float64, **options),
    ]
    given = inputs_for(stacks, 4, 3, np.float64) | {"direction": direction}
    diffs = diffs_for(dnn.reference.rnn(**given))

    def loss(name, shift):
        if name in given:
            moved = {name: given[name] + shift}
        else:
            role, place, changed = name[:-1], int(name[-1]), list(stacks)
            changed[place] = replace(stacks[place], **{role: getattr(stacks[place], role) + shift})
            moved = {"weights": changed}
        result = dnn.reference.rnn(**given | moved)
        return sum((part * diff).sum() for part, diff in zip(result, diffs, strict=False) if diff is not None)

    gradients = {name[5:]: value for name, value in both_passes(dnn.reference, True, **given).items() if "diff" in name}
    assert len(gradients) >= 8
    for name, gradient in gradients.items():
        heading = random(gradient.shape, np.float64, seed=7)
        slope = (loss(name, 1e-6 * heading) - loss(name, -1e-6 * heading)) / 2e-6
        assert (gradient * heading).sum() == pytest.approx(slope, rel=1e-6, abs=1e-8), name


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("RNN", {"nonlinearity": "relu"}),
        ("RNN", {"bias": False, "bidirectional": True}),
        ("LSTM", {"bidirectional": True}),
        ("LSTM", {"proj_size": 3, "bidirectional": True}),
        ("GRU", {"bidirectional": True}),
    ],
)
def test_results_and_gradients_match_pytorch_on_packed_sequences(kind, options):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    module, activation = getattr(torch.nn, kind)(4, 5, 2, **options).double(), options.get("nonlinearity", "tanh")
    model = torch.nn.ModuleDict({"encoder": module, "head": torch.nn.Linear(2, 2)})
    weights = dnn.RNNWeights.from_torch(model.state_dict(), "encoder.", activation)
    given = inputs_for(weights, 6, 3, np.float64, ragged=False) | {"lengths": [2, 6, 1]}
    ours = both_passes(dnn.reference, True, **given)

    leaves = {name: torch.tensor(given[name], requires_grad=True) for name in ("x", "h0", "c0") if name in given}
    x, *states = leaves.values()
    states = tuple(state.flatten(0, 1) for state in states)
    packed = torch.nn.utils.rnn.pack_padded_sequence(x, given["lengths"], enforce_sorted=False)
    y, finals = module(packed, states if kind == "LSTM" else states[0])
    results = [torch.nn.utils.rnn.pad_packed_sequence(y)[0], *(finals if kind == "LSTM" else [finals])]
    diffs = zip(results, diffs_for(dnn.reference.rnn(**given)), strict=False)
    torch.autograd.backward(results, [torch.from_numpy(diff).reshape(part.shape) for part, diff in diffs])

    theirs = dict(zip("yhc", results, strict=False)) | {f"diff_{name}": leaf.grad for name, leaf in leaves.items()}
    for name, tensor in theirs.items():
        assert_close(ours[name], tensor.detach().numpy().reshape(ours[name].shape), label=name)
    # Converting adds the two biases, which have the same gradient wherever they are added.
    converted = dnn.RNNWeights.from_torch({name: value.grad for name, value in module.named_parameters()})
    for place, stack in enumerate(converted):
        for role in ("layer", "iter", "projection", "bias"):
            if (wanted := getattr(stack, role)) is not None:
                halved = np.array([2, 2, 1, 1] if kind == "GRU" else [2])[:, None] if role == "bias" else 1
                assert_close(ours[f"diff_{role}{place}"], wanted / halved, label=role)


def test_from_torch_reads_bfloat16():
    torch = pytest.importorskip("torch")
    module = torch.nn.GRU(2, 3).bfloat16()
    (weights,) = dnn.RNNWeights.from_torch(dict(module.named_parameters()))
    assert (weights.cell, weights.layer.dtype) == ("lbr_gru", bfloat16)
    assert weights.layer[0, 0, 1, 0, 2] == module.weight_ih_l0[5, 1].item()


def test_quantize_keeps_every_weight_within_half_a_step():
    weights = random_weights("lstm", 6, 9, layers=2, directions=2, projection=6)
    silent = np.arange(9) != 4
    weights = replace(weights, layer=weights.layer * silent, iter=weights.iter * silent)
    quantized = weights.quantize()
    assert (quantized.scale.shape, quantized.projection_scale.shape) == ((4, 9), (6,))
    assert quantized.quantize() is quantized
    for role, scale in (
        ("layer", quantized.scale),
        ("iter", quantized.scale),
        ("projection", quantized.projection_scale),
    ):
        codes = getattr(quantized, role)
        assert codes.dtype == np.int8 and abs(codes).max() == 127
        assert (abs(codes * scale - getattr(weights, role)) <= 0.501 * scale).all()


@pytest.mark.parametrize("cell", ["lstm", "gru"])
def test_int8_stays_near_the_float_network(cell):
    weights, codes = random_weights(cell, 16, 16, layers=2, directions=2), random((8, 3, 16), np.uint8)
    options = {"scale": 0.02, "zero_point": 120, "h_scale": 1 / 127, "h_zero_point": 128, "lengths": [8, 3, 0]}
    wanted = dnn.reference.rnn(0.02 * (codes - np.float32(120)), weights, lengths=options["lengths"])
    real, coded = (dnn.reference.rnn(codes, weights.quantize(), dtype=dtype, **options) for dtype in ("f4", None))
    for name, values in named(real).items():
        assert abs(values - named(wanted)[name]).max() < 0.03, name
    assert_close(real.y, (coded.y - np.float32(128)) / 127)


def test_16_bit_pieces_equal_one_call():
    given = inputs_for(random_weights("lstm", 4, 5, dtype=bfloat16), 6, 2, bfloat16, ragged=False)
    first = dnn.reference.rnn(**given | {"x": given["x"][:2]})
    rest = dnn.reference.rnn(given["x"][2:], given["weights"], first.h, first.c)
    assert (first.h.dtype, first.c.dtype) == (bfloat16, np.float32)
    np.testing.assert_array_equal(rest.y, dnn.reference.rnn(**given).y[2:])
