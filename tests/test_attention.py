"""Attention against its twin, and the twin against PyTorch."""

from dataclasses import replace

import numpy as np
import pytest
from ptx_support import AMPERE, HOPPER, assemble, needs_assembler
from support import ON_GPU, TOLERANCE, assert_close, bfloat16, check, on, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import make_job
from ocl_dnn.primitives import attention
from ocl_dnn.primitives.attention import tiled, wgmma

needs_gpu = pytest.mark.skipif(not ON_GPU, reason="a CPU would take too long to build these")
needs_hopper = pytest.mark.skipif(not dnn.default_engine().abilities.is_hopper, reason="needs a Hopper GPU")


def inputs(queries, keys, width=24, dtype=np.float32, *, heads=2, kv_heads=None, v_width=None, batch=2):
    kv = batch, kv_heads or heads, keys
    shapes = (batch, heads, queries, width), (*kv, width), (*kv, v_width or width)
    return [random(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def tolerance_for(q):
    """Tensor cores round the weights as well as the result, which doubles what 16 bits may be off by."""
    return TOLERANCE[q.dtype.name] * (2 if q.dtype.itemsize == 2 else 1)


def attend(q, *others, **options):
    return check("attention", q, *others, tolerance=tolerance_for(q), **options)


def fastest(q, *others, **options):
    """Only the implementation that a call gets, since each further one costs a CPU a build."""
    want = dnn.reference.attention(q, *others, **options)
    assert_close(dnn.attention(q, *others, **options), want, tolerance_for(q))


@on("cpu", "gpu")
def test_lengths_around_each_tile_share_their_kernels(engine):
    builds = set()
    for queries, keys in [(63, 65), (64, 64), (65, 63), (129, 3), (70, 191), (128, 129)]:
        fastest(*inputs(queries, keys, heads=4, kv_heads=2), causal=True)
        builds.add(engine.compiler.builds)
    assert len(builds) == 1


@on("nvidia")
def test_tensor_cores_with_a_mask(engine):
    for queries, keys in [(31, 66), (32, 128), (70, 62), (7, 130), (6, 20)]:
        operands = *inputs(queries, keys, 24, np.float16, kv_heads=1, batch=1), random((queries, keys), bool)
        program = dnn.compile(lambda *given: dnn.attention(*given, causal=True), *operands, implementation="mma")
        assert_close(program(*operands), dnn.reference.attention(*operands, causal=True), tolerance_for(operands[0]))


@on("cpu", "gpu", *["nvidia"] * ON_GPU)
def test_decoding_splits_the_keys_and_shares_them_in_a_group(engine):
    with engine.pretending(compute_units=16):
        for keys in (1025, 1279, 2047):
            mask = random((2, 1, 1, keys), bool)
            mask[0, ..., :700] = mask[1] = False
            operands = *inputs(1, keys, 40, np.float16 if ON_GPU else np.float32, heads=6, kv_heads=2, v_width=20), mask
            fastest(*operands)
        assert dnn.compile(dnn.attention, *operands).kernels[-1].name == "attention_merge"


@on("cpu", *["gpu", "nvidia"] * ON_GPU)
def test_views_of_one_matrix_with_a_float_mask_and_a_chain(engine):
    qkv = dnn.asarray(random((2, 19, 3, 3, 20), bfloat16))
    q, k, v = (qkv[:, :, part].transpose(0, 2, 1, 3) for part in range(3))
    mask = random((3, 19, 19))
    mask[0, 4], mask[1, 5], mask[2, :, :9] = -np.inf, np.finfo(np.float32).min, -np.inf
    out = dnn.asarray(random((2, 3, 19, 20)), layout="acbd")
    options = {"scale": -0.3, "post_ops": [post.binary("mul", random((3, 1, 20))), post.sum()], "out": out}
    fastest(q, k[:, :, ::-1], v, mask, **options)


@on("cpu")
def test_a_padding_mask_on_a_cpu(engine):
    fastest(*inputs(16, 70, 16), np.arange(70) < np.reshape([70, 41], (2, 1, 1, 1)))


def test_float64_with_a_blocked_result_and_few_queries():
    q, k, v = inputs(3, 9, 5, np.float64, heads=3, kv_heads=1, v_width=1)
    assert "tiled" in attend(dnn.asarray(q, layout="aBcd2b"), k, v, causal=True, post_ops=[post.binary("add", 1)])


def test_extreme_scores_nan_and_no_keys():
    q, k, v = inputs(64, 64, heads=4, kv_heads=2)
    q[0, 0, 5, 0] = k[1, 1, 40, 3] = np.nan
    fastest(q, k, v, causal=True)
    fastest(np.round(q * 64), np.round(k * 64), v, causal=True, scale=1)
    fastest(q, k[:, :, :0], v[:, :, :0], causal=True)
    assert dnn.attention(q[:, :, :0], k, v).shape == (2, 4, 0, 24)


@needs_gpu
@on("nvidia")
@pytest.mark.parametrize(
    ("dtype", "width", "v_width"),
    [(np.float16, 64, 64), (bfloat16, 128, 128), (np.float16, 256, 256), (np.float16, 80, 72), (np.float16, 35, 3)],
)
@pytest.mark.parametrize("queries", [1, 20, 193])
def test_widths(engine, dtype, width, v_width, queries):
    for keys in (127, 128, 385):
        attend(*inputs(queries, keys, width, dtype, heads=6, kv_heads=2, v_width=v_width), causal=True)


@needs_gpu
@on("nvidia")
@pytest.mark.parametrize("dtype", [bool, np.float16, np.float32])
@pytest.mark.parametrize("shape", [(2, 1, 1, 300), (4, 130, 257), (130, 1)])
def test_masks(engine, dtype, shape):
    attend(*inputs(130, max(shape[-1], 140), 64, np.float16, heads=4, kv_heads=2), random(shape, dtype))


@needs_gpu
def test_a_width_beyond_one_tile():
    assert attend(*inputs(70, 70, 520, np.float16, heads=1)) == ["tiled"]


@needs_hopper
@pytest.mark.parametrize("warpgroups", [1, 2, 3])
@pytest.mark.parametrize("causal", [False, True])
def test_a_hopper_work_group_takes_many_tiles(monkeypatch, warpgroups, causal):
    monkeypatch.setattr(wgmma, "tiles", lambda problem: [wgmma.Tile(warpgroups, 128, 64, 64)])
    with dnn.default_engine().pretending(compute_units=5):
        for queries, keys in [(191, 129), (192, 1000), (577, 256), (700, 700)]:
            assert "wgmma" in attend(*inputs(queries, keys, 64, np.float16, heads=3), causal=causal)


def problem_of(line):
    return make_job("attention", line.split(), with_values=False).problem()


@needs_assembler
@pytest.mark.parametrize(
    "line", ["4x32x4096x64:float16 causal=true", "8x8x1x128:bfloat16 8x2x4096x128 8x2x4096x128 4096"]
)
def test_wgmma_assembles_and_stays_asynchronous(tmp_path, line):
    kernel = attention.IMPLEMENTATIONS["wgmma"](problem_of(line), HOPPER).kernels[0]
    assert "wgmma.mma_async" in assemble(kernel, "sm_90a", tmp_path)


@needs_assembler
def test_mma_assembles_and_keeps_its_sums_in_registers(tmp_path):
    kernel = attention.IMPLEMENTATIONS["mma"](problem_of("4x8x1024x128:float16"), AMPERE).kernels[0]
    assert "mma.sync" in assemble(kernel, "sm_80", tmp_path)


@pytest.mark.parametrize("implementation", ["wgmma", "mma", "tiled"])
def test_memory_is_linear_in_the_length(implementation):
    problem = problem_of("1x1x8192x64:float16")
    temporaries = attention.IMPLEMENTATIONS[implementation](problem, HOPPER).temporaries
    assert sum(desc.size for desc in temporaries.values()) <= 8 * problem.q.size


def test_the_tile_shrinks_to_the_device():
    small = replace(HOPPER, nvidia_sm=0, max_group_size=32, local_memory=8 << 10, item_registers=64)
    assert tiled.plan(problem_of("1x1x300x256"), small).kernels[0].group_size <= 32
    with dnn.default_engine().pretending(is_cpu=False, nvidia_sm=0, max_group_size=2):
        fastest(*inputs(2, 21, 8, heads=1))


@pytest.mark.parametrize("mask", [None, random((2, 1, 5, 5), bool) | np.eye(5, dtype=bool), random((5, 5), np.float64)])
def test_the_twin_agrees_with_pytorch(mask):
    torch = pytest.importorskip("torch")
    arrays = [*inputs(5, 5, 8, np.float64, heads=6, kv_heads=2, v_width=3), *([] if mask is None else [mask])]
    tensors = map(torch.from_numpy, arrays)
    want = torch.nn.functional.scaled_dot_product_attention(*tensors, is_causal=mask is None, enable_gqa=True)
    assert_close(dnn.reference.attention(*arrays, causal=mask is None), want.numpy())


def test_the_twin_lines_up_the_last_query_and_gives_zero_for_no_key():
    v = np.float32([1, 3]).reshape(1, 1, 2, 1)
    got = dnn.reference.attention(np.zeros((1, 1, 3, 1), np.float32), v, v, causal=True)
    assert got.ravel().tolist() == [0, 1, 2]


Q, K, V = inputs(3, 5, 8, heads=4, kv_heads=2)


@pytest.mark.parametrize("library", [dnn, dnn.reference])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"q": Q[0]}, r"each must be \(batch, heads, length, width\)"),
        ({"k": None}, "k is None"),
        ({"v": V[:, :, :4]}, "k and v must have the same batch, heads and length"),
        ({"q": Q[..., :7]}, "q and k must have the same batch and width"),
        ({"q": Q[:, :3]}, "the heads of q must be a multiple"),
        ({"v": V.astype(np.float16)}, "float32, float32 and float16; they must have one float dtype"),
        ({"mask": np.ones((3, 5), np.int32)}, "mask is int32"),
        ({"mask": np.ones((5, 3), bool)}, r"mask has shape \(5, 3\), which does not broadcast to the scores'"),
        ({"causal": "yes"}, "causal is 'yes'"),
        ({"scale": np.inf}, "scale is inf"),
    ],
)
def test_errors(library, changes, message):
    with pytest.raises(dnn.InvalidArgument, match=message):
        library.attention(**{"q": Q, "k": K, "v": V} | changes)
