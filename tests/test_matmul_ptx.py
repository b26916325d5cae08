"""Matmul's real PTX must assemble, keep its sums in registers, and leave wgmma asynchronous. This needs no GPU."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support import bfloat16

from ocl_dnn.core.abilities import Abilities
from ocl_dnn.core.chain import Stage
from ocl_dnn.core.desc import dense_desc
from ocl_dnn.core.problems import matmul as problems
from ocl_dnn.core.problems.base import Call
from ocl_dnn.primitives import matmul
from ocl_dnn.primitives.matmul import mma, wgmma

CLANG, LIBCLC = shutil.which("clang-19") or shutil.which("clang"), Path("/usr/lib/clc/nvptx64--nvidiacl.bc")
pytestmark = pytest.mark.skipif(
    not (CLANG and LIBCLC.exists() and shutil.which("ptxas")), reason="needs clang, libclc and ptxas"
)

AMPERE = Abilities(False, 108, 1024, 48 << 10, 4096, 1 << 33, 40 << 20, True, item_registers=256, nvidia_sm=80)
HOPPER = replace(AMPERE, compute_units=132, nvidia_sm=90)
FORMS = [(np.float16, "ab"), (bfloat16, "ba"), (np.int8, "ba"), (np.float32, "ba")]


def product(rows, dtype, layout, size=4096, stages=()):
    a, b = dense_desc((rows, size), np.dtype(dtype)), dense_desc((size, size), np.dtype(dtype), layout)
    return problems.matmul(Call((a, b, None, None, None, None), (stages,)), "tf32")


def assemble(problem, implementation, device, folder):
    """The PTX of the product's kernel, once ptxas has taken it without a complaint."""
    kernel = matmul.IMPLEMENTATIONS[implementation](problem, device).kernels[0]
    target = "sm_90a" if implementation == "wgmma" else "sm_80"
    flags = f"-x cl -cl-std=CL1.2 -target nvptx64-unknown-nvidiacl -march={target} -O3 -w -S -o - -"
    libclc = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC]
    ptx = subprocess.run([CLANG, *libclc, *flags.split()], input=kernel.source, capture_output=True, text=True)
    assert not ptx.returncode, ptx.stderr
    # NVIDIA's front end states the work-group size, which sets the budget of registers. clang does not.
    text = re.sub(r"(\.entry [^)]*\))", rf"\1 .reqntid {kernel.group_size}", ptx.stdout.replace("//SM90A ", ""))
    (folder / "kernel.ptx").write_text(text)
    report = subprocess.run(
        ["ptxas", "-v", f"-arch={target}", "kernel.ptx"], cwd=folder, capture_output=True, text=True
    )
    assert not report.returncode, report.stderr
    assert int(re.search(r"(\d+) bytes stack frame", report.stderr)[1]) <= 64, report.stderr
    assert not re.search("Performance Loss|injected", report.stderr), report.stderr
    return text


@pytest.mark.parametrize(("place", "tile"), list(enumerate(wgmma.TILES)), ids=str)
def test_wgmma(monkeypatch, tmp_path, place, tile):
    monkeypatch.setattr(wgmma, "TILES", (tile,))
    problem = product(tile.loaded_rows or 4096, *FORMS[place % len(FORMS)], stages=(Stage("eltwise", "gelu_erf"),))
    assert f"wgmma.mma_async.sync.aligned.m64n{tile.columns}" in assemble(problem, "wgmma", HOPPER, tmp_path)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_mma(tmp_path, form):
    ptx = assemble(product(4096, *form), "mma", AMPERE, tmp_path)
    assert all(instruction in ptx for instruction in ("mma.sync", "ldmatrix", "cp.async.cg"))


@pytest.mark.parametrize("tile", mma.TILES[1:], ids=str)
def test_mma_on_misaligned_operands(monkeypatch, tmp_path, tile):
    monkeypatch.setattr(mma, "TILES", (tile,))
    assert "cp.async.cg" not in assemble(product(301, np.float16, "ab", size=301), "mma", AMPERE, tmp_path)


@pytest.mark.parametrize("layout", ["ab", "ba"])
def test_skinny(tmp_path, layout):
    assert "cvt.f32.f16" in assemble(product(16, np.float16, layout), "skinny", AMPERE, tmp_path)
