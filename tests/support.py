"""What the tests share: random data, an independent statement of the layouts, and the check against the reference."""

import re

import ml_dtypes
import numpy as np
import pytest

import ocl_dnn as dnn
from ocl_dnn.primitives import IMPLEMENTATIONS

ON_GPU = not dnn.default_engine().abilities.is_cpu  # a CPU builds kernels slowly, so it takes fewer cases
bfloat16 = ml_dtypes.bfloat16
FLOATS = [np.float32, np.float16, bfloat16, np.float64]
INTEGERS = [np.int8, np.uint8, np.int32, np.int64, np.bool_]
DTYPES = FLOATS + INTEGERS
UNSUFFIXED_FLOAT = re.compile(r"(?<![\w.])(\d+\.\d*(e[-+]?\d+)?|\d+e[-+]?\d+)(?![\w.])")

# float32 arithmetic over a few stages, or the one step by which two roundings to 16 bits can differ.
TOLERANCE = {"float64": 1e-12, "float32": 1e-5, "float16": 2**-10, "bfloat16": 2**-7}

slow_twins = pytest.mark.skipif(not ON_GPU, reason="its twins take a CPU too long to build")


def on(*engines):
    """Run a test on only these kinds of the `engine` fixture."""
    return pytest.mark.parametrize("engine", engines, indirect=True)


def random(shape, dtype=np.float32, seed=0):
    rng, dtype = np.random.default_rng([seed, *shape]), np.dtype(dtype)
    if dtype == np.bool_:
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        return np.asarray(rng.integers(max(np.iinfo(dtype).min, -1000), min(np.iinfo(dtype).max, 1000), shape), dtype)
    return np.asarray(rng.standard_normal(shape)).astype(dtype)


def packed(values, layout):
    """The bytes of a dense tensor, by oneDNN's definition of a tag."""
    padded = layout.padded(values.shape)
    index = np.indices(values.shape, sparse=True)
    offset = np.zeros(values.shape, np.int64)
    for dim in layout.order:
        offset = offset * (padded[dim] // layout.block(dim)) + index[dim] // layout.block(dim)
    for place, (size, dim) in enumerate(layout.blocks):
        right = int(np.prod([other for other, blocked in layout.blocks[place + 1 :] if blocked == dim]))
        offset = offset * size + index[dim] // right % size
    buffer = np.zeros(int(np.prod(padded)), values.dtype)
    buffer[offset.ravel()] = values.ravel()
    return buffer.view(np.uint8)


def assert_close(got, want, tolerance=None, label=""):
    """Integers are exact unless a tolerance, in steps, is given."""
    got = np.asarray(got)
    assert (got.shape, got.dtype) == (want.shape, want.dtype), label
    if want.dtype.name in TOLERANCE:
        tolerance = TOLERANCE[want.dtype.name] if tolerance is None else tolerance
        np.testing.assert_allclose(got.astype(float), want.astype(float), tolerance, tolerance, err_msg=label)
    elif tolerance:
        np.testing.assert_allclose(got.astype(float), want.astype(float), 0, tolerance, err_msg=label)
    else:
        np.testing.assert_array_equal(got, want, err_msg=label)


def programs(call):
    """`call(dnn)` compiled with each implementation that accepts it. Every name that its primitive lacks is skipped."""
    default = dnn.compile(lambda: call(dnn), rewrite=False)
    yield default
    ran = {kernel.implementation for kernel in default.kernels}
    rivals = {name: None for named in IMPLEMENTATIONS.values() if ran & set(named) for name in named if name not in ran}
    for name in rivals:
        try:
            program = dnn.compile(lambda: call(dnn), implementation=name)
        except dnn.Unsupported:
            continue
        if name in {kernel.implementation for kernel in program.kernels}:
            yield program


def check(name, *args, tolerance=None, **options):
    """Run a primitive with every implementation against its twin, padding included. Returns their names."""
    wanted = getattr(dnn.reference, name)(*args, **options)
    wanted = wanted if isinstance(wanted, tuple) else (wanted,)
    out = options.get("out")
    before = None if out is None else out.numpy()
    ran = []
    for program in programs(lambda library: getattr(library, name)(*args, **options)):
        label = f"{program.kernels}"
        if out is not None:
            dnn.reorder(before, out=out)
        results = program()
        results = results if isinstance(results, tuple) else (results,)
        for got, want in zip(results if out is None else (out, *results[1:]), wanted, strict=True):
            values = got.numpy()
            assert_close(values, want, tolerance, label)
            if got.layout.blocks:
                expected = packed(values, got.layout)
                np.testing.assert_array_equal(got.raw()[: expected.size], expected, err_msg=label)
        ran += [kernel.implementation for kernel in program.kernels[-1:]]
    return ran
