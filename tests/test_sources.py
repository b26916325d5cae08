"""What holds for every generated source: no stray double, no PTX where it is not allowed, and valid PTX where it is."""

import re
from dataclasses import replace

import numpy as np
import pytest
from ptx_support import AMPERE, HOPPER, assemble, needs_assembler
from support import UNSUFFIXED_FLOAT, check, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import make_job
from ocl_dnn.codegen import kernel
from ocl_dnn.core.eltwise import C_FUNCTIONS, DEFAULTS, FORWARD_ONLY
from ocl_dnn.primitives import Refusals, plans

PORTABLE = replace(AMPERE, nvidia_sm=0, portable=True, fp64=False)
FUNCTIONS = {alg: ("alpha=0.5", "beta=2.5")[: len(defaults)] for alg, defaults in DEFAULTS.items()}
EVERY_FUNCTION = ",".join(
    ":".join([alg, *("0.5", "2.5")[: len(words)]]) for alg, words in FUNCTIONS.items() if alg not in C_FUNCTIONS
)

CONVERSIONS = [
    ("reorder", [f"8x{row}:{source}"], {"chain": "add:8x1,div:3", "dst_dtype": target, "dst_layout": "ba"})
    for source, target in [("int8", "uint8"), ("uint8", "bfloat16"), ("float16", "int8"), ("bfloat16", "float16")]
    for row in (1, 2, 64, 67)
]
OTHERS = [
    ("reorder", ["64x64"], {"chain": EVERY_FUNCTION}),
    ("reorder", ["3x67x48:float16"], {"dst_layout": "acb"}),
    ("reorder", ["64x64:uint8"], {"chain": "dequantize:channel,quantize:0.1", "dst_dtype": "int8"}),
    ("reorder", ["32x32x3x3:int8", "compensation=s8s8"], {"dst_layout": "OIhw4i16o4i"}),
    ("lrn", ["2x32x9x9", "beta=0.6"], {}),
    ("lrn_backward", ["2x32x9x9:float16:nhwc"], {}),
]
GRADIENTS = [
    ("eltwise_backward", ["64", f"alg={alg}", *words], {})
    for alg, words in FUNCTIONS.items()
    if alg not in FORWARD_ONLY
]
PRODUCTS = [("matmul", [f"{rows}x64", "64x64"], {"chain": "gelu_erf"}) for rows in (1, 64)]
NETWORKS = [
    ("rnn", ["9x3x20", "cell=vanilla", "activation=relu", "alpha=0.1"], {}),
    ("rnn", ["9x3x20:uint8", "cell=gru", "scale=0.1"], {}),
    ("rnn_backward", ["9x3x20:float16", "peephole=true", "projection=7"], {}),
]
LAYERS = [
    ("layer_norm", ["64x4096:float16", "4096", "4096"], {}),
    ("log_softmax", ["2x21x40:bfloat16", "axis=1"], {}),
    ("reduce", ["8x1001", "alg=argmax", "axes=1"], {}),
    ("pool", ["2x16x9x9:float16:nhwc", "alg=max", "kernel=3"], {}),
]
MORE_LAYERS = [
    ("attention", ["1x2x1x8", "1x1x2000x8", "1x1x2000x8", "2000"], {}),
    ("softmax", ["4x100"], {}),
    ("accumulate", ["4x100"], {"chain": "sin,log1p,mod:3,pow:1:2"}),
    ("argsort", ["4x100", "count=3"], {}),
    ("scatter", ["9x20", "4", "4x20", "alg=max"], {}),
    ("rms_norm", ["4x100", "100"], {}),
    ("group_norm", ["2x6x40", "6", "6", "groups=2"], {}),
    ("batch_norm", ["2x6x40", "6", "6", "6", "6"], {}),
    ("pool", ["2x3x9x40", "alg=avg", "kernel=3", "padding=0:1,2"], {}),
    ("resample", ["2x3x9x20", "size=4,40", "mode=linear"], {}),
    ("pad", ["4x40", "widths=1:2", "value=0.5"], {}),
    ("concat", ["2x16", "3x16", "1x16"], {}),
    ("where", ["4x40", "1", "4x1"], {}),
]


def kernels(job, device):
    """Those of every implementation that accepts the job."""
    primitive, words, options = job
    problem = make_job(primitive, words, with_values=False, **options).problem()
    found = [kernel for _, plan in plans(problem, device, Refusals(problem), None) for kernel in plan.kernels]
    assert found
    return found


@pytest.mark.parametrize("is_cpu", [False, True])
def test_portable_float32_sources_hold_no_double_and_no_ptx(is_cpu):
    for job in CONVERSIONS + OTHERS + GRADIENTS + PRODUCTS + NETWORKS + LAYERS + MORE_LAYERS:
        for planned in kernels(job, replace(PORTABLE, is_cpu=is_cpu)):
            code = re.sub(r"//.*|REAL\([^()]*\)", "", planned.source)
            assert not re.search(r"\bdouble|__asm__", code), job
            assert not UNSUFFIXED_FLOAT.search(code), job


def test_float64_is_refused_on_a_device_without_it():
    with dnn.default_engine().pretending(fp64=False), pytest.raises(dnn.Unsupported, match="no float64"):
        dnn.eltwise(np.ones(3), "relu")


@needs_assembler
@pytest.mark.parametrize(("place", "job"), list(enumerate(CONVERSIONS + OTHERS + LAYERS)), ids=str)
def test_the_real_ptx_assembles(tmp_path, place, job):
    device, target = [(AMPERE, "sm_80"), (HOPPER, "sm_90a")][place % 2]
    planned = kernels(job, device)[0]
    assert f".entry {planned.name}" in assemble(planned, target, tmp_path)


@needs_assembler
def test_no_relu_is_merged_into_the_conversion_to_unsigned_bytes(tmp_path):
    planned = kernels(("eltwise", ["256", "alg=relu"], {"dst_dtype": "uint8"}), HOPPER)[0]
    assert re.search(r"add\.(rn\.)?f32\s.*0f00000000", assemble(planned, "sm_90a", tmp_path))


def test_64_bit_indices(engine, monkeypatch):
    monkeypatch.setattr(kernel, "_MAX_SHORT_SPAN", 0)
    x, chain = random((2, 19, 21)), [post.binary("add", random((19, 1)))]
    with engine.pretending():
        assert "typedef long index_t" in dnn.compile(dnn.lrn, x).kernels[0].source
        assert check("lrn", x)
        assert check("reorder", x, post_ops=chain, layout="aBc4b")
        assert check("matmul", x, random((21, 17)), post_ops=chain)
