"""Convolution and its transpose. The shapes of one case share their kernels, which are slow to build."""

import functools

import numpy as np
import pytest
from conv_support import operands
from support import ON_GPU, assert_close, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.primitives.matmul import wgmma

RELU = post.eltwise("relu")


def agrees(name, *args, tolerance=None, **options):
    """With every implementation on a GPU, and on a CPU with the first."""
    if ON_GPU:
        check(name, *args, tolerance=tolerance, **options)
    else:
        assert_close(getattr(dnn, name)(*args, **options), getattr(dnn.reference, name)(*args, **options), tolerance)


@on("cpu", "nvidia")
def test_pixels_and_channels_around_a_tile(engine):
    dtype = np.float32 if engine.abilities.is_cpu else np.float16
    for images, height, width, inputs, outputs in (1, 9, 7, 24, 56), (2, 4, 8, 32, 64), (1, 5, 13, 40, 72):
        x, w = operands((images, inputs, height, width), (outputs, inputs, 3, 3), dtype, "nhwc")
        chain = [post.binary("add", dnn.asarray(random((images, outputs, height, width), dtype), layout="nhwc")), RELU]
        ran = check("conv", x, w, random((outputs,)), padding=1, post_ops=chain)
        assert ran[-2:] == ["tiled", "direct"] and len(ran) > 2


@pytest.mark.skipif(not ON_GPU, reason="wgmma has no twin")
@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_few_output_channels(engines, dtype):
    with engines["nvidia"]:
        for side, outputs in (4, 9), (9, 1), (9, 2), (9, 9), (67, 14), (67, 16):
            assert check("conv", *operands((1, 16, side, side), (outputs, 16, 3, 3), dtype, "nhwc"), padding=1)


@pytest.mark.skipif(not dnn.default_engine().abilities.is_hopper, reason="wgmma has no twin")
@pytest.mark.parametrize("tile", [tile for tile in wgmma.TILES if tile.columns % 64], ids=str)
def test_patches_in_tiles_that_end_inside_a_panel(monkeypatch, tile):
    monkeypatch.setattr(wgmma, "TILES", (tile,))
    layout = "nhwc" if tile.rows < tile.columns else "nchw"  # which makes the shorter side the patches
    with dnn.default_engine().pretending(compute_units=3):
        for width, outputs in (12, 191), (16, 160), (43, 321):
            x, w = operands((2, 40, 8, width), (outputs, 40, 3, 3), np.float16, layout)
            assert check("conv", x, w, random((outputs,)), padding=1)[0] == "wgmma"


@on("nvidia" if ON_GPU else "gpu")
@pytest.mark.parametrize("dtype", [np.float32, *[np.float16, np.int8] * ON_GPU])
def test_a_gpu_reads_large_planar_images_in_place_for_a_window_of_one_pixel(engine, dtype):
    for outputs in 72, *[9, 200] * ON_GPU:
        x, w = operands((3, 48, 22, 24), (outputs, 48, 1, 1), dtype, "nchw")
        options = {"x_zero_point": 3} if dtype is np.int8 else {"post_ops": [post.binary("add", random((3, 1, 22, 1)))]}
        agrees("conv", x, w, **options)
        assert dtype is np.int8 or len(dnn.compile(dnn.conv, x, w).kernels) == 1


@pytest.mark.skipif(ON_GPU, reason="only a CPU does")
def test_a_cpu_takes_planar_images_and_their_groups_as_a_batch():
    x, w = operands((3, 40, 7, 9), (24, 20, 1, 1), layout="nchw")
    agrees("conv", x, w, random((24,)), groups=2, post_ops=[post.binary("add", random((3, 24, 1, 9)))])


@on("cpu")
@pytest.mark.parametrize("size", [1, 3])
def test_vectors_that_straddle_two_images(engine, size):
    for height in 5, 9:
        x, w = operands((3, 18, height, 7), (20, 18, size, size), layout="nchw")
        agrees("conv", x, w, padding=size // 2, post_ops=[post.binary("add", random((3, 20, height, 7)))])


@on("cpu", "nvidia" if ON_GPU else "gpu")
def test_a_first_layer_keeps_nan_inside_its_windows(engine):
    x, w = operands((2, 3, 19, 17), (24, 3, 7, 7), np.float32 if engine.abilities.is_cpu else np.float16)
    x = x.numpy()
    x[1, 0, 9, 8] = np.nan
    agrees("conv", x, w, stride=2, padding=3)


@on("nvidia")
def test_bytes_with_zero_points_are_exact_at_the_border(engine):
    x, w = operands((2, 20, 9, 7), (24, 20, 3, 2), np.uint8, "nhwc", np.int8)
    ran = check(
        "conv", x, w, padding=((2, 0), 1), dilation=(2, 1), x_zero_point=201, w_zero_point=random((24,), np.int8)
    )
    assert "mma" in ran


@on("cpu")
def test_a_quantised_layer_in_groups_over_three_dims(engine):
    x, w = operands((1, 18, 4, 5, 3), (20, 9, 2, 3, 1), np.int8, "ndhwc")
    options = {"scale": abs(random((20,))) / 1e4, "x_zero_point": np.int8([-5]), "groups": 2, "stride": (1, 2, 2)}
    chain = [RELU, post.quantize(0.1, 3)]
    agrees(
        "conv", x, w, random((20,), np.int32), padding="same", post_ops=chain, dtype=np.uint8, tolerance=1, **options
    )


@pytest.mark.parametrize(
    ("engine", "layout", "stride"), [("cpu", "nChw8c", 1), ("cpu", "nchw", 2), ("gpu", "nhwc", 2)], indirect=["engine"]
)
def test_depthwise(engine, layout, stride):
    for height, width in (9, 19), (5, 35):
        x, w = operands((2, 20, height, width), (20, 1, 3, 3), layout=layout)
        assert check("conv", x, w, random((20,)), stride, 1, groups=20, post_ops=[RELU]) == ["direct"]


@on("cpu", "gpu")
def test_narrow_groups_take_a_row_of_taps_at_once(engine):
    for layout in "nhwc", "nchw":
        agrees("conv", *operands((2, 9, 7, 11), (72, 3, 2, 5), layout=layout), padding=[(1, 0), (3, 2)], groups=3)


@on("cpu")
def test_planar_results_of_a_window_as_wide_as_the_stride(engine):
    agrees("conv_transpose", *operands((2, 19, 5, 7), (19, 21, 2, 2), layout="nchw"), random((21,)), stride=2)


@on("cpu")
def test_a_transposed_convolution_whose_phases_differ(engine):
    x, w = operands((2, 32, 11), (32, 12, 7), layout="nwc")
    chain = [post.binary("add", random((2, 1, 44)))]
    agrees("conv_transpose", x, w, random((24,)), 4, [(1, 2)], groups=2, post_ops=chain)


@pytest.mark.parametrize(
    ("engine", "dtype"), [("gpu", np.float32), *[("nvidia", np.float16)] * ON_GPU], indirect=["engine"]
)
def test_a_gpu_takes_one_launch_for_all_copies_and_one_for_all_phases(engine, dtype):
    for size in (4, 3)[: 1 + ON_GPU]:
        x, w = operands((2, 20, 9, 7), (20, 24, size, size), dtype)
        call = functools.partial(dnn.conv_transpose, bias=random((24,)), stride=2, padding=1)
        program = dnn.compile(call, x, w)
        assert len(program.kernels) == 2 or not engine.abilities.inline_ptx
        assert size == 3 or sum(kernel.name.startswith("conv") for kernel in program.kernels) == 1
        assert_close(program(x, w), dnn.reference.conv_transpose(x, w, **call.keywords))


@pytest.mark.parametrize("dtype", [np.float32, *[np.float16, np.int8] * ON_GPU])
@pytest.mark.parametrize(
    ("x_shape", "w_shape", "options"),
    [
        ((2, 3, 9, 33), (3, 40, 4, 4), {"padding": 1}),
        ((3, 72, 19), (72, 130, 6), {"padding": 1}),
        ((2, 48, 9, 8), (48, 9, 4, 3), {"padding": [(3, 1), (1, 1)], "groups": 2}),
        ((1, 24, 4, 5, 6), (24, 16, 4, 2, 4), {"padding": [1, 0, 1], "dilation": [3, 1, 1]}),
    ][: 4 if ON_GPU else 1],
)
def test_the_two_phases_of_a_stride_of_two(x_shape, w_shape, options, dtype):
    x, w = operands(x_shape, w_shape, dtype, f"n{'dhw'[5 - len(x_shape) :]}c")
    agrees("conv_transpose", x, w, stride=2, **options)


def test_a_transposed_convolution_leaves_the_bias_between_its_taps():
    y = dnn.conv_transpose(np.float32([[[1, 2]]]), np.float32([[[1, 10]]]), 0.5, stride=4, dilation=2, output_padding=1)
    assert y.numpy().tolist() == [[[1.5, 0.5, 10.5, 0.5, 2.5, 0.5, 20.5, 0.5]]]


def test_a_window_as_wide_as_the_stride_is_one_launch():
    x, w = operands((2, 16, 5, 3), (16, 24, 2, 2), layout="nhwc")
    program = dnn.compile(lambda x: dnn.conv_transpose(x, w, stride=2), x)
    assert len(program.kernels) == 1
    assert_close(program(x), dnn.reference.conv_transpose(x, w, stride=2))


def test_an_operand_of_the_chain_follows_the_batch():
    chain = [post.binary("add", np.float32([10, 20]).reshape(2, 1, 1))]
    y = dnn.conv(np.zeros((2, 2, 2), np.float32), np.ones((2, 2, 1), np.float32), post_ops=chain)
    assert y.numpy().reshape(2, 4).tolist() == [[10] * 4, [20] * 4]


def test_the_padding_of_a_block_stays_out_of_the_sums():
    ones = dnn.asarray(np.ones((1, 3, 1, 1), np.float32), layout="nChw4c")
    y = dnn.conv(dnn.binary(ones, ones, "div"), np.ones((1, 3, 1, 1), np.float32))
    assert y.raw().view(np.float32).tolist() == [3, 0, 0, 0]


@pytest.mark.parametrize("layout", ["nchw", "nChw16c"])
def test_groups_with_more_outputs_than_inputs(layout):
    x = dnn.asarray(np.float32([1, 2, 3, 4]).reshape(1, 4, 1, 1), layout=layout)
    assert dnn.conv(x, np.ones((16, 2, 1, 1), np.float32), groups=2).numpy().ravel().tolist() == [3] * 8 + [7] * 8


def test_a_long_depthwise_window_is_a_loop():
    x, w = operands((1, 16, 5010), (16, 1, 5000), layout="nwc")
    program = dnn.compile(lambda x: dnn.conv(x, w, groups=16), x)
    assert len(program.kernels[-1].source) < 20_000
    assert_close(program(x), dnn.reference.conv(x, w, groups=16))


def test_uneven_padding():
    y = dnn.conv(np.float32([[[[1, 2], [3, 4]]]]), np.ones((1, 1, 2, 2), np.float32), padding=[(0, 0), (1, 0)])
    assert y.numpy().tolist() == [[[[4, 10]]]]


def test_empty_tensors():
    agrees("conv", np.zeros((0, 2, 4), np.float32), random((3, 2, 3)))
    agrees("conv", np.zeros((2, 0, 4), np.float32), np.zeros((3, 0, 3), np.float32), random((3,)))


@pytest.mark.parametrize(
    ("name", "w_shape", "options", "message"),
    [
        ("conv", (6, 4, 3), {}, "as many dims"),
        ("conv", (6, 3, 3, 3), {}, "x has 4 channels"),
        ("conv", (5, 2, 3, 3), {"groups": 2}, "groups is 2"),
        ("conv", (6, 4, 3, 3), {"dilation": 3}, r"spans \(7, 7\)"),
        ("conv", (6, 4, 3, 3), {"stride": 0}, "stride is 0"),
        ("conv", (6, 4, 0, 3), {}, "is 0"),
        ("conv", (6, 4, 3, 3), {"bias": np.zeros(4)}, "bias has shape"),
        ("conv", (6, 4, 3, 3), {"x_zero_point": 256}, "from 0 to 255"),
        ("conv", (6, 4, 3, 3), {"x_zero_point": np.uint8([1, 2])}, "one value"),
        ("conv", (6, 4, 3, 3), {"w_zero_point": 0.5}, "must be an integer"),
        ("conv_transpose", (6, 4, 3, 3), {}, "x has 4 channels"),
        ("conv_transpose", (4, 6, 3, 3), {"output_padding": 1}, "less than the stride"),
        ("conv_transpose", (4, 6, 3, 3), {"padding": 4}, "leaves nothing"),
    ],
)
def test_bad_calls(name, w_shape, options, message):
    for library in dnn, dnn.reference:
        with pytest.raises(dnn.InvalidArgument, match=message):
            getattr(library, name)(np.zeros((1, 4, 5, 5), np.uint8), np.zeros(w_shape, np.int8), **options)
