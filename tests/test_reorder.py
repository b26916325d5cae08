"""Reorder: conversions bit by bit, each kernel at the sizes around its tiles, and compensation."""

import numpy as np
import pytest
from support import assert_close, bfloat16, check, on, packed, random

import ocl_dnn as dnn
from ocl_dnn import post

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize("dtype", [np.float16, bfloat16, np.int8, np.uint8])
def test_every_narrow_value_widens_exactly(engine, dtype):
    size = np.dtype(dtype).itemsize
    values = np.arange(256**size).astype(f"u{size}").view(dtype)
    with np.errstate(invalid="ignore"):
        want = values.astype(np.float32)
    np.testing.assert_array_equal(dnn.binary(values, 1.0, "mul", dtype=np.float32), want)


@pytest.mark.parametrize("dtype", [np.float16, bfloat16])
def test_floats_at_and_beside_every_tie_round_to_nearest_even(engine, dtype):
    with np.errstate(invalid="ignore", over="ignore"):
        grid = np.arange(2**16).astype(np.uint16).view(dtype).astype(float)
        ties = ((grid[:-1] + grid[1:]) / 2).astype(np.float32)
        values = np.concatenate([ties, *(np.nextafter(ties, np.float32(side)) for side in (-INF, INF)), [7e4, 3.4e38]])
        values = values.astype(np.float32)
        want = values.astype(dtype).astype(np.float32)
    np.testing.assert_array_equal(dnn.reorder(values, dtype=dtype).numpy().astype(np.float32), want)


def test_float64_is_rounded_to_16_bits_once(engine):
    assert dnn.reorder(np.array([1 + 2**-11 + 2**-40]), dtype=np.float16).numpy().tolist() == [1 + 2**-10]


def test_nan_stays_nan_in_bfloat16(engine):
    bits = np.uint32([0x7F800001, 0x7FFFFFFF, 0x3F808000, 0x3F818000])
    got = dnn.reorder(bits.view(np.float32), dtype=bfloat16).numpy()
    assert np.isnan(got[:2].astype(np.float32)).all()
    assert got[2:].view(np.uint16).tolist() == [0x3F80, 0x3F82]


@pytest.mark.parametrize("library", [dnn, dnn.reference])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64])
def test_stores_to_integers_saturate(engine, library, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    got = library.reorder(np.float32([INF, 3e19, -INF, -3e19, NAN, 2.5, 3.5, -200]), dtype=dtype)
    assert np.asarray(got).tolist() == [high, high, low, low, 0, 2, 4, max(low, -200)]


def test_padding_is_written(engine):
    x = dnn.asarray(np.arange(1, 6, dtype=np.float32).reshape(1, 5, 1, 1), layout="nChw16c")
    assert dnn.reorder(x, layout="nChw4c").raw().view(np.float32).tolist() == [1, 2, 3, 4, 5, 0, 0, 0]


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_transposes_around_their_tiles(engine, dtype):
    """Whole tiles; misaligned rows on one side, then on the other; and less than a tile."""
    ran = set()
    with engine.pretending(max_group_size=256):
        for shape in (2, 64, 256), (2, 257, 48), (2, 48, 129), (2, 15, 17):
            ran.update(check("reorder", random(shape, dtype), layout="acb", tolerance=0))
    assert ran >= {"transpose", "rows"} | (set() if engine.abilities.is_cpu else {"staged", "flat"})


@pytest.mark.parametrize(
    ("shape", "tag"),
    [
        ((2, 19, 35), "nCw8c"),
        ((2, 19, 2, 3, 5), "nCdhw16c"),
        ((19, 21, 3, 3), "OIhw4i16o4i"),
        ((19, 21, 2, 1), "ABcd8a16b2a"),
        ((2, 9, 10, 3, 3), "gOIhw2i8o4i"),
        ((19, 1, 1, 3, 3), "Goihw16g"),
        ((2, 9, 10, 3, 3), "hwigo"),
    ],
)
def test_to_a_tag_and_back(engines, shape, tag):
    x = random(shape)
    for kind in "cpu", "nvidia":
        with engines[kind]:
            there = dnn.reorder(x, layout=tag)
            np.testing.assert_array_equal(there.raw(), packed(x, there.layout))
            np.testing.assert_array_equal(dnn.reorder(there, layout="abcde"[: x.ndim]).raw(), x.ravel().view(np.uint8))


@pytest.mark.parametrize(
    ("shape", "tag", "kinds"),
    [
        ((19, 21, 3, 3), "OIhw4i16o4i", ("s8s8", "asymmetric")),
        ((2, 5, 7, 3, 3), "gOIhw4o4i", ("s8s8",)),
        ((3, 301), "oi", ("asymmetric",)),
    ],
)
def test_compensation_follows_the_weights(engine, shape, tag, kinds):
    weights, channel_dims = random(shape), 1 + tag.startswith("g")
    options = {"post_ops": [post.quantize(2**-6)], "dtype": np.int8, "layout": tag}
    got = dnn.reorder(weights, compensation=kinds, groups=channel_dims == 2, **options)
    stored = dnn.reference.reorder(weights, **options)
    padded = np.pad(stored, [(0, room - n) for room, n in zip(got.layout.padded(shape), shape, strict=True)])
    sums = padded.sum(tuple(range(channel_dims, len(shape))), np.int32).ravel()
    head = packed(stored, got.layout)
    trailers = [({"s8s8": -128, "asymmetric": -1}[kind] * sums).view(np.uint8) for kind in kinds]
    np.testing.assert_array_equal(got.raw(), np.concatenate([head, np.zeros(-head.size % 4, np.uint8), *trailers]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_relu_right_before_a_byte(dtype):
    check("eltwise", 100 * random((256,)), "relu", dtype=dtype)


@on("gpu")
def test_a_transpose_into_rows_with_gaps(engine):
    x, room = dnn.asarray(random((83, 48)), layout="ba"), random((83, 1 + 4 * 48), np.float16)
    whole = dnn.asarray(room)
    dnn.reorder(x, out=whole[:, 1::4])
    room[:, 1::4] = x.numpy()
    assert_close(whole, room, 0)
