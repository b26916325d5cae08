"""Matmul's real PTX must assemble, keep its sums in registers, and leave wgmma asynchronous. This needs no GPU."""

import numpy as np
import pytest
from ptx_support import AMPERE, HOPPER, assemble, needs_assembler
from support import bfloat16

from ocl_dnn.core.chain import Stage
from ocl_dnn.core.desc import dense_desc
from ocl_dnn.core.errors import Unsupported
from ocl_dnn.core.problems import conv as conv_problems
from ocl_dnn.core.problems import matmul as problems
from ocl_dnn.core.problems.base import Call
from ocl_dnn.primitives import conv, matmul
from ocl_dnn.primitives.matmul import mma, wgmma

pytestmark = needs_assembler

FORMS = [(np.float16, "ab"), (bfloat16, "ba"), (np.int8, "ba"), (np.float32, "ba")]


def product(rows, dtype, layout, size=4096, stages=()):
    a, b = dense_desc((rows, size), np.dtype(dtype)), dense_desc((size, size), np.dtype(dtype), layout)
    return problems.matmul(Call((a, b, None, None, None, None), (stages,)), "tf32")


def ptx_of(problem, implementation, device, folder):
    kernel = matmul.IMPLEMENTATIONS[implementation](problem, device).kernels[0]
    return assemble(kernel, "sm_90a" if implementation == "wgmma" else "sm_80", folder)


@pytest.mark.parametrize(("place", "tile"), list(enumerate(wgmma.TILES)), ids=str)
def test_wgmma(monkeypatch, tmp_path, place, tile):
    monkeypatch.setattr(wgmma, "TILES", (tile,))
    problem = product(tile.loaded_rows or 4096, *FORMS[place % len(FORMS)], stages=(Stage("eltwise", "gelu_erf"),))
    assert f"wgmma.mma_async.sync.aligned.m64n{tile.columns}" in ptx_of(problem, "wgmma", HOPPER, tmp_path)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_mma(tmp_path, form):
    ptx = ptx_of(product(4096, *form), "mma", AMPERE, tmp_path)
    assert all(instruction in ptx for instruction in ("mma.sync", "ldmatrix", "cp.async.cg"))


@pytest.mark.parametrize("tile", mma.TILES[1:], ids=str)
def test_mma_on_misaligned_operands(monkeypatch, tmp_path, tile):
    monkeypatch.setattr(mma, "TILES", (tile,))
    assert "cp.async.cg" not in ptx_of(product(301, np.float16, "ab", size=301), "mma", AMPERE, tmp_path)


@pytest.mark.parametrize("layout", ["ab", "ba"])
def test_skinny(tmp_path, layout):
    assert "cvt.f32.f16" in ptx_of(product(16, np.float16, layout, 1024), "skinny", AMPERE, tmp_path)


def test_tiles_suit_few_columns():
    def kernel_name(rows, columns, depth, implementation):
        a, b = (dense_desc(shape, np.dtype(np.float16)) for shape in ((rows, depth), (depth, columns)))
        problem = problems.matmul(Call((a, b, None, None, None, None)), "strict")
        return matmul.IMPLEMENTATIONS[implementation](problem, HOPPER).kernels[0].name

    assert kernel_name(20_000, 40, 301, "mma") == "matmul_mma_64x64"
    with pytest.raises(Unsupported, match="share lhs"):
        kernel_name(200_000, 12, 6, "skinny")


def test_few_channels_stay_the_columns_of_wgmma(tmp_path):
    x, w = (dense_desc(shape, np.dtype(np.float16), "nhwc") for shape in ((64, 16, 56, 56), (13, 16, 3, 3)))
    problem = conv_problems.conv(Call((x, w, None, None, None, None)), 1, 1, 1, 1, "strict")
    assert "m64n64" in assemble(conv.IMPLEMENTATIONS["wgmma"](problem, HOPPER).kernels[-1], "sm_90a", tmp_path)


def test_tiled_float64(tmp_path):
    (kernel,) = matmul.IMPLEMENTATIONS["tiled"](product(4096, np.float64, "ab"), HOPPER).kernels
    assert "m16n8k4" in assemble(kernel, "sm_90", tmp_path)


@pytest.mark.parametrize(
    ("implementation", "dtype", "channels", "layout"),
    [("wgmma", np.float16, 256, "nhwc"), ("wgmma", np.int8, 24, "nchw"), ("mma", bfloat16, 64, "nhwc")],
)
def test_a_convolutions_patches(tmp_path, implementation, dtype, channels, layout):
    x, w = (dense_desc(shape, np.dtype(dtype), layout) for shape in ((64, channels, 28, 28), (256, channels, 3, 3)))
    problem = conv_problems.conv(Call((x, w, None, None, None, None)), 1, 1, 1, 1, "strict")
    kernel = conv.IMPLEMENTATIONS[implementation](problem, HOPPER if implementation == "wgmma" else AMPERE).kernels[-1]
    assert "cp.async.c" in assemble(kernel, "sm_90a" if implementation == "wgmma" else "sm_80", tmp_path)


@pytest.mark.parametrize(("size", "copies"), [(4096, 0), (4104, 2)])
def test_rows_that_straddle_cache_lines_are_copied_for_a_large_product(size, copies):
    plan = matmul.IMPLEMENTATIONS["wgmma"](product(4096, np.float16, "ba", size), HOPPER)
    assert sum(name.startswith("packed") for name in plan.temporaries) == copies
    assert len(plan.kernels) == 1 + bool(copies)
