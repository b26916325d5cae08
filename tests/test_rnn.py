"""The recurrent kernels against the reference: cells, dtypes, sizes and int8, with every implementation."""

import itertools

import numpy as np
import pytest
from rnn_support import IMPLEMENTATIONS, assert_all_close, both_passes, check_int8, check_rnn, inputs_for, run_with
from support import ON_GPU, TOLERANCE, bfloat16, random

import ocl_dnn as dnn
from ocl_dnn.cli.networks import random_weights
from ocl_dnn.primitives.rnn.tiling import GPU_ROWS

CELLS = {
    "relu": ("vanilla", {"activation": "relu", "alpha": -0.25}),
    "logistic": ("vanilla", {"activation": "logistic"}),
    "lstm": ("lstm", {}),
    "lstm with peephole and projection": ("lstm", {"peephole": True, "projection": 21}),
    **{cell: (cell, {}) for cell in ("gru", "lbr_gru", "augru", "lbr_augru")},
}


def cases(sample, *everything):
    """A CPU builds kernels slowly, so it takes a sample. A GPU adds all combinations."""
    return list(dict.fromkeys([*sample, *(itertools.product(*everything) if ON_GPU else ())]))


def network(name, **options):
    cell, own = CELLS[name]
    return random_weights(cell, 21, 21, **{"directions": 2} | own | options)


@pytest.mark.parametrize(
    ("engine", "name", "implementation"),
    cases(
        [
            ("cpu", "lstm with peephole and projection", "resident"),
            ("cpu", "lbr_augru", "per_step"),
            ("cpu", "gru", "unfused"),
            ("cpu", "relu", "per_step"),
            ("gpu", "lstm", "per_step"),
            ("gpu", "relu", "resident"),
        ],
        ["nvidia"],
        CELLS,
        IMPLEMENTATIONS,
    ),
    indirect=["engine"],
)
def test_both_passes_of_a_cell(engine, name, implementation):
    check_rnn(implementation, training=True, **inputs_for(network(name), 5, 9))


@pytest.mark.parametrize(
    ("engine", "dtype", "implementation", "training"),
    cases(
        [
            ("gpu", np.float16, "per_step", ON_GPU),
            ("cpu", bfloat16, "resident", False),
            ("cpu", np.float64, "per_step", False),
            *(("nvidia", np.float64, name, True) for name in IMPLEMENTATIONS[1:] if ON_GPU),
        ],
        ["nvidia"],
        [np.float16, bfloat16],
        IMPLEMENTATIONS,
        [True],
    ),
    indirect=["engine"],
)
def test_dtypes(engine, dtype, implementation, training):
    check_rnn(implementation, training, **inputs_for(network("lbr_gru", dtype=dtype), 5, 9, dtype))


def test_stacked_layers_in_a_list_with_summed_directions():
    """Within the first member the directions stay apart; the second is fed their sum."""
    stacks = [network("gru", layers=2), network("gru")]
    check_rnn("unfused", training=True, **inputs_for(stacks, 5, 9), direction="bidirectional_sum")


@pytest.mark.parametrize(
    ("engine", "implementation", "batches", "widths"),
    [
        # Every number of rows in a register tile, and a last tile of every number of panels.
        ("cpu", "resident", [*range(1, 15), 25], [15, 17, 47, 63, 65]),
        ("gpu", "per_step", [GPU_ROWS - 1, GPU_ROWS, GPU_ROWS + 1], [7, 9, 15, 17, 33, 65]),
    ],
    indirect=["engine"],
)
def test_sizes_around_the_tiles(engine, implementation, batches, widths):
    for batch, units in zip(batches * 2, itertools.cycle(widths)):
        weights = random_weights("vanilla", 21, units, directions=2, activation="logistic")
        check_rnn(implementation, **inputs_for(weights, 18 // batch + 2, batch))


@pytest.mark.parametrize(
    ("engine", "name", "implementation", "options"),
    [
        ("cpu", "lstm with peephole and projection", "resident", {"direction": "bidirectional_sum"}),
        ("gpu", "gru", "per_step", {"direction": "bidirectional_sum", "dtype": np.float32}),
        ("cpu", "lstm", "unfused", {"dtype": np.float32}),
        *(("nvidia", name, used, {}) for name in list(CELLS)[3:6] for used in IMPLEMENTATIONS if ON_GPU),
    ],
    indirect=["engine"],
)
def test_int8(engine, name, implementation, options):
    given = inputs_for([network(name).quantize()] * (2 if "direction" in options else 1), 5, 9)
    given |= {"x": random(given["x"].shape, np.uint8), "scale": 0.02, "zero_point": 120}
    if "dtype" not in options:
        given["h0"] = random(given["h0"].shape, np.uint8)
    check_int8(implementation, **given, **options, h_scale=0.01, h_zero_point=131)


@pytest.mark.parametrize(
    ("engine", "implementation"), cases([("cpu", "per_step")], ["nvidia"], IMPLEMENTATIONS), indirect=["engine"]
)
def test_int8_weights_with_float_data(engine, implementation):
    check_rnn(implementation, **inputs_for(network("lbr_gru").quantize(), 5, 9))


on_gpu = pytest.mark.skipif(not ON_GPU, reason="these sizes choose among a real GPU's kernels")


@on_gpu
@pytest.mark.parametrize("name", ["lstm", "gru"])
@pytest.mark.parametrize(
    ("batch", "units", "dtype"),
    [(300, 64, np.float32), (1, 512, np.float32), (33, 255, bfloat16), (96, 512, np.float16)],
)
def test_sizes_that_fill_a_gpu(name, batch, units, dtype):
    weights = random_weights(name, units, units, layers=2, directions=2, dtype=dtype)
    check_rnn(None, training=True, **inputs_for(weights, 6, batch, dtype))


@on_gpu
def test_tf32_and_int8_at_a_size_for_tensor_cores():
    weights = random_weights("lstm", 512, 512)
    given = inputs_for(weights, 6, 128) | {"math": "tf32"}
    # TF32 has the 10 bits of float16, but the tensor cores may cut off the rest instead of rounding it.
    want, tolerance = both_passes(dnn.reference, True, **given), 2 * TOLERANCE["float16"]
    assert_all_close(run_with("unfused", True, **given), want, tolerance)
    given |= {"x": random(given["x"].shape, np.uint8), "weights": weights.quantize()}
    check_int8("unfused", **given, scale=0.01, zero_point=128)
