"""What each of compile's passes makes of a function, and what it must leave alone."""

import math
from functools import partial

import numpy as np
import pytest
from graph_support import calls, evaluate, graphs
from support import assert_close, random

import ocl_dnn as dnn
from ocl_dnn import post

add, sub, mul, div = (partial(dnn.binary, alg=alg) for alg in ("add", "sub", "mul", "div"))
IMAGE, TOKENS = random((2, 8, 5, 4)), random((2, 6, 16))
KERNEL, CHANNELS = random((8, 8, 3, 3)) / 8, [random((8,), seed=seed) for seed in range(4)]
MATRICES, BIASES = ([random(shape, seed=seed) / 4 for seed in range(4)] for shape in ((16, 16), (16,)))
MASK = np.where(random((2, 1, 1, 6)) > 0.5, np.float32(-3e38), 0)


def rewritten(fn, *arrays, tolerance=None):
    """The graph after the passes, once it has given the recorded one's results."""
    before, after = graphs(fn, *arrays)
    got, wanted = (evaluate(graph, *arrays)[0] for graph in (after, before))
    for result, expected in zip(*(x if isinstance(x, tuple) else (x,) for x in (got, wanted)), strict=True):
        assert_close(result, expected, tolerance)
    return after


def titles(graph):
    return [call.split()[0] for call in calls(graph)]


def conv(x):
    return dnn.conv(x, KERNEL, CHANNELS[0], padding=1)


def relu(x, out=None):
    return dnn.eltwise(x, "relu", out=out)


def residual_block(x):
    def normalised(y):
        return dnn.batch_norm(y, CHANNELS[1], abs(CHANNELS[2]) + 0.5, CHANNELS[3], CHANNELS[0])

    x = relu(conv(x))
    y = normalised(conv(x))
    y = normalised(conv(relu(y, out=y)))
    return dnn.reduce(relu(add(x, y)), "mean", (2, 3))


def heads(x, place):
    return add(BIASES[place], dnn.matmul(x, MATRICES[place])).reshape(len(x), -1, 2, 8).transpose(0, 2, 1, 3)


def scaled_scores(q, k, mask):
    return dnn.softmax(add(div(dnn.matmul(q, k.transpose(0, 1, 3, 2)), np.float32([8**0.5])), mask))


def scaled_factors(q, k, mask):
    keys = k.reshape(-1, *k.shape[2:]).transpose(0, 2, 1).reshape(*k.shape[:2], 8, -1)
    weights = dnn.softmax(add(mask, dnn.matmul(mul(q, 0.6), mul(keys, 0.6))))
    return dnn.where(dnn.binary(weights, weights, "ne"), 0, weights)


def picked_keys(q, k, mask):
    return dnn.softmax(dnn.where(dnn.binary(mask, 0, "eq"), dnn.matmul(q, k.transpose(0, 1, 3, 2)), -math.inf))


def self_attention(x, mask, weigh=scaled_scores):
    q, k, v = (heads(x, place) for place in range(3))
    y = dnn.matmul(weigh(q, k, mask), v).transpose(0, 2, 1, 3).reshape(x.shape)
    return add(add(dnn.matmul(y, MATRICES[3]), BIASES[3]), x)


def erf_gate(x, divisor=2**0.5):
    return add(dnn.eltwise(div(x, np.float32(divisor)), "erf"), 1)


def tanh_gate(x):
    inner = add(x, mul(0.044715, dnn.binary(x, 3, "pow")))
    return add(1, dnn.eltwise(mul(inner, (2 / math.pi) ** 0.5), "tanh"))


def spread(x, axis=-1):
    variance = dnn.reduce(dnn.binary(x, 2.0, "pow"), "mean", axis, keepdims=True)
    return dnn.eltwise(add(variance, 1e-5), "sqrt")


def layer_norm(x, axis=-1, other_axis=None):
    centred = sub(x, dnn.reduce(x, "mean", axis, keepdims=True))
    return add(mul(div(centred, spread(centred, other_axis or axis)), BIASES[0]), BIASES[1])


def dequantised(codes, scale=0.02, zero_point=0):
    return dnn.reorder(codes, post_ops=[post.dequantize(scale, zero_point)])


def test_a_residual_block_is_its_convs_with_channels_last():
    graph = rewritten(residual_block, IMAGE)
    assert calls(graph) == ["conv add,relu:0", "conv mul,add,relu:0", "conv mul,add,add,relu:0", "reduce"]
    assert {node.problem.dst.layout == "nhwc" for node in graph.nodes if node.problem.title == "conv"} == {True}


def test_results_and_flattened_tensors_keep_their_layout():
    graph = rewritten(lambda x: (y := conv(x), relu(dnn.pool(conv(y), "max", 2).reshape(2, -1)[:, 1:])), IMAGE)
    assert [node.problem.dst.layout for node in graph.nodes] == ["nchw", "nhwc", "nchw", "ab"]


@pytest.mark.parametrize("weigh", [scaled_scores, scaled_factors, picked_keys])
def test_self_attention_is_two_matmuls_and_one_attention(weigh):
    graph = rewritten(partial(self_attention, weigh=weigh), TOKENS, MASK)
    assert [call for call in calls(graph) if call != "binary eq"] == ["matmul add", "attention", "matmul add,add"]


def test_a_mask_that_repeats_for_each_query_is_made_once():
    def fn(x, keys):
        square = dnn.binary(np.ones((6, 1), bool), keys, "min")
        return self_attention(x, dnn.where(square, np.float32([0]), -1e9))

    graph = rewritten(fn, TOKENS, MASK == 0)
    assert [node.problem.mask.shape for node in graph.nodes if node.problem.title == "attention"] == [MASK.shape]


def test_attention_weights_that_are_returned_are_computed():
    def fn(x):
        weights = scaled_scores(x, x, 0.5)
        return dnn.matmul(weights, x), weights

    assert titles(rewritten(fn, IMAGE)) == ["matmul", "softmax", "matmul"]


FORMULAS = {
    "gelu_erf": lambda x: mul(mul(x, erf_gate(x)), 0.5),
    "gelu_erf,mul": lambda x: mul(erf_gate(x), mul(x, 3)),
    "gelu_tanh": lambda x: mul(mul(0.5, x), tanh_gate(x)),
    "swish:1.702": lambda x: mul(x, dnn.eltwise(mul(x, 1.702), "logistic")),
    "hardswish:0.2:0.5": lambda x: mul(x, dnn.eltwise(x, "hardsigmoid", 0.2)),
}


@pytest.mark.parametrize("chain", FORMULAS)
def test_an_activation_in_arithmetic_becomes_a_post_op(chain):
    assert calls(rewritten(lambda x: FORMULAS[chain](dnn.matmul(x, MATRICES[0])), TOKENS)) == [f"matmul {chain}"]


def test_norms_in_arithmetic_become_the_primitives():
    assert calls(rewritten(layer_norm, TOKENS)) == ["layer_norm mul,add"]
    assert calls(rewritten(lambda x: mul(x, div(1, spread(x, 1))), TOKENS)) == ["rms_norm"]


def test_what_only_resembles_a_formula_stays():
    def overwritten_between(x):
        gate = erf_gate(x)
        return mul(relu(x, out=x), gate)

    for fn in lambda x: mul(x, erf_gate(x, 1.41)), lambda x: mul(relu(x), erf_gate(x)), overwritten_between:
        assert "gelu" not in str(calls(rewritten(fn, TOKENS)))
    assert "layer_norm" not in titles(rewritten(partial(layer_norm, other_axis=1), TOKENS))


def test_dequantised_factors_are_multiplied_as_bytes():
    def fn(x):
        w = dequantised(random(KERNEL.shape, np.int8), abs(random((8, 1, 1, 1))) / 100, np.zeros((8, 1, 1, 1), np.int8))
        y = dnn.conv(dequantised(x, 0.01, 128), w, CHANNELS[0], padding=1)
        codes = dnn.reorder(relu(y), post_ops=[post.quantize(0.1)], dtype=np.uint8)
        return dnn.matmul(dequantised(codes).reshape(2, -1), dequantised(random((3, 160), np.int8), 0.5, 3).T)

    graph = rewritten(fn, random(IMAGE.shape, np.uint8), tolerance=1e-4)
    assert calls(graph) == ["conv mul,add,relu:0,quantize", "matmul mul"]
    assert [list(node.problem.inputs) for node in graph.nodes[-2:]] == [["a", "b", f"{x}_zero_point"] for x in "ab"]


def test_a_dequantised_residual_is_read_as_bytes():
    def fn(x):
        y = dequantised(x, 0.01, 128)
        return add(y, dnn.conv(y, dequantised(random(KERNEL.shape, np.int8), 0.001), padding=1))

    assert titles(rewritten(fn, random(IMAGE.shape, np.uint8))) == ["conv"]


@pytest.mark.parametrize(("value", "remaining"), [(0, ["conv"]), (1, ["pad", "conv"])])
def test_a_pad_with_zeros_joins_the_conv(value, remaining):
    widths = (0, 0), (0, 0), (0, 1), (2, 1)
    assert titles(rewritten(lambda x: conv(dnn.pad(x, widths, value=value)), IMAGE)) == remaining


def test_a_scale_that_varies_within_a_sum_keeps_the_product_in_floats():
    w = random((16, 8), np.int8)
    graph = rewritten(lambda x: dnn.matmul(dequantised(x), dequantised(w, BIASES[0][:, None])), w.T, tolerance=1e-4)
    assert graph.nodes[-1].problem.b.dtype == np.float32


def test_constants_are_folded_and_dead_and_repeated_calls_dropped():
    def fn(x):
        dnn.softmax(x)
        return add(mul(dnn.softmax(x, 1), relu(dnn.softmax(BIASES[0]))), dnn.softmax(x, 1))

    assert calls(rewritten(fn, TOKENS)) == ["softmax", "binary mul,add"]


def test_the_parts_of_concats_are_written_in_place():
    def fn(x):
        y = conv(x)
        inner = dnn.concat([y, relu(conv(y))], 1)
        return dnn.pool(dnn.concat([inner, dnn.pool(inner, "max", 1), x], 1), "avg", 2)

    assert titles(rewritten(fn, IMAGE)) == ["conv", "conv", "pool", "concat", "pool"]


def test_fused_calls_still_round_and_saturate(engine):
    def fn(x):
        codes = dnn.reorder(dnn.reorder(x, dtype=np.float16), dtype=np.int8)
        flags = dnn.reorder(add(codes, 100), post_ops=[post.binary("sub", 127)], dtype=np.bool_)
        return dnn.binary(flags, 2.5, "mul")

    x = np.float32([26.495, 26.49, 26.51, 1e6, -1e6, np.nan, 300, 0, 27.4, -0.4, 200, 26.5, 26.505])
    program = dnn.compile(fn, x)
    assert len(program.kernels) == 1
    assert_close(program(x), evaluate(graphs(fn, x)[0], x)[0])


@pytest.mark.parametrize("network", [residual_block, self_attention])
def test_a_block_agrees_with_numpy_on_the_device(network):
    inputs = (IMAGE,) if network is residual_block else (TOKENS, MASK)
    assert_close(dnn.compile(network, *inputs)(*inputs), evaluate(graphs(network, *inputs)[0], *inputs)[0])


def test_intermediates_share_memory_and_recordings_share_packed_weights():
    x, matrix = random((96, 128)), random((128, 128)) / 24

    def fn(x):
        for _ in range(12):
            x = dnn.matmul(x, mul(matrix, 2))
        return x

    with dnn.default_engine().pretending() as engine:
        pool, program = engine.pool._pool, dnn.compile(fn, x)
        engine.finish()
        held = pool.active_bytes
        assert held <= program.nbytes <= 1.1 * (matrix.nbytes + 2 * x.nbytes)
        assert_close(program(x[:90]), evaluate(graphs(fn, x[:90])[0], x[:90])[0])
        relay_table = 4096 if program.launches == 1 else 0
        assert held <= pool.active_bytes <= held + relay_table
