"""Problems that nobody has tuned for, drawn from a seed, against eager PyTorch and, on a CPU, onnxruntime too."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..attention_case import AttentionCase
from ..command_case import CommandCase
from ..conv_case import ConvCase
from ..harness import GRAPH, Case, Contest
from ..matmul_case import MatmulCase
from ..rnn_case import RnnCase

COUNT = 200


@dataclass
class Drawn:
    """A case without its peers' graph replays, and with a name that tells its kind."""

    name: str
    case: Case

    def build(self) -> None:
        self.case.build()

    def contest(self, peers: bool) -> Contest:
        contest = self.case.contest(peers)
        return replace(contest, contenders={k: v for k, v in contest.contenders.items() if not k.endswith(GRAPH)})


class _Draw:
    def __init__(self, seed: int, place: int, is_cpu: bool) -> None:
        self._rng, self.is_cpu = np.random.default_rng([seed, place]), is_cpu
        self.dtype = "float32" if is_cpu else self.one("float32", "float16", "float16")

    def one(self, *choices):
        return choices[self._rng.integers(len(choices))]

    def extent(self, low: float, high: float) -> int:
        """Spread evenly in its logarithm, and more often than not a round number."""
        value = round(math.exp(self._rng.uniform(math.log(low), math.log(max(low, high)))))
        unit = self.one(1, 8, 8, 32)
        return value - value % unit if value >= 2 * unit else value

    def repeats(self, each: int, most_on_a_gpu: float, limit: int = 1 << 20) -> int:
        """How many items make a job from tiny to huge."""
        most = most_on_a_gpu / (100 if self.is_cpu else 1)
        return self.extent(1, min(limit, most / each))


def _layer(draw: _Draw) -> Drawn:
    channels, side = draw.extent(3, 1024), draw.extent(7, 128)
    batch, layout = draw.repeats(channels * side * side, 1e8), draw.one("nchw", "nhwc")
    image, row = f"{batch}x{channels}x{side}x{side}:{draw.dtype}:{layout}", draw.extent(8, 60_000)
    rows = f"{draw.repeats(row, 1e8)}x{row}:{draw.dtype}"
    groups = math.gcd(channels, 32)
    primitive, words, options = draw.one(
        ("eltwise", f"{image} alg={draw.one('relu', 'gelu_erf', 'tanh', 'swish')}", {}),
        ("eltwise_backward", f"{image} alg={draw.one('relu', 'gelu_erf')}", {}),
        ("binary", f"{image} {draw.one(f'{channels}x1x1', image)} alg=add", {"chain": draw.one("", "relu")}),
        ("reorder", image, {"dst_layout": "nhwc" if layout == "nchw" else "nchw"}),
        ("lrn", f"{image} size={draw.one(3, 5)}", {}),
        (draw.one("softmax", "log_softmax"), draw.one(rows, f"{image} axis=1"), {}),
        ("layer_norm", f"{rows} {row} {row}", {}),
        ("rms_norm", f"{rows} {row}", {}),
        ("group_norm", f"{image} {channels} {channels} groups={groups}", {}),
        ("batch_norm", f"{image}{f' {channels}' * 4}", {}),
        ("reduce", f"{image} alg={draw.one('mean', 'max')} axes={draw.one('1', '2,3', '3')} keepdims=true", {}),
        ("pool", f"{image} alg={draw.one('max', 'avg')} kernel={draw.one(2, 3, 5)} stride={draw.one(1, 2)}", {}),
        ("resample", f"{image} size={side * draw.one(1, 3) // 2} mode=linear", {}),
        ("concat", f"{image} {image} axis={draw.one(1, 3)}", {}),
        ("pad", f"{image} widths=0:0,0:0,1:1,2:2 mode={draw.one('constant', 'reflect')}", {}),
    )
    case = CommandCase(primitive, tuple(words.split()), options)
    return Drawn(case.name, case)


def _matmul(draw: _Draw) -> Drawn:
    columns, depth, batch = draw.extent(16, 8192), draw.extent(16, 8192), draw.one(0, 0, 0, 12)
    rows = draw.repeats(columns * depth * max(batch, 1), 1e11, limit=int(5e7 / max(columns, depth) / max(batch, 1)))
    batch *= columns * depth < 4e6
    case = MatmulCase("", rows, columns, depth, draw.dtype, batch, draw.one("ab", "ba"))
    return Drawn(f"matmul {case.name}", case)


def _conv(draw: _Draw) -> Drawn:
    inputs, outputs, side = draw.extent(3, 512), draw.extent(8, 512), draw.extent(7, 128)
    size, stride, groups = draw.one(1, 3, 3, 5), draw.one(1, 1, 2), draw.one(1, 1, 1, math.gcd(inputs, outputs))
    is_transposed = groups == 1 and draw.one(False, False, False, True)
    size, stride = (draw.one(2, 4), 2) if is_transposed else (size, stride)
    work, values = side * side * inputs * outputs * size * size // groups, side * side * max(inputs, outputs)
    batch = draw.repeats(work, 5e10, limit=max(1, int(2e7 / values)))
    layout = draw.one("nchw", "nhwc", "nhwc")
    case = ConvCase("conv", side, inputs, outputs, size, stride, groups, is_transposed, batch, draw.dtype, layout)
    return Drawn(f"{case.name} {draw.dtype}", case)


def _attention(draw: _Draw) -> Drawn:
    length, width, heads = draw.extent(16, 4096), draw.one(32, 40, 64, 64, 80, 128), draw.one(1, 4, 12, 16)
    batch = draw.repeats(heads * length * length * width, 2e10, limit=64)
    case = AttentionCase(batch, heads, length, width, draw.one(False, True), draw.dtype)
    return Drawn(f"attention {case.name}", case)


def _rnn(draw: _Draw) -> Drawn:
    steps, hidden = draw.extent(2, 100), draw.extent(16, 1024)
    case = RnnCase(draw.one("LSTM", "GRU"), steps, draw.repeats(steps * hidden**2, 2e9, limit=256), hidden, draw.dtype)
    return Drawn(case.name, case)


_KINDS = [_layer, _conv, _layer, _matmul, _layer, _conv, _attention, _layer, _matmul, _rnn]


def cases(is_cpu: bool, seed: int) -> list[Drawn]:
    return [_KINDS[place % len(_KINDS)](_Draw(seed, place, is_cpu)) for place in range(COUNT)]
