"""Reduce, softmax and the norms. The shapes of one case mostly share their kernels, which are slow to build."""

import functools
from dataclasses import replace

import numpy as np
import pytest
from ptx_support import HOPPER
from support import ON_GPU, assert_close, bfloat16, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import make_job
from ocl_dnn.codegen import kernel as builder
from ocl_dnn.primitives import Refusals, plans
from ocl_dnn.primitives.reduction import tiles

ON_HOPPER = dnn.default_engine().abilities.is_hopper
ALL = ["registers", "loops", "split"]


def agrees(name, *args, **options):
    assert_close(getattr(dnn, name)(*args, **options), getattr(dnn.reference, name)(*args, **options))


def planned(primitive, words, device=HOPPER):
    problem = make_job(primitive, words.split(), with_values=False).problem()
    return next(plans(problem, device, Refusals(problem), None))


@pytest.mark.parametrize("library", [dnn, dnn.reference])
def test_known_values(library):
    x = np.float32([30000, 30001, 30002])
    assert_close(library.layer_norm(x), np.float32([-1.2247, 0, 1.2247]), 1e-4)
    assert_close(library.softmax(x), np.float32([0.090031, 0.244728, 0.665241]))


@on("cpu")
def test_softmax_with_infinities_around_a_step(engine):
    for length, wanted in (129, ALL), (143, ALL), (1007, ALL[1:]), (1025, ALL[1:]), (100_001, ALL[1:]):
        x = 8 * random((5, length)) + 30000
        x[1, :-3], x[2], x[3, 77], x[4, 1:] = -np.inf, -np.inf, np.nan, np.finfo(np.float32).min
        with engine.pretending(compute_units=2):  # with more, so few long rows are always split
            assert check("softmax", x, post_ops=[post.binary("mul", length)]) == wanted


@on("nvidia")
def test_layer_norm_of_a_large_mean_around_a_step(engine):
    for length in 1796, 1996:
        x = random((3, length)) + np.float32([[1e6], [0], [-3e4]])
        parameters = random((length,), np.float16), random((length,), seed=1)
        assert check("layer_norm", x, *parameters)[-2:] == ALL[1:]


@on("gpu")
def test_rms_norm_over_two_dims_in_place(engine):
    values, parameters = random((37, 3, 9), bfloat16), (random((9,)), 1, 0.1)

    def in_place(x):
        dnn.rms_norm(x, *parameters, out=x)

    for implementation in ALL:
        x = dnn.asarray(values)
        program = dnn.compile(in_place, x, implementation=implementation)
        program(x)
        assert {kernel.implementation for kernel in program.kernels} == {implementation}
        assert_close(x, dnn.reference.rms_norm(values, *parameters))


@on("nvidia")
def test_log_softmax_across_rows_keeps_padding_clean(engine):
    for classes in 21, 23:
        x = dnn.asarray(random((classes, 7, 5), np.float16), layout="aBc2b")
        assert check("log_softmax", x, 0) == ALL


def test_log_softmax_keeps_tiny_logarithms_and_ties():
    for length in 9, *[100_001] * ON_GPU:
        x = np.full((5, length), -np.inf, np.float32)
        x[0, [0, -1]], x[1, [1, -1]], x[2, :2], x[3, :2] = (-18, 0), 3, (0, np.inf), (0, np.nan)
        y = dnn.log_softmax(x).numpy()
        np.testing.assert_allclose(y[:2, -1], [-np.exp(-18), -np.log(2)], rtol=1e-5)
        assert np.isnan(y[2:]).all()


@on("cpu")
def test_group_norm_of_groups_that_straddle_blocks(engine):
    x = dnn.asarray(random((2, 15, 6001)) + 100 * random((15, 1)) + 1e4, layout="nCw8c")
    assert check("group_norm", x, 3, random((15,)), random((15,), seed=1)) == ["split"]


@on("nvidia")
def test_group_norm_with_a_chain(engine):
    chain = [post.binary("add", random((6, 1))), post.eltwise("relu")]
    agrees("group_norm", random((3, 6, 300)) + 1e5, 2, random((6,)), post_ops=chain)


@pytest.mark.skipif(ON_GPU and not ON_HOPPER, reason="a tile needs Hopper's local memory")
@on("nvidia")
def test_group_norm_in_tiles_that_mail_their_summaries(engine):
    """A CPU runs few work-groups at once, so there they summarise the missing parts themselves."""
    scale, chain = random((24,)), [post.eltwise("relu")]
    with engine.pretending(compute_units=16):
        for pixels in (1059, 1060, 1061, 4001) if ON_GPU else (199, 200, 801):
            x = dnn.asarray(random((3, 24, pixels)) + 100 * random((24, 1)) + 1e4, layout="nwc")
            want = dnn.reference.group_norm(x, 4, scale, post_ops=chain)
            in_place = functools.partial(dnn.group_norm, x, 4, scale, post_ops=chain, out=x)
            program = dnn.compile(in_place, implementation="tiles")
            program()
            assert "tiles" in {kernel.implementation for kernel in program.kernels}
            assert_close(x, want)


@pytest.mark.skipif(not ON_HOPPER, reason="needs work-groups that really run at once")
@pytest.mark.parametrize(("shape", "dtype"), [((9, 320, 33, 31), np.float16), ((2, 1280, 8, 8), bfloat16)])
def test_group_norm_in_tiles_gives_the_same_bits_without_waiting(monkeypatch, shape, dtype):
    x = dnn.asarray(random(shape, dtype), layout="nhwc")
    check("group_norm", x, 32, post_ops=[post.binary("add", x)])
    usual = dnn.group_norm(x, 32).numpy()
    monkeypatch.setattr(tiles, "_PATIENCE", 0)
    with dnn.default_engine().pretending():
        np.testing.assert_array_equal(dnn.group_norm(x, 32).numpy(), usual)


def test_batch_norm_makes_its_factor_once():
    x = dnn.asarray(random((2, 5, 9), np.float16), layout="nwc")
    mean, scale, shift = (random((5,), seed=seed) for seed in range(3))
    arguments, chain = (mean, np.abs(shift), scale, shift, 0.01), [post.binary("max", random((9,)))]
    program = dnn.compile(lambda x: dnn.batch_norm(x, *arguments, post_ops=chain), x)
    assert len(program.kernels) == 1
    assert_close(program(x), dnn.reference.batch_norm(x, *arguments, post_ops=chain))


@on("gpu")
def test_a_small_batch_norm_takes_one_launch(engine):
    mean, scale, shift = (random((5,), seed=seed) for seed in range(3))
    for x in dnn.asarray(random((3, 5, 9), np.float16), layout="nCw4c"), *[random((3, 5, 8))] * ON_GPU:
        call = functools.partial(dnn.batch_norm, x, mean, np.abs(shift), scale, shift, 0.01)
        program = dnn.compile(call, implementation="sample")
        assert len(program.kernels) == 1
        assert_close(program(), dnn.reference.batch_norm(*call.args))


@on("nvidia")
def test_argmax_finds_the_first_of_ties_and_of_nans(engine):
    for length in 20_481, 30_719:
        x = np.round(random((4, length)))
        x[1, [300, 500]], x[2], x[3, -1] = np.nan, -np.inf, 9
        assert "split" in check("reduce", x, "argmax", 1)
    agrees("reduce", x[:, :501], "argmax", 1)


@on("cpu")
def test_a_mean_over_outer_dims_into_padded_blocks(engine):
    x = dnn.asarray(random((201, 19, 5)), layout="nCw16c")
    assert check("reduce", x, "mean", (0, 2), post_ops=[post.binary("add", random((19,)))]) == ALL[1:]


@on("gpu")
@pytest.mark.parametrize(
    ("alg", "dtype", "axes"),
    [
        ("sum", np.int8, None),
        ("prod", np.int32, 2),
        ("norm_l1", np.float64, (0, 2)),
        ("norm_l2", np.float16, -1),
        ("min", np.float32, 1),
        ("max", np.int64, ()),
        ("argmin", np.uint8, (1, 2)),
    ],
)
def test_each_algorithm_on_a_transposed_tensor(engine, alg, dtype, axes):
    x = random((3, 2, 4), dtype).transpose(1, 2, 0)
    agrees("reduce", x, alg, axes, keepdims=alg == "min")
    if alg in ("sum", "prod", "min", "max"):
        assert_close(dnn.reference.reduce(x, alg, axes), np.asarray(getattr(np, alg)(x, axes)))


def test_empty_rows():
    assert dnn.reduce(np.ones((2, 0), np.float32), "prod", 1).numpy().tolist() == [1, 1]
    assert dnn.softmax(np.ones((2, 0))).shape == dnn.reference.softmax(np.ones((2, 0))).shape == (2, 0)


def test_a_long_sum_does_not_drift():
    assert dnn.reduce(np.full(3_000_000, 0.1, np.float32), "mean").item() == pytest.approx(0.1, rel=1e-5)


@on("gpu")
def test_64_bit_places(engine, monkeypatch):
    monkeypatch.setattr(builder, "_MAX_SHORT_SPAN", 0)
    with engine.pretending(is_cpu=False, max_group_size=16):
        agrees("reduce", random((3, 200)), "argmax", 1)


def test_softmax_in_place_past_32_bit_offsets():
    abilities = dnn.default_engine().abilities
    if abilities.is_cpu or abilities.max_allocation < 5 << 30:
        pytest.skip("needs a GPU with room for 4 GiB")
    x = dnn.zeros((32769, 65536), np.float16)
    assert (dnn.softmax(x, out=x)[-1].numpy() == 2**-16).all()


@pytest.mark.parametrize(
    ("primitive", "words", "implementation"),
    [
        ("softmax", "64x32768", "registers"),
        ("softmax", "300x32772", "loops"),
        ("softmax", "2x1000000", "split"),
        ("group_norm", "2x320x32x32:float16:nhwc groups=32", "tiles"),
        ("pool", "2x8x7x7 alg=avg kernel=7", "whole"),
    ],
)
def test_what_hopper_would_run(primitive, words, implementation):
    assert planned(primitive, words)[0] == implementation


@pytest.mark.parametrize("is_cpu", [False, True])
@pytest.mark.parametrize("shapes", [("8x900", "50x1000"), ("2x900001", "3x700003")])
def test_other_batches_and_lengths_share_a_source(is_cpu, shapes):
    first, second = (planned("softmax", shape, replace(HOPPER, is_cpu=is_cpu))[1].kernels for shape in shapes)
    assert [k.source for k in first] == [k.source for k in second]
