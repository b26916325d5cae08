"""LRN: known values, each kernel at the sizes around its tile, wide windows, and the gradient."""

import numpy as np
import pytest
from support import assert_close, check, on, random

import ocl_dnn as dnn


@pytest.mark.parametrize("library", [dnn, dnn.reference])
@pytest.mark.parametrize(
    ("x", "size", "want"),
    [
        ([1, 2, 3, 4], 2, [1 / 6, 2 / 14, 3 / 26, 4 / 17]),
        ([1, 2], 7, [1 / 6, 1 / 3]),
        ([1, 2, 3, 4], 5, [1 / 15, 2 / 31, 3 / 31, 4 / 30]),
    ],
)
def test_known_values(library, x, size, want):
    got = library.lrn(np.float32(x).reshape(1, -1, 1, 1), size, alpha=size, beta=1)
    assert_close(got, np.float32(want).reshape(1, -1, 1, 1))


@pytest.mark.parametrize("layout", ["ncw", "nwc", "nCw8c"])
def test_across_channels_around_the_tile(engine, layout):
    for shape in (2, 15, 15), (2, 16, 16), (2, 17, 517):
        assert check("lrn", dnn.asarray(random(shape), layout=layout), alpha=2.0) == ["registers", "loops"]


@pytest.mark.parametrize("layout", ["nchw", "nhwc"])
def test_within_a_channel_forward_and_backward(engine, layout):
    x, dy = (dnn.asarray(random((2, 17, 9, 17), seed=seed), layout=layout) for seed in (0, 1))
    parameters = 3, 2.0, 0.6, 0.5, "within"
    assert check("lrn", x, *parameters, training=True) == ["registers", "loops"]
    workspace = dnn.lrn(x, *parameters, training=True)[1]
    assert check("lrn_backward", dy, x, *parameters, workspace=workspace) == ["registers", "loops"]


def test_backward_across_channels_without_a_workspace(engine):
    assert check("lrn_backward", random((2, 33, 19)), random((2, 33, 19), seed=1), 4, 2.0) == ["registers", "loops"]


@pytest.mark.parametrize(("shape", "size", "mode"), [((2, 150), 100, "across"), ((1, 2, 9, 8, 7), 7, "within")])
def test_a_window_too_large_for_registers(shape, size, mode):
    x = random(shape)
    assert check("lrn", x, size, 3.0, mode=mode) == ["loops"]
    assert check("lrn_backward", random(shape, seed=1), x, size, 3.0, mode=mode) == ["loops"]


def test_one_huge_value_spoils_only_its_own_window(engine):
    x = random((1, 40, 16))
    x[0, 5], x[0, 20, 3] = 1e15, np.nan
    assert check("lrn", x, alpha=2.0)


def test_float64():
    assert check("lrn", random((2, 9, 4), np.float64), 3, 2.0, 0.6)


@pytest.mark.parametrize(("size", "mode"), [(4, "across"), (5, "across"), (2, "within"), (3, "within")])
def test_the_references_backward_is_its_gradient(size, mode):
    x, dy, direction = (random((2, 6, 4, 5), np.float64, seed) for seed in range(3))
    parameters, step = (size, 2.0, 0.6, 0.5, mode), 1e-6
    above, below = (dnn.reference.lrn(x + side * step * direction, *parameters) for side in (1, -1))
    slope = (dnn.reference.lrn_backward(dy, x, *parameters) * direction).sum()
    assert slope == pytest.approx(((above - below) * dy).sum() / (2 * step), rel=1e-6)


@on("nvidia")
def test_the_window_ends_at_the_channels_of_a_misaligned_or_broadcast_input(engine):
    x = dnn.asarray(random((2, 5, 17), np.float16))[:, :, 1:]
    repeated = dnn.Tensor(x.desc._replace(strides=(85, 0, 1)), x.storage, engine, x.offset)
    for source in x, repeated:
        assert "registers" in check("lrn", source, 3, alpha=1.0, layout="ncw")
