"""The eltwise functions and their gradients: accuracy over the whole range of float32, and the values at its edges."""

import numpy as np
import pytest
from support import ON_GPU, assert_close, check, random

import ocl_dnn as dnn
from ocl_dnn.core.eltwise import C_FUNCTIONS, DEFAULTS, FORWARD_ONLY, GRADIENT_FROM_DST

NAN, INF = np.nan, np.inf
PARAMETERS = {
    "clip": [(-1, 2.5)],
    "clip_v2": [(-1, 2.5)],
    "elu": [(1.5,)],
    "linear": [(0.3, -2)],
    "pow": [(1.5, 2.7), (1, -0.1), (2, 3), (1, -4), (0.5, 11.5), (-3, -1), (2, 5), (0, 0.5)],
    "relu": [(), (0.1,)],
    "soft_relu": [(), (-2,)],
    "swish": [(), (1.702,)],
}
FUNCTIONS = [(alg, *values) for alg in DEFAULTS if alg not in FORWARD_ONLY for values in PARAMETERS.get(alg, [()])]


def sweep():
    """Every binade, subnormals and NaN among them; densely where the functions bend; and the edges."""
    patterns = np.random.default_rng(0).integers(0, 2**32, 60_000, np.uint32).view(np.float32)
    edges = [0, 1, 2.5, 3, INF, np.finfo(np.float32).max, np.finfo(np.float32).tiny]
    dense = [np.linspace(-limit, limit, 20_001) for limit in (2, 12, 110)]
    patterns = np.where(np.isnan(patterns), np.float32(NAN), patterns)
    return np.concatenate([patterns, *dense, edges, np.negative(edges[1:])], dtype=np.float32)


X = sweep()


@pytest.fixture(params=["native", "portable"])
def each_math(request, engines):
    """The code paths differ in their math only on NVIDIA's devices."""
    if request.param == "portable" and not dnn.default_engine().abilities.inline_ptx:
        pytest.skip("the default engine is portable")
    with engines["gpu"] if request.param == "portable" else dnn.default_engine():
        yield


def assert_accurate(got, want, alg):
    """Within 4 ulp, or 16 for two of them, or 1e-6. Past the largest float comes infinity."""
    got, largest = got.numpy(), np.finfo(np.float32).max
    np.testing.assert_array_equal(np.isnan(got), np.isnan(want))
    got, want = (np.clip(values, -largest, largest).astype(float) for values in (got, want))
    ulp = 2.0 ** (np.frexp(want)[1] - 24)
    wrong = abs(got - want) > np.maximum((16 if alg in ("pow", "gelu_erf") else 4) * ulp, 1e-6)
    assert not wrong.any(), f"at {X[wrong][:5]}: {got[wrong][:5]}, not {want[wrong][:5]}"


@pytest.mark.parametrize("function", [*FUNCTIONS, ("erf",), ("sign",)], ids=str)
def test_forward(each_math, function):
    assert_accurate(dnn.eltwise(X, *function), dnn.reference.eltwise(X, *function), function[0])


@pytest.mark.parametrize("alg", C_FUNCTIONS if ON_GPU else C_FUNCTIONS[::5])
def test_the_functions_of_c(alg):
    assert check("eltwise", np.float32([*3 * random((200,)), 0, INF, -INF, NAN]), alg)


@pytest.mark.parametrize(("function", "dtype"), [(("sin",), np.float32), (("pow", 1, 6), np.float64)])
def test_a_huge_or_tiny_lane_leaves_its_neighbours_alone(function, dtype):
    x = random((4000,), dtype) * 10 ** (random((4000,), np.int32) % 60 - 30).astype(dtype)
    np.testing.assert_allclose(dnn.eltwise(x, *function), dnn.reference.eltwise(x, *function), 2e-6)


def test_a_forward_only_function_has_no_gradient():
    with pytest.raises(dnn.InvalidArgument, match="sin runs forward only"):
        dnn.eltwise_backward(X, "sin", src=X)


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_backward(each_math, function):
    ones = np.ones_like(X)
    want = dnn.reference.eltwise_backward(ones, *function, src=X)
    assert_accurate(dnn.eltwise_backward(ones, *function, src=X), want, function[0])


@pytest.mark.parametrize("function", [f for f in FUNCTIONS if f[0] in GRADIENT_FROM_DST], ids=str)
def test_backward_from_dst_equals_that_from_src(each_math, function):
    x, dy = random((999,)), random((999,), seed=1)
    x = abs(x) + 0.1 if function[0] == "sqrt" else x
    got = dnn.eltwise_backward(dy, *function, dst=dnn.reference.eltwise(x, *function))
    assert_close(got, dnn.reference.eltwise_backward(dy, *function, src=x))


@pytest.mark.parametrize("function", FUNCTIONS, ids=str)
def test_the_references_slope_is_its_derivative(function):
    x, step = np.linspace(-4.03, 4.07, 83), 1e-6
    above, below = (dnn.reference.eltwise(x + side * step, *function) for side in (1, -1))
    slope = dnn.reference.eltwise_backward(np.ones_like(x), *function, src=x)
    defined = ~np.isnan(above)
    assert_close(slope[defined], ((above - below) / (2 * step))[defined], 1e-6)


@pytest.mark.parametrize("function", {function[0]: function for function in FUNCTIONS}.values(), ids=str)
def test_float64(function):
    x = np.concatenate([5 * random((500,), np.float64), [-800, 800, -INF, INF, NAN]])
    assert_close(dnn.eltwise(x, *function), dnn.reference.eltwise(x, *function))
    dy = random(x.shape, np.float64)
    assert_close(dnn.eltwise_backward(dy, *function, src=x), dnn.reference.eltwise_backward(dy, *function, src=x))


@pytest.mark.parametrize("library", [dnn, dnn.reference])
@pytest.mark.parametrize(
    ("function", "x", "want"),
    [
        (("soft_relu",), [-20, 89, 200], [2.0611537e-9, 89, 200]),
        (("mish",), [-20, 89, 200], [-4.1223072e-8, 89, 200]),
        (("gelu_tanh",), [-14, 11, 50, -INF], [0, 11, 50, 0]),
        (("gelu_erf",), [-INF, 1, INF], [0, 0.84134475, INF]),
        (("swish",), [-INF, 1, INF], [0, 0.73105858, INF]),
        (("relu",), [NAN, -1, 7, -INF], [NAN, 0, 7, 0]),
        (("clip", 0, 6), [NAN, -1, 7], [NAN, 0, 6]),
        (("tanh",), [NAN, 100], [NAN, 1]),
        (("round",), [0.5, 1.5, -2.5, 2**24 - 1], [0, 2, -2, 2**24 - 1]),
    ],
)
def test_known_values(each_math, library, function, x, want):
    got = np.asarray(library.eltwise(np.float32(x), *function))
    np.testing.assert_allclose(got, np.float32(want), rtol=1e-5, atol=1e-30)
