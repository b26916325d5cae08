"""Timing, the device's copy rate, and a problem's arithmetic."""

import functools
import statistics
import time
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from ..core.problems.attention import Attention
from ..core.problems.base import Problem
from ..core.problems.conv import Conv
from ..core.problems.matmul import Matmul
from ..runtime.engine import Engine

_COPY = "kernel void copy(global const {0} *from, global {0} *to) {{ to[get_global_id(0)] = from[get_global_id(0)]; }}"
_COPY_BYTES = 1 << 30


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
        return 2 * problem.products
    return 2 * problem.dst.size * problem.a.shape[-1] if isinstance(problem, Matmul) else 0
