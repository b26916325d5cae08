"""Problems that nobody has tuned for, drawn from a seed, each with the interface to take it through."""

import math
from typing import Any

import numpy as np

from .attention_case import AttentionCase
from .command_case import CommandCase, NoiseCase
from .conv_case import ConvCase
from .matmul_case import MatmulCase
from .rnn_case import RnnCase
from .routed_case import COMPILED, EAGER, ONNX, RoutedCase

_MOVERS = ("binary", "reorder", "concat", "pad", "where", "gather")  # which the peers have for integers too
_NOT_IN_ONNX = ("eltwise_backward", "lrn_backward", "rms_norm", "scatter", "argsort", "random_normal")


class _Draw:
    def __init__(self, seed: int, place: int, is_cpu: bool) -> None:
        self._rng, self.is_cpu = np.random.default_rng([seed, place]), is_cpu
        self.route = self.one(EAGER, EAGER, COMPILED, COMPILED, ONNX)

    def one(self, *choices: Any) -> Any:
        return choices[self._rng.integers(len(choices))]

    def dtype(self, *rare: str) -> str:
        """The rare ones are left out for ONNX, where onnxruntime lacks them."""
        halves = ("float32", "float16") if self.is_cpu else ("float16",) * 2
        return self.one(*("float32", "float32", *halves) * 2, *rare * (self.route != ONNX))

    def product_dtype(self, *rare: str) -> str:
        """A CPU's peers are fast only in float32."""
        return "float32" if self.is_cpu else self.dtype(*rare)

    def layout(self) -> str:
        return "nchw" if self.route == ONNX else self.one("nchw", "nchw", "nhwc", "nhwc", "nhwc", "nChw16c")

    def extent(self, low: float, high: float) -> int:
        """Spread evenly in its logarithm, and more often than not a round number."""
        value = round(math.exp(self._rng.uniform(math.log(low), math.log(max(low, high)))))
        unit = self.one(1, 8, 8, 32)
        return value - value % unit if value >= 2 * unit else value

    def repeats(self, each: int, most_on_a_gpu: float, limit: int = 1 << 20) -> int:
        """How many items make a job from tiny to huge."""
        most = most_on_a_gpu / (100 if self.is_cpu else 1)
        return self.extent(1, min(limit, most / each))


def _layer(draw: _Draw) -> RoutedCase:
    channels, side, layout = draw.extent(3, 1024), draw.extent(7, 128), draw.layout()
    batch, row, picks = draw.repeats(channels * side * side, 1e8), draw.extent(8, 60_000), draw.extent(1, 4096)
    image, rows = f"{batch}x{channels}x{side}x{side}:{{0}}:{layout}", f"{draw.repeats(row, 1e8)}x{row}:{{0}}"
    few_rows, width = draw.repeats(row, 1e7), draw.extent(8, 1024)
    lines = draw.repeats(row + picks, 1e7, limit=256)
    layers = {
        "eltwise": f"{image} alg={draw.one('relu', 'gelu_erf', 'tanh', 'swish')}",
        "eltwise_backward": f"{image} alg={draw.one('relu', 'gelu_erf')}",
        "binary": f"{image} {draw.one(f'{channels}x1x1', image)} alg=add",
        "where": f"{image} {image} {image.format('bool')}",
        "reorder": image,
        draw.one("lrn", "lrn_backward"): f"{image} size={draw.one(3, 5)}",
        draw.one("softmax", "log_softmax"): draw.one(rows, f"{image} axis=1"),
        "layer_norm": f"{rows} {row} {row}",
        "rms_norm": f"{rows} {row}",
        "group_norm": f"{image} {channels} {channels} groups={math.gcd(channels, 32)}",
        "batch_norm": f"{image}{f' {channels}' * 4}",
        "reduce": f"{image} alg={draw.one('mean', 'max')} axes={draw.one('1', '2,3', '3')} keepdims=true",
        "pool": f"{image} alg={draw.one('max', 'avg')} kernel={draw.one(2, 3, 5)} stride={draw.one(1, 2)}",
        "resample": f"{image} size={side * draw.one(1, 3) // 2} mode=linear",
        "concat": f"{f'{image} ' * draw.one(2, 2, 3, 4)}axis={draw.one(1, 3)}",
        "pad": f"{image} widths=0:0,0:0,1:1,2:2 mode={draw.one('constant', 'reflect')}",
        "gather": f"{min(row, 20_000)}x{width}:{{0}} {picks}",
        "scatter": f"{lines}x{row}:{{0}} {picks} {lines}x{picks} axis=1 alg=add",
        "accumulate": f"{few_rows}x{row}:{{0}}",
        "argsort": f"{few_rows}x{row}:{{0}}",
        "random_normal": rows,
    }
    primitive = draw.one(*(name for name in layers if draw.route != ONNX or name not in _NOT_IN_ONNX))
    dtype = draw.dtype("bfloat16", "bfloat16", "float64", *("int8", "int8") * (primitive in _MOVERS))
    options = {
        "binary": {"chain": draw.one("", "relu")},
        "reorder": {"dst_layout": draw.one("nhwc", "nhwc", "nChw16c") if layout == "nchw" else "nchw"},
    }.get(primitive, {})
    if primitive == "reorder" and draw.route == ONNX:
        options["dst_layout"] = "nhwc"
    kind = NoiseCase if primitive == "random_normal" else CommandCase
    case = kind(primitive, tuple(layers[primitive].format(dtype).split()), options)
    return RoutedCase(case.name, case, draw.route)


def _matmul(draw: _Draw) -> RoutedCase:
    columns, depth, batch = draw.extent(16, 8192), draw.extent(16, 8192), draw.one(0, 0, 0, 12)
    rows = draw.repeats(columns * depth * max(batch, 1), 1e11, limit=int(5e7 / max(columns, depth) / max(batch, 1)))
    batch *= columns * depth < 4e6
    dtype, b_layout = draw.product_dtype("bfloat16", "bfloat16", "float64", "int8"), draw.one("ab", "ba")
    if dtype == "int8":  # as far as PyTorch takes it
        rows, columns, depth = (max(24, size - size % 8) for size in (rows, columns, depth))
        batch, b_layout = 0, "ba"
    constant_b = draw.route == ONNX or (draw.route == COMPILED and draw.one(False, True))
    case = MatmulCase("", rows, columns, depth, dtype, batch, b_layout, constant_b=constant_b, pytorch_on_cpu=True)
    return RoutedCase(f"matmul {case.name}", case, draw.route)


def _conv(draw: _Draw) -> RoutedCase:
    inputs, outputs, side = draw.extent(3, 512), draw.extent(8, 512), draw.extent(7, 128)
    size, stride = draw.one(1, 3, 3, 5), draw.one(1, 1, 2)
    groups = draw.one(1, 1, 1, 1, math.gcd(inputs, outputs), inputs)
    outputs = inputs if groups == inputs else outputs
    is_transposed = groups == 1 and draw.one(False, False, False, True)
    size, stride = (draw.one(2, 4), 2) if is_transposed else (size, stride)
    work, values = side * side * inputs * outputs * size * size // groups, side * side * max(inputs, outputs)
    batch, dtype = draw.repeats(work, 5e10, limit=max(1, int(2e7 / values))), draw.product_dtype("bfloat16")
    sizes = side, inputs, outputs, size, stride, groups
    case = ConvCase("conv", *sizes, is_transposed, batch, dtype, draw.layout(), pytorch_on_cpu=True)
    return RoutedCase(f"{case.name} {dtype}", case, draw.route)


def _attention(draw: _Draw) -> RoutedCase:
    length, width, heads = draw.extent(16, 4096), draw.one(32, 40, 64, 64, 80, 128), draw.one(1, 4, 12, 16)
    batch = draw.repeats(heads * length * length * width, 2e10, limit=64)
    case = AttentionCase(batch, heads, length, width, draw.one(False, True), draw.product_dtype("bfloat16"))
    return RoutedCase(f"attention {case.name}", case, draw.route)


def _rnn(draw: _Draw) -> RoutedCase:
    steps, hidden = draw.extent(2, 100), draw.extent(16, 1024)
    batch, training = draw.repeats(steps * hidden**2, 2e9, limit=256), draw.route != ONNX and draw.one(0, 0, 0, 1)
    case = RnnCase(draw.one("LSTM", "GRU"), steps, batch, hidden, draw.product_dtype(), training=bool(training))
    return RoutedCase(case.name + " training" * training, case, draw.route)


_KINDS = [_layer, _conv, _layer, _matmul, _layer, _conv, _attention, _layer, _matmul, _rnn]


def drawn(seed: int, count: int, is_cpu: bool) -> list[RoutedCase]:
    return [_KINDS[place % len(_KINDS)](_Draw(seed, place, is_cpu)) for place in range(count)]
