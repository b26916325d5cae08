"""Winograd's convolution. Most cases share their kernels, which are slow to build."""

import numpy as np
import pytest
from conv_support import operands
from support import ON_GPU, assert_close, bfloat16, on, packed, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.core.desc import dense_desc
from ocl_dnn.core.dtypes import F32
from ocl_dnn.core.problems.base import Call
from ocl_dnn.core.problems.conv import conv
from ocl_dnn.primitives import Refusals, plans
from ocl_dnn.primitives.conv import winograd


@pytest.fixture
def engine(engine):
    """As the tuner's second round plans, which offers Winograd's way for problems as small as these."""
    with engine.pretending(guess=1) as guessing:
        yield guessing


def through_winograd(name, x, w, *args, **options):
    program = dnn.compile(lambda: getattr(dnn, name)(x, w, *args, **options), implementation="winograd")
    assert {kernel.implementation for kernel in program.kernels} == {"winograd"}
    return program()


def agrees(name, *args, **options):
    got = through_winograd(name, *args, **options)
    assert_close(got, getattr(dnn.reference, name)(*args, **options))
    return got


def layer(x, w):
    """The options that give the small cases one set of kernels."""
    residual = dnn.asarray(random((x.shape[0], w.shape[0], *x.shape[2:])), layout="nhwc")
    return {"padding": 1, "post_ops": [post.binary("add", residual), post.eltwise("relu")]}


@on("cpu", "gpu")
def test_pixels_and_channels_around_a_tile(engine):
    for images, height, width, inputs, outputs in (3, 7, 6, 19, 21), (2, 8, 9, 33, 31), (9, 2, 3, 17, 23):
        x, w = operands((images, inputs, height, width), (outputs, inputs, 3, 3), layout="nhwc")
        agrees("conv", x, w, **layer(x, w))


@on("cpu", "gpu")
def test_what_is_not_finite_gives_what_the_formula_gives(engine):
    x, w = operands((3, 19, 7, 6), (21, 19, 3, 3), layout="nhwc")
    x, w = x.numpy().copy(), w / 2
    x[0, 18, 3, 2], x[0, 0, 6, 5], x[1, 4, 2, 2] = np.inf, -np.inf, np.nan
    x[2, 0, 2, 1], x[2, 0, 3, 2] = 3e38, 2e38  # whose sum overflows
    w[20, 3, 1, 1] = np.inf
    x = dnn.asarray(x, layout="nhwc")
    got = agrees("conv", x, w, **layer(x, w)).numpy()
    assert np.isinf(got[0, :20]).any() and np.isnan(got[1, :20]).sum() == 9 * 20 and np.isfinite(got[2, :20]).all()


@on("nvidia" if ON_GPU else "cpu")
def test_a_huge_value_stays_inside_its_windows(engine):
    x, w = operands((3, 19, 7, 6), (21, 19, 3, 3), layout="nhwc")
    spoilt, options = x.numpy().copy(), layer(x, w)
    spoilt[0, 5, 3, 2] = spoilt[1, 5, 4, 3] = 1e20
    before, after = (through_winograd("conv", dnn.asarray(x, layout="nhwc"), w, **options) for x in (x, spoilt))
    changed = (before.numpy() != after.numpy()).any(1)
    assert changed.sum() == changed[0, 2:5, 1:4].sum() + changed[1, 3:6, 2:5].sum() == 18


@on("nvidia" if ON_GPU else "cpu")
def test_slabs_that_end_inside_an_image(engine, monkeypatch):
    for name, value in {"_CPU_SLAB_BYTES": 0, "_GPU_SLAB_BYTES": 0, "_MIN_SLAB_TILES": 30}.items():
        monkeypatch.setattr(winograd, name, value)
    for layout in "nhwc", *["nchw"] * ON_GPU:
        x, w = operands((7, 19, 9, 6), (21, 19, 3, 3), layout=layout)
        compiled = agrees("conv", x, w, **layer(x, w))
        assert_close(dnn.conv(x, w, **layer(x, w)), compiled.numpy(), 0)  # which packs w among its launches


@on("nvidia" if ON_GPU else "cpu")
@pytest.mark.parametrize(
    ("name", "dtype", "layout", "groups", "options"),
    [
        ("conv_transpose", np.float16, "nChw8c", 1, {"padding": [(0, 2), (1, 0)]}),
        ("conv", np.float32, "nchw", 2, {"padding": [(4, 0), (0, 1)]}),
        ("conv", np.float64, "nhwc", 3, {"scale": 0.5}),
        ("conv", bfloat16, "nChw16c", 2, {"padding": "same"}),
        ("conv", np.float32, "NChw2n4c", 1, {"dtype": np.float16}),
        ("conv_transpose", np.float32, "chwn", 3, {}),
    ][: None if ON_GPU else 2],
)
def test_layouts_dtypes_groups_and_padding(engine, name, dtype, layout, groups, options):
    w_shape = (18, 12 // groups) if name == "conv_transpose" else (12, 18 // groups)
    x, w = operands((3, 18, 9, 8), (*w_shape, 3, 3), dtype, layout)
    got = agrees(name, x, w, random((12,)), groups=groups, **options)
    padded = packed(got.numpy(), got.layout)
    np.testing.assert_array_equal(got.raw()[: padded.size], padded)


def test_it_is_the_default_only_for_many_channels_and_pixels():
    def chosen(*x_shape):
        x, w = dense_desc(x_shape, F32, "nhwc"), dense_desc((x_shape[1], x_shape[1], 3, 3), F32)
        problem = conv(Call((x, w, None, None, None, None)), 1, 1, 1, 1, "strict")
        return next(plans(problem, dnn.default_engine().abilities, Refusals(problem), None))[0]

    assert chosen(64, 256, 28, 28) == "winograd"
    assert "winograd" not in (chosen(64, 8, 224, 224), chosen(1, 512, 7, 7), chosen(4096, 256, 3, 3))
