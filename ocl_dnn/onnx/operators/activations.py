"""Functions of one element."""

import math

from ... import post
from ...core import dtypes
from ...core.eltwise import FORWARD_ONLY
from .. import calls
from ..calls import Value
from ..context import Context
from .registry import family, operator


def _function(alg: str, node: Context, x: Value) -> Value:
    return calls.eltwise(x, alg, dtype=node.dtype or x.dtype)


_SAME_NAMES = {"exp", "log", "mish", "relu", "round", "sqrt", "tanh", *FORWARD_ONLY} - {"trunc"}
family(_function, {alg.capitalize(): alg for alg in _SAME_NAMES})
family(_function, {"Sigmoid": "logistic", "Softplus": "soft_relu", "HardSwish": "hardswish"})


@operator("LeakyRelu")
def leaky_relu(node: Context, x: Value, *, alpha: float = 0.01) -> Value:
    return calls.eltwise(x, "relu", alpha)


@operator("Elu")
def elu(node: Context, x: Value, *, alpha: float = 1) -> Value:
    return calls.eltwise(x, "elu", alpha)


@operator("Selu")
def selu(node: Context, x: Value, *, alpha: float = 1.6732631921768188, gamma: float = 1.0507010221481323) -> Value:
    return calls.eltwise(x, "elu", alpha, post_ops=[post.binary("mul", gamma)])


@operator("Celu")
def celu(node: Context, x: Value, *, alpha: float = 1) -> Value:
    curve = calls.binary(x, alpha, "div", post_ops=[post.eltwise("expm1", scale=alpha), post.binary("min", 0)])
    return calls.eltwise(x, "relu", post_ops=[post.binary("add", curve)])


@operator("HardSigmoid")
def hard_sigmoid(node: Context, x: Value, *, alpha: float = 0.2, beta: float = 0.5) -> Value:
    return calls.eltwise(x, "hardsigmoid", alpha, beta)


@operator("Swish")
def swish(node: Context, x: Value, *, alpha: float = 1) -> Value:
    return calls.eltwise(x, "swish", alpha)


@operator("Gelu", only={"approximate": ("none", "tanh")})
def gelu(node: Context, x: Value, *, approximate: str = "none") -> Value:
    return calls.eltwise(x, "gelu_tanh" if approximate == "tanh" else "gelu_erf")


@operator("Softsign")
def softsign(node: Context, x: Value) -> Value:
    return calls.binary(x, calls.eltwise(x, "abs", post_ops=[post.binary("add", 1)]), "div")


@operator("ThresholdedRelu")
def thresholded_relu(node: Context, x: Value, *, alpha: float = 1) -> Value:
    return calls.where(calls.binary(x, alpha, "gt"), x, 0)


@operator("Shrink")
def shrink(node: Context, x: Value, *, bias: float = 0, lambd: float = 0.5) -> Value:
    upper = calls.where(calls.binary(x, lambd, "gt"), calls.binary(x, bias, "sub"), 0)
    return calls.where(calls.binary(x, -lambd, "lt"), calls.binary(x, bias, "add"), upper, dtype=x.dtype)


@operator("Reciprocal")
def reciprocal(node: Context, x: Value) -> Value:
    return calls.eltwise(x, "pow", 1, -1)


@operator("Clip")
def clip(node: Context, x: Value, min: Value = None, max: Value = None) -> Value:
    low, high = (calls.operand(bound, x) for bound in (min, max))
    ends = -math.inf if low is None else low, math.inf if high is None else high
    if all(isinstance(end, float) for end in ends) and ends[0] <= ends[1]:
        return calls.eltwise(x, "clip", *ends, dtype=node.dtype or x.dtype)
    bounds = [post.binary(alg, bound) for alg, bound in (("max", low), ("min", high)) if bound is not None]
    return calls.reorder(x, post_ops=bounds, dtype=node.dtype or x.dtype)


@operator("IsNaN")
def is_nan(node: Context, x: Value) -> Value:
    return calls.binary(x, x, "ne")


@operator("IsInf")
def is_inf(node: Context, x: Value, *, detect_negative: int = 1, detect_positive: int = 1) -> Value:
    if not detect_negative and not detect_positive:
        return calls.full(x.shape, False, dtypes.BOOL)
    stages = [post.eltwise("abs")] if detect_negative and detect_positive else []
    infinity = math.inf if detect_positive else -math.inf
    return calls.reorder(x, post_ops=[*stages, post.binary("eq", infinity)], dtype=dtypes.BOOL)
