"""A random call of each primitive, without its chain and destination."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...core import dtypes
from ...core.chain import BINARY_ALGS, BITWISE
from ...core.eltwise import DEFAULTS, FORWARD_ONLY, GRADIENT_FROM_DST
from ...core.problems.copies import PAD_MODES
from ...core.recurrent.cells import GATES
from ...core.recurrent.network import DIRECTIONS
from ..networks import random_weights
from .draw import BYTES, DTYPES, FLOATS, Draw, Shape

Arguments = dict[str, Any]
_ANY_RANK = 1, 2, 2, 3, 4, 4, 5, 6
_IMAGE_RANKS = 3, 4, 4, 4, 5


def _x(draw: Draw, ranks: tuple[int, ...] = _ANY_RANK, choices: tuple[np.dtype, ...] = FLOATS) -> Any:
    return draw.tensor(draw.shape(*ranks), draw.dtype(choices))


def _along_an_axis(draw: Draw, choices: tuple[np.dtype, ...] = FLOATS) -> Arguments:
    x = _x(draw, choices=choices)
    return {"x": x, "axis": draw.one([-1, *range(x.ndim)])}


def _function(draw: Draw, algs: list[str]) -> Arguments:
    alg = draw.one(algs)
    return {"alg": alg, **dict(zip(("alpha", "beta"), (0.5, 2.0)[: len(DEFAULTS[alg])], strict=False))}


def eltwise(draw: Draw) -> Arguments:
    return {"x": _x(draw), **_function(draw, list(DEFAULTS))}


def eltwise_backward(draw: Draw) -> Arguments:
    diff, function = _x(draw), _function(draw, [alg for alg in DEFAULTS if alg not in FORWARD_ONLY])
    saved = "dst" if function["alg"] in GRADIENT_FROM_DST and draw.chance() else "src"
    return {"diff_dst": diff, saved: draw.tensor(diff.shape, draw.dtype()), **function}


def binary(draw: Draw) -> Arguments:
    alg = draw.one(BINARY_ALGS)
    choices = (*BYTES, dtypes.S32) if alg in BITWISE or draw.chance(0.2) else FLOATS
    a = _x(draw, choices=choices)
    b = draw.tensor(draw.broadcast(a.shape), draw.dtype(choices)) if alg in BITWISE else draw.operand(a.shape, choices)
    return {**dict(zip(draw.one(["ab", "ba"]), (a, b), strict=True)), "alg": alg}


def where(draw: Draw) -> Arguments:
    a = _x(draw, choices=DTYPES)
    b = draw.operand(a.shape, FLOATS if dtypes.is_float(a.dtype) else BYTES)
    return {"condition": draw.tensor(draw.broadcast(a.shape), dtypes.BOOL), "a": a, "b": b}


def reorder(draw: Draw) -> Arguments:
    return {"x": _x(draw, (0, *_ANY_RANK), DTYPES)}


def _lrn_window(draw: Draw) -> Arguments:
    mode = draw.one(["across", "across", "within"])
    size = draw.one([1, 2, 3, 4, 5, 9] if mode == "across" else [2, 3])
    return {"size": size, "alpha": 0.7, "beta": draw.one([0.75, 0.6]), "k": draw.one([1.0, 0.3]), "mode": mode}


def lrn(draw: Draw) -> Arguments:
    return {"x": _x(draw, (2, *_IMAGE_RANKS)), "training": draw.chance(), **_lrn_window(draw)}


def lrn_backward(draw: Draw) -> Arguments:
    src = _x(draw, (2, *_IMAGE_RANKS))
    return {"diff_dst": draw.tensor(src.shape, draw.dtype()), "src": src, **_lrn_window(draw)}


def _factors(draw: Draw, names: str, shapes: tuple[Shape, Shape], depth: int, outputs: int) -> Arguments:
    """Scaled so that the results stay near 1."""
    first, second = tuple(names)
    dtype, spread = draw.dtype(), max(1, depth) ** -0.5
    if draw.chance(0.75):
        factors = {first: draw.tensor(shapes[0], dtype), second: draw.tensor(shapes[1], dtype, spread)}
        bias = draw.maybe(lambda: draw.tensor((outputs,), dtype))
        return {**factors, "bias": bias, "math": draw.one(["strict", "strict", "tf32"])}
    return {
        **{name: draw.tensor(shape, draw.one(BYTES)) for name, shape in zip(names, shapes, strict=True)},
        f"{first}_zero_point": draw.one([0, 7, 100]),
        f"{second}_zero_point": draw.maybe(lambda: draw.tensor((outputs,), dtypes.S8)) if draw.chance() else 0,
        "scale": spread / 4000,
        "bias": draw.maybe(lambda: draw.tensor((outputs,), draw.one([dtypes.S32, dtypes.F32]))),
    }


def matmul(draw: Draw) -> Arguments:
    *batch, rows, columns, depth = draw.shape(3, 3, 3, 4, 5, size=40 * draw.size)
    shapes = (*batch, rows, depth), (*draw.broadcast(tuple(batch)), depth, columns)
    return _factors(draw, "ab", shapes, depth, columns)


def _convolution(draw: Draw, is_transposed: bool) -> Arguments:
    inputs, outputs = draw.shape(2, size=draw.size // 4)
    groups = draw.one([1, 1, 1, 2, 5])
    if draw.chance(0.15):
        groups, inputs, outputs = inputs, 1, draw.one([1, 1, 2])
    batch, *extents = draw.shape(2, 3, 3, 3, 4, size=max(16, draw.size // 100))
    sizes = [draw.one([1, 2, 3, 3, 5] if len(extents) < 3 else [1, 2, 3]) for _ in extents]
    strides, dilations = ([draw.one(choices) for _ in extents] for choices in ([1, 1, 2, 3], [1, 1, 1, 1, 2]))
    if len(extents) == 2 and draw.chance(0.3):  # the commonest window, which has an implementation of its own
        sizes, strides, dilations = [3, 3], [1, 1], [1, 1]
    if is_transposed:
        strides[:-1] = [min(stride, 4 - len(extents)) for stride in strides[:-1]]
    spans = [(size - 1) * dilation + 1 for size, dilation in zip(sizes, dilations, strict=True)]
    image = batch, groups * inputs, *(extent + span - 1 for extent, span in zip(extents, spans, strict=True))
    weights = (groups * inputs, outputs, *sizes) if is_transposed else (groups * outputs, inputs, *sizes)
    return {
        **_factors(draw, "xw", (image, weights), inputs * math.prod(sizes), groups * outputs),
        "stride": strides,
        "padding": draw.one([0, "same", [(draw.one(range(span)), draw.one(range(span))) for span in spans]]),
        "dilation": dilations,
        "groups": groups,
        **({"output_padding": [draw.one(range(stride)) for stride in strides]} if is_transposed else {}),
    }


def attention(draw: Draw) -> Arguments:
    batch, heads, group = (draw.one([1, 1, 2, 3]) for _ in range(3))
    queries, keys = draw.shape(2, size=draw.size // 2)
    width, dtype = draw.one([3, 8, 20, 32, 64, 80, 128]), draw.dtype()
    scores = draw.broadcast((batch, heads * group, queries, keys))
    return {
        "q": draw.tensor((batch, heads * group, queries, width), dtype),
        "k": draw.tensor((batch, heads, keys, width), dtype),
        "v": draw.tensor((batch, heads, keys, draw.one([width, width, 24])), dtype),
        "mask": draw.maybe(lambda: draw.tensor(scores, draw.one([dtype, dtypes.BOOL]))),
        "causal": draw.chance(),
    }


def pool(draw: Draw) -> Arguments:
    x = _x(draw, _IMAGE_RANKS, (*FLOATS, *BYTES))
    sizes = [min(extent, draw.one([1, 2, 3, 3, 7])) for extent in x.shape[2:]]
    return {
        "x": x,
        "alg": draw.one(["max", "avg"]),
        "kernel": sizes,
        "stride": [draw.one([1, 2, 2, 5]) for _ in sizes],
        "padding": [(draw.one(range(size)), draw.one(range(size))) for size in sizes] if draw.chance() else 0,
        "ceil_mode": draw.chance(),
        "count_include_pad": draw.chance(),
    }


def resample(draw: Draw) -> Arguments:
    x = _x(draw, _IMAGE_RANKS, (*FLOATS, dtypes.U8))
    size = [max(1, int(extent * draw.one([0.4, 1, 1.5, 2]))) for extent in x.shape[2:]]
    return {"x": x, "size": size, "mode": draw.one(["nearest", "linear"])}


def reduce(draw: Draw) -> Arguments:
    alg = draw.one(["sum", "mean", "min", "max", "prod", "norm_l1", "norm_l2", "argmin", "argmax"])
    shape = draw.shape(*_ANY_RANK)
    x = draw.tensor(shape, draw.dtype(), 0.01, 1) if alg == "prod" else draw.tensor(shape, draw.dtype(DTYPES), 1, 1)
    axes = [axis for axis in range(x.ndim) if draw.chance()] or None
    return {"x": x, "alg": alg, "axes": axes, "keepdims": draw.chance()}


def _row_norm(draw: Draw, parameters: tuple[str, ...]) -> Arguments:
    arguments = _along_an_axis(draw)
    row = arguments["x"].shape[arguments["axis"] :]
    return arguments | {name: draw.maybe(lambda: draw.tensor(row, draw.dtype())) for name in parameters}


def group_norm(draw: Draw) -> Arguments:
    batch, channels, *extents = draw.shape(2, *_IMAGE_RANKS, size=draw.size // 3)
    groups = draw.one([1, 2, 3])
    x = draw.tensor((batch, groups * channels, *extents), draw.dtype())
    return {"x": x, "groups": groups, **_scale_and_shift(draw, x.shape[1])}


def batch_norm(draw: Draw) -> Arguments:
    x = _x(draw, (2, *_IMAGE_RANKS))
    mean, var = draw.tensor(x.shape[1:2], draw.dtype()), draw.tensor(x.shape[1:2], draw.dtype(), 0.1, 1)
    return {"x": x, "mean": mean, "var": var, **_scale_and_shift(draw, x.shape[1])}


def _scale_and_shift(draw: Draw, channels: int) -> Arguments:
    return {name: draw.maybe(lambda: draw.tensor((channels,), draw.dtype())) for name in ("scale", "shift")}


def concat(draw: Draw) -> Arguments:
    first, axis = _along_an_axis(draw, DTYPES).values()
    shapes = [list(first.shape) for _ in range(draw.one([0, 1, 1, 2]))]
    for shape in shapes:
        shape[axis] = draw.one([0, 1, 3, 16, shape[axis]])
    return {"tensors": [first, *(draw.tensor(tuple(shape), first.dtype) for shape in shapes)], "axis": axis}


def pad(draw: Draw) -> Arguments:
    x = _x(draw, _ANY_RANK[:-2], DTYPES)
    widths = [(draw.one([0, 0, 1, 5]), draw.one([0, 0, 2])) for _ in x.shape]
    return {"x": x, "widths": widths, "mode": draw.one(PAD_MODES), "value": draw.one([0, 1])}


def gather(draw: Draw) -> Arguments:
    x = _x(draw, _ANY_RANK[:-2], DTYPES)
    axis = draw.one(range(x.ndim))
    indices = draw.integers(
        draw.shape(0, 1, 2, size=9), -x.shape[axis], x.shape[axis], draw.one([dtypes.S32, dtypes.S64])
    )
    return {"x": x, "indices": draw.placed(indices), "axis": axis}


def scatter(draw: Draw) -> Arguments:
    x, axis = _along_an_axis(draw, (*FLOATS, dtypes.S32)).values()
    shape = list(x.shape)
    shape[axis] = draw.one([1, 3, 8])
    indices = draw.placed(draw.integers((shape[axis],), -x.shape[axis], x.shape[axis]))
    updates, alg = draw.tensor(tuple(shape), x.dtype), draw.one(["replace", "add", "mul", "min", "max"])
    return {"x": x, "indices": indices, "updates": updates, "axis": axis, "alg": alg}


def accumulate(draw: Draw) -> Arguments:
    return {**_along_an_axis(draw, (*FLOATS, dtypes.S32)), "exclusive": draw.chance(), "reverse": draw.chance()}


def argsort(draw: Draw) -> Arguments:
    return {**_along_an_axis(draw, DTYPES), "descending": draw.chance(), "count": draw.one([None, 1])}


def random_normal(draw: Draw) -> Arguments:
    return {"seed": draw.placed(draw.integers((), 0, 1 << 40, dtypes.S64)), "shape": draw.shape(*_ANY_RANK)}


def rnn(draw: Draw, may_quantize: bool = True) -> Arguments:
    steps, (batch, width, units) = int(draw.integers((), 1, 7)), draw.shape(3, size=4 * draw.size)
    cell, direction, dtype = draw.one(list(GATES)), draw.one(list(DIRECTIONS)), draw.dtype()
    extras: Arguments = {"peephole": draw.chance(), "projection": draw.one([0, 0, 9])} if cell == "lstm" else {}
    weights = random_weights(cell, width, units, directions=DIRECTIONS[direction], dtype=dtype, **extras)
    arguments = {"x": draw.tensor((steps, batch, width), dtype), "weights": [weights], "direction": direction}
    arguments["h0"] = draw.maybe(
        lambda: draw.tensor((*weights.iter.shape[:2], batch, weights.iter.shape[2]), dtype, 0.5)
    )
    arguments["lengths"] = draw.maybe(lambda: draw.integers((batch,), 0, steps + 1))
    if weights.structure.has_attention:
        arguments["attention"] = draw.tensor((steps, batch, 1), dtype, 0.1, 0.5)
    if (
        may_quantize
        and cell in ("lstm", "gru")
        and not extras.get("peephole")
        and dtype != dtypes.F64
        and draw.chance(0.3)
    ):
        arguments["weights"] = [weights.quantize()]
    return arguments


CALLS: dict[str, Callable[[Draw], Arguments]] = {
    **{
        call.__name__: call
        for call in (
            *(accumulate, argsort, attention, batch_norm, binary, concat, eltwise, eltwise_backward, gather),
            *(group_norm, lrn, lrn_backward, matmul, pad, pool, random_normal, reduce, reorder, resample, rnn),
            *(scatter, where),
        )
    },
    "conv": partial(_convolution, is_transposed=False),
    "conv_transpose": partial(_convolution, is_transposed=True),
    "layer_norm": partial(_row_norm, parameters=("scale", "shift")),
    "log_softmax": _along_an_axis,
    "rms_norm": partial(_row_norm, parameters=("scale",)),
    "rnn_backward": partial(rnn, may_quantize=False),
    "softmax": _along_an_axis,
}
