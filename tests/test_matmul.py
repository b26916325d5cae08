"""Matmul through its public call, with every implementation that a device accepts."""

import numpy as np
import pytest
from matmul_support import factors
from support import ON_GPU, assert_close, bfloat16, check, random, slow_twins

import ocl_dnn as dnn
from ocl_dnn import post


@pytest.mark.parametrize(
    ("a_shape", "b_shape"),
    [
        ((40,), (40,)),
        ((40,), (2, 40, 24)),
        ((2, 24, 40), (40,)),
        ((3, 1, 40), (40, 24)),
        ((3, 20, 40), (40, 24)),
        ((20, 40), (3, 40, 24)),
        ((2, 1, 20, 40), (3, 40, 24)),
        ((20, 1), (1, 24)),
    ],
    ids=str,
)
def test_shapes_follow_numpy(engines, a_shape, b_shape):
    a, b = factors(a_shape, b_shape, np.float16)
    shape = np.matmul(a, b).shape
    with engines["nvidia" if ON_GPU or len(a_shape) == 4 else "cpu"]:
        assert len(check("matmul", a, b, random(shape[-1:]), post_ops=[post.binary("mul", random(shape))])) > 1


@pytest.mark.parametrize(("a_shape", "b_shape"), [((0, 5), (5, 3)), ((0, 2, 5), (5, 3)), ((20, 0), (0, 24))], ids=str)
def test_empty_dims(engine, a_shape, b_shape):
    a, b = factors(a_shape, b_shape)
    bias = random(b_shape[-1:])
    assert_close(dnn.matmul(a, b, bias), (a @ b + bias).astype(np.float32))


@pytest.mark.parametrize(
    ("a_dtype", "b_dtype", "result"),
    [
        (np.float64, np.float64, np.float64),
        (bfloat16, bfloat16, bfloat16),
        (np.float16, np.int8, np.float16),
        (np.float32, bfloat16, np.float32),
        (np.uint8, np.float32, np.float32),
        (np.int32, np.bool_, np.int32),
        (np.int64, np.int8, np.int64),
    ],
)
def test_dtypes(engines, a_dtype, b_dtype, result):
    a, b = factors((20, 48), (48, 24), a_dtype, b_dtype)
    with engines["nvidia" if result in (np.float16, bfloat16) else "cpu"]:
        assert check("matmul", a, b)
        assert dnn.matmul(a, b).dtype == result


@pytest.mark.parametrize("rows", [3, 37])
def test_views_and_blocked_layouts(engines, rows):
    a, b = factors((2, rows, 70), (2, 90, 35), np.float16)
    with engines["cpu"]:
        check("matmul", dnn.asarray(a)[::-1, :, 1::2], dnn.asarray(b)[:, ::-2].transpose((0, 2, 1)))
    a, b = factors((3, rows, 21), (21, 19), np.float16)
    with engines["nvidia" if ON_GPU else "gpu"]:
        check("matmul", dnn.asarray(a, layout="aBc8b"), dnn.asarray(b, layout="Ba4b"), layout="aBC8b16c")


def test_a_padded_batch_and_a_broadcast_depth(engines):
    a, b = factors((3, 20, 9), (3, 9, 20))
    with engines["cpu"]:
        check("matmul", a, b, post_ops=[post.eltwise("exp")], layout="Abc4a")
        column = dnn.asarray(a[0, :, :1]).to_pyopencl()
        repeated = type(column)(column.queue, (20, 9), np.float32, data=column.data, strides=(4, 0))
        assert_close(dnn.matmul(repeated, b[0]), (np.repeat(a[0, :, :1], 9, 1) @ b[0]))


@pytest.mark.parametrize("layouts", ["ab ab", "ba ba", *["ab ba", "ba ab"] * ON_GPU])
def test_transposed_operands_are_not_copied(engines, layouts):
    arrays = factors((40, 48), (48, 56), np.float16)
    with engines["nvidia"]:
        a, b = (dnn.asarray(x, layout=tag) for x, tag in zip(arrays, layouts.split(), strict=True))
        check("matmul", a, b)
        program = dnn.compile(dnn.matmul, a, b)
        assert len(program.kernels) == 1
        assert program(a, b).layout == a.layout


@pytest.mark.parametrize(
    ("kind", "rows"), [("cpu", 5), ("cpu", 35), ("nvidia", 5), pytest.param("nvidia", 35, marks=slow_twins)]
)
def test_zero_points_per_channel_are_exact(engines, kind, rows):
    a, b = factors((2, rows, 70), (70, 45), np.uint8, np.int8)
    with engines[kind]:
        check("matmul", a, b, a_zero_point=random((rows, 1), np.uint8), b_zero_point=random((45,), np.int8))


def test_quantised_layer(engines):
    a, b = factors((33, 64), (64, 40), np.uint8, np.int8)
    options = {"scale": abs(random((40,))) * 1e-3, "a_zero_point": 120, "dtype": np.uint8}
    chain = [post.eltwise("relu"), post.quantize(0.5, 3)]
    with engines["nvidia"]:
        check("matmul", a, b, random((40,), np.int32), post_ops=chain, tolerance=1, **options)


@pytest.mark.parametrize("library", [dnn, dnn.reference])
def test_only_an_int32_bias_comes_before_the_scale(library):
    a, b = np.array([[4]], np.uint8), np.array([[5]], np.int8)
    assert_close(library.matmul(a, b, np.array([6], np.int32), scale=0.5), np.float32([[13]]))
    assert_close(library.matmul(a, b, np.array([6], np.float32), scale=0.5), np.float32([[16]]))
    assert_close(library.matmul(a, b, scale=2, a_zero_point=1, b_zero_point=-1), np.float32([[36]]))


def test_a_sum_reads_out_as_its_own_dtype(engine):
    out = dnn.asarray(np.array([[246]], np.uint8))
    dnn.matmul(np.array([[4]], np.uint8), np.array([[5]], np.int8), post_ops=[post.sum(1.5, 2, np.int8)], out=out)
    assert out.numpy().tolist() == [[2]]


def test_a_fused_layer_is_one_kernel(engine):
    x, w = factors((40, 64), (64, 72), np.float16)
    bias, residual = random((72,), np.float16), random((40, 72), np.float16)

    chain = [post.eltwise("gelu_erf"), post.binary("add", residual)]
    program = dnn.compile(lambda x: dnn.matmul(x, w, bias, post_ops=chain), x)
    assert_close(program(x), dnn.reference.matmul(x, w, bias, post_ops=chain))
    assert [kernel.name for kernel in program.kernels if "matmul" in kernel.name] == [program.kernels[-1].name]


def test_out_may_be_an_input():
    a, b = factors((24, 24), (24, 24))
    tensor = dnn.asarray(a)
    dnn.matmul(tensor, b, out=tensor)
    assert_close(tensor, dnn.reference.matmul(a, b))


@slow_twins
def test_what_lies_beside_a_view_stays_out_of_the_sums(engines):
    a, b = factors((35, 45), (45, 37), np.float16)
    with engines["nvidia"]:
        framed = [dnn.asarray(np.pad(x, [(0, 48 - n) for n in x.shape], constant_values=np.nan)) for x in (a, b)]
        check("matmul", framed[0][:35, :45], framed[1][:45, :37])


def test_float32_is_rounded_only_on_request(engines):
    a, b = np.full((32, 32), 1 + 2**-12, np.float32), np.eye(32, dtype=np.float32)
    with engines["nvidia"]:
        np.testing.assert_array_equal(dnn.matmul(a, b), a)
        np.testing.assert_array_equal(dnn.matmul(a, b, math="tf32"), np.ones_like(a))
        if ON_GPU:
            check("matmul", *factors((40, 52), (52, 36)), math="tf32", tolerance=4e-3)


def test_constants_are_packed_once(engines):
    x, w = factors((32, 64), (64, 48), np.uint8, np.int8)
    for kind in "cpu", "nvidia":
        with engines[kind]:
            eager = dnn.compile(lambda x, w: dnn.matmul(x, w, a_zero_point=7), x, w)
            program = dnn.compile(lambda x: dnn.matmul(x, w, a_zero_point=7), x)
            assert len(program.kernels) == (2 if kind == "cpu" else 1)
            assert program.kernels[0].name != eager.kernels[0].name  # which packs w too
            assert_close(program(x), dnn.reference.matmul(x, w, a_zero_point=7))


def test_other_sizes_share_the_binary(engine):
    def source(rows, depth):
        return dnn.compile(dnn.matmul, *factors((rows, depth), (depth, 32), np.float16)).kernels[-1].source

    assert source(20, 64) == source(31, 128)


def test_a_tiny_device(engines):
    with engines["gpu"].pretending(max_group_size=2, local_memory=1024):
        assert check("matmul", *factors((3, 9), (9, 5))) == ["tiled"]


F32, S8 = np.ones((2, 3), np.float32), np.ones((3, 3), np.int8)


@pytest.mark.parametrize("library", [dnn, dnn.reference])
@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((F32, F32), {}, r"3 columns of a must match the 2 rows of b"),
        ((F32, 2.0), {}, "at least one dim"),
        ((F32, None), {}, "b is None"),
        ((np.ones((2, 3, 3)), np.ones((4, 3, 3))), {}, "batch dims do not broadcast"),
        ((F32, np.ones((3, 3))), {}, r"b is float64 but a is float32; cast.*asarray\(b, dtype='float32'\)"),
        ((S8, S8, np.ones(2)), {}, r"bias has shape \(2,\)"),
        ((S8, S8), {"scale": np.ones((2, 3, 3))}, "scale has shape"),
        ((F32, S8), {"a_zero_point": 1}, "a_zero_point needs an integer a"),
        ((S8, S8), {"b_zero_point": 0.5}, "b_zero_point is float64; it must be an integer"),
        ((S8, S8), {"a_zero_point": S8[0]}, r"a_zero_point has shape \(3,\).*\(3, 1\)"),
        ((S8, S8), {"math": "fast"}, "math is 'fast'; it must be one of strict, tf32"),
    ],
)
def test_bad_calls(library, args, options, message):
    with pytest.raises(dnn.InvalidArgument, match=message):
        library.matmul(*args, **options)
