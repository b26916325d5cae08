"""What the RNN tests share: random networks, and the check of both passes against the reference."""

import numpy as np
from support import TOLERANCE, assert_close, random

import ocl_dnn as dnn

IMPLEMENTATIONS = ["persistent", "resident", "per_step", "unfused"]


def inputs_for(network, steps, batch, dtype=np.float32, *, ragged=True):
    """Arguments of `rnn`. Ragged sequences include a whole one and an empty one, and hold NaN past their ends."""
    stacks = network if isinstance(network, list) else [network]
    _, directions, channels, _, units = stacks[0].iter.shape
    states = (sum(len(stack.layer) for stack in stacks), directions, batch)
    given = {"x": random((steps, batch, stacks[0].layer.shape[2]), dtype), "weights": network}
    given["h0"] = np.tanh(random((*states, channels), seed=1)).astype(dtype)
    if stacks[0].cell == "lstm":
        given["c0"] = random((*states, units), np.promote_types(np.float32, dtype), seed=2)
    if "augru" in stacks[0].cell:
        given["attention"] = np.random.default_rng(3).random((steps, batch, 1)).astype(dtype)
    if ragged:
        given["lengths"] = np.resize([steps, 0, *np.random.default_rng(4).integers(0, steps + 1, batch)], batch)
        for name in {"x", "attention"} & set(given):
            given[name][np.arange(steps)[:, None] >= given["lengths"]] = np.nan
    return given


def diffs_for(result):
    """Random gradients of y, h and c."""
    return [None if part is None else random(part.shape, part.dtype, seed=5) for part in result[:3]]


def named(result, gradients=None):
    """Every array of a result and of its gradients."""
    arrays = {"y": result.y, "h": result.h, "c": result.c}
    if gradients:
        arrays |= {f"diff_{name}": getattr(gradients, name) for name in ("x", "h0", "c0", "attention")}
        for place, stack in enumerate(
            gradients.weights if isinstance(gradients.weights, list) else [gradients.weights]
        ):
            arrays |= {f"diff_{role}{place}": array for role, array in stack._asdict().items()}
    return {name: array for name, array in arrays.items() if array is not None}


def both_passes(library, training, **given):
    result = library.rnn(**given, training=training)
    return named(result, library.rnn_backward(result, *diffs_for(result)) if training else None)


def assert_all_close(got, want, tolerance):
    """An array's rounding errors follow its largest sums, not each element's own size."""
    assert list(got) == list(want)
    for name, wanted in want.items():
        largest = abs(wanted.astype(float)).max(initial=1)
        values = np.asarray(got[name])
        assert (values.shape, values.dtype) == (wanted.shape, wanted.dtype), name
        assert not np.isnan(largest), name
        assert_close(values.astype(float) / largest, wanted.astype(float) / largest, tolerance, name)


def run_with(implementation, training=False, **given):
    program = dnn.compile(lambda: both_passes(dnn, training, **given), implementation=implementation)
    assert not implementation or implementation in {kernel.implementation for kernel in program.kernels}
    return program()


def check_rnn(implementation, training=False, **given):
    """Every array is as precise as the narrowest type that it has passed through."""
    want = both_passes(dnn.reference, training, **given)
    tolerance = max(TOLERANCE[array.dtype.name] for array in want.values())
    assert_all_close(run_with(implementation, training, **given), want, tolerance)


def check_int8(implementation, **given):
    """A value at a tie may round either way, and later steps follow it. So a few differ, by a step or two."""
    want, got = both_passes(dnn.reference, False, **given), run_with(implementation, **given)
    step = given.get("h_scale", given["scale"])
    assert list(got) == list(want)
    for name, wanted in want.items():
        assert (got[name].shape, got[name].dtype) == (wanted.shape, wanted.dtype), name
        steps = abs(got[name].numpy().astype(float) - wanted) / (1 if wanted.dtype == np.uint8 else step)
        assert steps.max() < 2.01, name
        assert steps.mean() < 0.02, name
