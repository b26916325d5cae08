"""Assembling a kernel's real PTX, which needs no GPU."""

import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from ocl_dnn.core.abilities import Abilities

CLANG, LIBCLC = shutil.which("clang-19") or shutil.which("clang"), Path("/usr/lib/clc/nvptx64--nvidiacl.bc")
CLANG_FLAGS = ["-x", "cl", "-cl-std=CL1.2", "-target", "nvptx64-unknown-nvidiacl", "-w"]
needs_assembler = pytest.mark.skipif(
    not (CLANG and LIBCLC.exists() and shutil.which("ptxas")), reason="needs clang, libclc and ptxas"
)

AMPERE = Abilities(False, 108, 1024, 48 << 10, 4096, 1 << 33, 40 << 20, True, item_registers=256, nvidia_sm=80)
HOPPER = replace(AMPERE, compute_units=132, nvidia_sm=90)


def assemble(kernel, target, folder):
    """The kernel's PTX, once ptxas has taken it without a complaint."""
    flags = f"-march={target} -O3 -S -o - -"
    libclc = ["-Xclang", "-mlink-builtin-bitcode", "-Xclang", LIBCLC]
    ptx = subprocess.run(
        [CLANG, *CLANG_FLAGS, *libclc, *flags.split()], input=kernel.source, capture_output=True, text=True
    )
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
