"""Concat, pad, gather, scatter and where."""

import numpy as np
import pytest
from support import ON_GPU, assert_close, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post


@on("nvidia")
def test_concat_gives_each_part_its_window_of_the_chain(engine):
    parts = [random((2, 3, 4), np.float16), random((2, 0, 4)), random((2, 5, 4), np.int8)]
    chain = [post.binary("mul", random((8, 1))), post.binary("add", random((4,)))]
    assert check("concat", parts, 1, post_ops=chain) == ["windows", "unblocked"]


@pytest.mark.skipif(not dnn.default_engine().abilities.inline_ptx, reason="only NVIDIA joins kernels with barriers")
def test_parts_of_any_layout_take_one_launch():
    parts = [
        dnn.asarray(random((3, 40, n), seed=n), layout=layout)
        for n, layout in ((37, "acb"), (5, None), (67, None), (3, "acb"))
    ]
    program = dnn.compile(lambda *given: dnn.concat(given, 2, layout="abc"), *parts)
    assert len(program.kernels) == 1
    assert_close(program(*parts), dnn.reference.concat(parts, 2))


def test_a_block_of_one_has_no_lanes_to_shift():
    parts = [dnn.asarray(random((2, n, 8)), layout="aBc1b") for n in (3, 4)]
    with pytest.raises(dnn.Unsupported, match="same one block"):
        dnn.compile(lambda *given: dnn.concat(given, 1), *parts, implementation="shifted")


@on("cpu")
def test_a_cpu_shares_out_parts_of_unlike_sizes(engine):
    for rows in 3, 2500:
        parts = [random((rows, width), seed=width) for width in (37, 300, 19)]
        assert_close(dnn.concat(parts, 1), np.concatenate(parts, 1), 0)


@on("cpu")
def test_a_cpu_takes_one_launch_for_the_steps_of_a_small_scatter(engine):
    x, updates = random((3, 40), np.float16), random((3, 5), np.float16)
    program = dnn.compile(lambda x, at: dnn.scatter(x, at, updates, axis=1, alg="add"), x, np.arange(5))
    assert len(program.kernels) == 1
    at = np.array([7, 39, 7, -1, 0])
    assert_close(program(x, at), dnn.reference.scatter(x, at, updates, axis=1, alg="add"))
    with pytest.raises(dnn.InvalidArgument, match="index"):
        program(x, at + 1).numpy()


@on("cpu")
def test_a_scatters_updates_wait_for_the_whole_copy(engine):
    x, updates = random((40, 5000)), random((1, 5000))
    program = dnn.compile(lambda x: dnn.scatter(x, [3], updates), x)
    assert len(program.kernels) == 2
    assert_close(program(x), dnn.reference.scatter(x, [3], updates))


@pytest.mark.parametrize(
    ("engine", "dtype", "layout", "chain"),
    [("cpu", np.float32, "nCw8c", []), ("nvidia", np.float16, "nCw16c", [post.binary("add", random((50, 1)))])]
    + [("nvidia", dtype, layout, []) for dtype in (np.int8, np.float64) for layout in ("nCw4c", "nCw32c")] * ON_GPU,
    indirect=["engine"],
)
def test_concat_of_parts_that_end_inside_a_block(engine, dtype, layout, chain):
    parts = [dnn.asarray(random((2, n, 3), dtype), layout=layout) for n in (5, 0, 1, 26, 15, 3)]
    assert check("concat", parts, -2, post_ops=chain) == ["shifted", "unblocked"]


@pytest.mark.parametrize(
    ("engine", "mode", "dtype"),
    [("cpu", "constant", np.int8), ("cpu", "reflect", np.float32), ("gpu", "edge", np.int64), ("nvidia", "wrap", bool)],
    indirect=["engine"],
)
def test_pad_by_more_than_the_extent_around_the_tile(engine, mode, dtype):
    for width in 1, 17, 49:
        assert check("pad", random((3, width), dtype), [(7, 1), (2, 17)], mode, 300.5)


@on("cpu")
@pytest.mark.parametrize(("mode", "dtype"), [("reflect", np.float16), ("edge", np.float32)])
def test_pad_by_less_than_the_extent_around_the_tile(engine, mode, dtype):
    for width in 7, 15, 18, 33:
        assert check("pad", random((3, width), dtype), [(1, 2), (6, 5)], mode)


@on("gpu")
def test_padding_an_empty_tensor_runs_the_chain_on_the_value(engine):
    got = dnn.pad(np.ones((0, 2), np.float16), [(1, 1), (0, 1)], value=-np.inf, post_ops=[post.binary("max", 3)])
    assert_close(got, np.full((2, 3), 3, np.float16))


@pytest.mark.parametrize(
    ("engine", "axis", "shape", "layout"),
    [("cpu", 0, (2, 5), "abc"), ("nvidia", -1, (12,), "abc"), ("gpu", 1, (), "aBc4b"), ("gpu", 1, (5,), "aBc4b")],
    indirect=["engine"],
)
def test_gather_with_negative_indices(engine, axis, shape, layout):
    x = dnn.asarray(random((7, 7, 7), np.float16), layout=layout)
    assert check("gather", x, random(shape, np.int32) % 14 - 7, axis)


@on("cpu")
def test_gather_of_narrow_rows_that_are_whole_words_or_not(engine):
    for dtype, width in (np.int8, 68), (np.float16, 34), (np.int8, 34):
        assert check("gather", random((7, width), dtype), np.int64([6, -2, 0, 6, 3]))


@pytest.mark.parametrize("bad", [3, -4, 2**32, -(2**63)])
def test_a_bad_index_on_the_device_raises_once_at_the_next_wait(bad):
    with dnn.default_engine().pretending() as engine:
        x = np.float32([10, 20, 30])
        program = dnn.compile(lambda indices: dnn.gather(x, indices), [2, 1])
        y = program([2, bad])
        with pytest.raises(IndexError, match="index outside its axis"):
            engine.finish() if bad > 0 else y.numpy()
        assert y.numpy().tolist() == [30, 10]
        assert program([-1, 1]).numpy().tolist() == [30, 20]


@pytest.mark.parametrize(
    ("engine", "alg", "axis", "dtype"),
    [
        ("cpu", "replace", 0, np.float16),
        ("cpu", "add", 1, np.int8),
        ("gpu", "max", 0, np.float32),
        *[("gpu", "replace", 1, np.float16)] * ON_GPU,
    ],
    indirect=["engine"],
)
def test_scatter_applies_repeated_indices_in_order(engine, alg, axis, dtype):
    for count in 45, *[5001] * ON_GPU:
        x, indices = random((20, 20), dtype), random((count,), np.int64) % 40 - 20
        assert check("scatter", x, indices, np.take(random((20, 20), dtype, 1), np.arange(count) % 19, axis), axis, alg)


@on("gpu")
def test_few_indices_are_scattered_in_one_launch(engine):
    with engine.pretending(compute_units=1):
        for rows, count in (3, 1), (3, 15), (3, 16), (3, 17), (3, 256), (131, 33):
            x, updates = random((rows, 13), np.int32) % 99, random((rows, count), np.int32, 1) % 99
            indices = dnn.asarray(random((2 * count,), np.int32) % 26 - 13)[::-2]
            program = dnn.compile(lambda *tensors: dnn.scatter(*tensors, 1, "add"), x, indices, updates)
            assert [kernel.implementation for kernel in program.kernels] == ["scans"]
            assert_close(program(x, indices, updates), dnn.reference.scatter(x, indices, updates, 1, "add"))


@on("cpu", "gpu")
@pytest.mark.parametrize("repeats", [1, 150])
def test_scatter_skips_a_bad_index_on_the_device_and_raises(engine, repeats):
    with engine.pretending():
        y = dnn.scatter(np.float32([1, 2, 3]), dnn.asarray([-4, -1] * repeats), np.float32([8, 9] * repeats))
        with pytest.raises(IndexError, match="index outside its axis"):
            y.numpy()
        assert y.numpy().tolist() == [1, 2, 9]


@pytest.mark.parametrize(
    ("indices", "updates", "message"),
    [([3], [1], "index 3 is outside"), ([[0]], [[1]], "one dim"), ([0], [1, 2], "must be .1,."), ([0], [0.5], "cast")],
)
def test_scatter_refuses(indices, updates, message):
    with pytest.raises(dnn.InvalidArgument, match=message):
        dnn.scatter([1, 2, 3], indices, updates)


@on("nvidia")
def test_where_ignores_what_it_does_not_choose(engine):
    condition, a = random((3, 1, 9), bool), random((4, 9), np.float16)
    a[1] = np.nan
    assert check("where", condition, a, -np.inf)


def test_where_keeps_large_integers_exact():
    big = np.int64([2**62 + 1, 5])
    for library in dnn, dnn.reference:
        assert_close(library.where([2, 0], big, -big, post_ops=[post.binary("add", 2)]), np.int64([2**62 + 3, -3]))
