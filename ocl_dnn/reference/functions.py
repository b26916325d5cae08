"""The eltwise functions and their derivatives in float64. Infinities give the limit, and NaN passes through."""

import math
from collections.abc import Callable

import numpy as np

from ..core.eltwise import C_FUNCTIONS

Array = np.ndarray
_erfc = np.vectorize(math.erfc, otypes=[np.float64])
_GELU_C, _GELU_CUBIC = math.sqrt(2 / math.pi), 0.044715


def times(factor: Array | float, x: Array | float) -> Array:
    """The product, in which a factor of zero beats an infinite x."""
    return np.where((factor == 0) & np.isinf(x), 0, factor * x)


def _logistic(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _normal_cdf(x: Array) -> Array:
    return _erfc(-x / math.sqrt(2)) / 2


def _gelu_argument(x: Array) -> Array:
    return 2 * _GELU_C * (x + _GELU_CUBIC * x**3)


def _mish_gate(x: Array) -> Array:
    return np.tanh(np.logaddexp(0, x))


def _gate_slope(x: Array, argument: Array, argument_slope: Array | float) -> Array:
    """The derivative of x * logistic(argument)."""
    return _logistic(argument) + times(_logistic(argument) * _logistic(-argument), times(argument_slope, x))


def _hardswish_slope(x: Array, alpha: float, beta: float) -> Array:
    v = times(alpha, x) + beta
    return np.where(v <= 0, 0, np.where(v >= 1, 1, 2 * v - beta))


FORWARD: dict[str, Callable[..., Array]] = {
    "abs": np.abs,
    "clip": np.clip,
    "clip_v2": np.clip,
    "elu": lambda x, alpha: np.where(x > 0, x, alpha * np.expm1(x)),
    "exp": np.exp,
    "gelu_erf": lambda x: times(_normal_cdf(x), x),
    "gelu_tanh": lambda x: times(_logistic(_gelu_argument(x)), x),
    "hardsigmoid": lambda x, alpha, beta: np.clip(times(alpha, x) + beta, 0, 1),
    "hardswish": lambda x, alpha, beta: times(np.clip(times(alpha, x) + beta, 0, 1), x),
    "linear": lambda x, alpha, beta: times(alpha, x) + beta,
    "log": np.log,
    "logistic": _logistic,
    "mish": lambda x: times(_mish_gate(x), x),
    "pow": lambda x, alpha, beta: np.where(np.isnan(x), x, times(alpha, np.power(x, np.full_like(x, beta)))),
    "relu": lambda x, alpha: np.where(x <= 0, alpha * x if alpha else 0, x),
    "round": np.rint,
    "soft_relu": lambda x, alpha: np.logaddexp(0, alpha * x) / alpha,
    "sqrt": np.sqrt,
    "square": np.square,
    "swish": lambda x, alpha: times(_logistic(times(alpha, x)), x),
    "tanh": np.tanh,
    "erf": np.vectorize(math.erf, otypes=[np.float64]),
    "sign": np.sign,
    **{name: getattr(np, name) for name in C_FUNCTIONS},
}

SLOPE: dict[str, Callable[..., Array]] = {
    "abs": np.sign,
    "clip": lambda x, alpha, beta: (alpha < x) & (x <= beta),
    "clip_v2": lambda x, alpha, beta: (alpha < x) & (x < beta),
    "elu": lambda x, alpha: np.where(x > 0, 1, alpha * np.exp(x)),
    "exp": np.exp,
    "gelu_erf": lambda x: _normal_cdf(x) + times(np.exp(-x * x / 2) / math.sqrt(2 * math.pi), x),
    "gelu_tanh": lambda x: _gate_slope(x, _gelu_argument(x), 2 * _GELU_C * (1 + 3 * _GELU_CUBIC * x * x)),
    "hardsigmoid": lambda x, alpha, beta: alpha * ((alpha * x + beta > 0) & (alpha * x + beta < 1)),
    "hardswish": _hardswish_slope,
    "linear": lambda x, alpha, beta: np.full_like(x, alpha),
    "log": lambda x: 1 / x,
    "logistic": lambda x: _logistic(x) * _logistic(-x),
    "mish": lambda x: _mish_gate(x) + times(_logistic(x) / np.cosh(np.logaddexp(0, x)) ** 2, x),
    "pow": lambda x, alpha, beta: FORWARD["pow"](x, alpha * beta, beta - 1),
    "relu": lambda x, alpha: np.where(x > 0, 1, alpha),
    "round": np.zeros_like,
    "soft_relu": lambda x, alpha: _logistic(alpha * x),
    "sqrt": lambda x: 0.5 / np.sqrt(x),
    "square": lambda x: 2 * x,
    "swish": lambda x, alpha: _gate_slope(x, times(alpha, x), alpha),
    "tanh": lambda x: 1 / np.cosh(x) ** 2,
}

SLOPE_FROM_DST: dict[str, Callable[..., Array]] = {
    "clip_v2": SLOPE["clip_v2"],
    "elu": lambda y, alpha: np.where(y > 0, 1, y + alpha),
    "exp": lambda y: y,
    "logistic": lambda y: y * (1 - y),
    "relu": SLOPE["relu"],
    "sqrt": lambda y: 0.5 / y,
    "tanh": lambda y: 1 - y * y,
}
