"""Timing, the device's copy rate, and the distance from the reference."""

import functools
import math
import statistics
import time
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from ..core import dtypes
from ..core.problems.attention import Attention
from ..core.problems.base import Problem
from ..core.problems.conv import Conv
from ..core.problems.matmul import Matmul
from ..core.problems.product import Product
from ..core.problems.rnn import Rnn, RnnBackward
from ..runtime.engine import Engine

_COPY = "kernel void copy(global const {0} *from, global {0} *to) {{ to[get_global_id(0)] = from[get_global_id(0)]; }}"
_COPY_BYTES = 1 << 30
_TOLERANCES = {dtypes.F64: 1e-10, dtypes.F32: 1e-4, dtypes.F16: 2e-3, dtypes.BF16: 1.6e-2}
_TF32_TOLERANCE = 8e-3
_RECURRENT_SLACK = 4  # each step of a recurrent network inherits the roundings of those before it
_RECURRENT_STEPS = 2.01  # a code at a tie may round either way, and later steps follow it
# Tensor cores round attention's weights. That error follows the size of v, of which the result is a far smaller mean.
ROUNDED_WEIGHTS_SLACK = 8


def batch_timer(call: Callable[[], object], wait: Callable[[], object], budget: float) -> Callable[[], float]:
    """Times back-to-back calls for about `budget` seconds, by the host's clock, so that launch costs count."""

    def batch(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            call()
        wait()
        return (time.perf_counter() - start) / calls

    batch(1)
    return functools.partial(batch, max(1, min(200, int(budget / batch(2)))))


def seconds_per_call(call: Callable[[], object], wait: Callable[[], object], budget: float = 0.1) -> float:
    timer = batch_timer(call, wait, budget / 5)
    return statistics.median(timer() for _ in range(5))


def copy_rate(engine: Engine) -> float:
    """Bytes read plus written per second by a plain vector copy of buffers that no cache holds."""
    abilities = engine.abilities
    nbytes = min(_COPY_BYTES // (4 if abilities.is_cpu else 1), abilities.max_allocation // 2) & -(1 << 16)
    vector, width = ("float16", 64) if abilities.is_cpu else ("float4", 16)
    kernel = cl.Kernel(engine.compiler.program("copy", _COPY.format(vector)), "copy")
    source = engine.upload(np.resize(np.random.default_rng(0).integers(0, 256, 1_000_003, np.uint8), nbytes))
    target = engine.allocate(nbytes)
    kernel.set_arg(0, source.buffer)
    kernel.set_arg(1, target.buffer)
    command = (engine.queue, kernel, (nbytes // width,), (min(256, 1 << abilities.max_group_size.bit_length() - 1),))
    return 2 * nbytes / seconds_per_call(lambda: cl.enqueue_nd_range_kernel(*command), engine.finish)


def operations(problem: Problem) -> int:
    """The multiplications and additions of a product; 0 for a primitive that only memory limits."""
    if isinstance(problem, Attention):
        return 2 * problem.visible_scores * (problem.q.shape[3] + problem.v.shape[3])
    if isinstance(problem, Conv):
        return 2 * (problem.a if problem.is_transposed else problem.dst).size * math.prod(problem.b.shape[1:])
    return 2 * problem.dst.size * problem.a.shape[-1] if isinstance(problem, Matmul) else 0


def disagreement(
    got: np.ndarray, want: np.ndarray, problem: Problem | None = None, step: float = 0, floor: float = 0
) -> tuple[float, float]:
    """The largest error, and the largest that rounding explains: in want's dtype, and on the way through `problem`.

    For floats it is relative to |want| plus want's typical size, or `floor` if that is more. For integers it is in
    steps, as it is for floats that come from integers `step` apart.
    """
    if got.shape != want.shape:
        return np.inf, 0
    is_float, dtype = dtypes.is_float(want.dtype), want.dtype
    got, want = got.astype(dtypes.F64), want.astype(dtypes.F64)
    differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
    with np.errstate(all="ignore"):
        errors = abs(got[differs] - want[differs])
        if is_float and errors.size:
            finite = np.isfinite(want)
            errors /= step or abs(want[differs]) + max(floor, np.sum(abs(want), where=finite) / finite.sum())
    largest = float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max(initial=0))
    return largest, _tolerance(dtype, problem)


def _tolerance(dtype: np.dtype, problem: Problem | None) -> float:
    if isinstance(problem, Rnn | RnnBackward):
        network = problem.network
        if network.is_quantized:
            return _RECURRENT_STEPS
        narrowest = max(_TOLERANCES[dtype], _TOLERANCES[network.dtype])
        return max(_RECURRENT_SLACK * narrowest, _TF32_TOLERANCE * (network.math == "tf32"))
    if isinstance(problem, Attention) and problem.q.dtype.itemsize == 2 and dtypes.is_float(dtype):
        return max(_TOLERANCES[dtype], ROUNDED_WEIGHTS_SLACK * _TOLERANCES[problem.q.dtype])
    if not dtypes.is_float(dtype):
        return 0 if dtype == dtypes.BOOL or (problem and problem.chain.last.bounds) else 1
    if isinstance(problem, Product) and problem.accumulator == dtypes.F32:
        return max(_TOLERANCES[dtype], _TF32_TOLERANCE if problem.math == "tf32" else _TOLERANCES[dtypes.F32])
    return _TOLERANCES[dtype]
