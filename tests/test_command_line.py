"""The ocl-dnn command."""

import re
import sys

import numpy as np
import pytest
from process_support import output, start, without_drivers
from support import random

import ocl_dnn as dnn
from ocl_dnn import cli
from ocl_dnn.cli import commands, measure
from ocl_dnn.cli.job import make_job
from ocl_dnn.reference.accuracy import disagreement


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Runs a command line in this process and an empty folder, and returns its output or its error."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(measure, "_COPY_BYTES", 1 << 22)

    def run(line, succeeds=True):
        monkeypatch.setattr(sys, "argv", ["ocl-dnn", *line.split()])
        with pytest.raises(SystemExit) as caught:
            cli.main()
        printed = "".join(capsys.readouterr())
        assert (not caught.value.code) == succeeds, (caught.value.code, printed)
        return caught.value.code if isinstance(caught.value.code, str) else printed

    return run


def report(text):
    return dict(re.findall(r"(?m)^(\w+): +(.*)$", text))


def test_devices(command):
    lines = command("devices").splitlines()
    for index, (line, device) in enumerate(zip(lines, dnn.devices(), strict=True)):
        assert line.startswith(f"{index}: {device.name}") and f"{device.max_compute_units} compute units" in line


@pytest.mark.parametrize("name", ["run", "source"])
def test_help(command, name):
    assert "PRIMITIVE" in command(f"{name} --help")


def test_without_a_device_it_says_what_to_install(tmp_path):
    message = output(start("-m", "ocl_dnn", "devices", **without_drivers(tmp_path)), status=1)
    assert message.startswith("error: no working OpenCL device") and "pocl-opencl-icd" in message


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (
            "lrn 2x20x3x3 size=3 alpha=0.5 training=true --layout nChw16c --chain relu,mul:channel,add:full,clip:-1:6",
            "lrn float32[2x20x3x3]:aBcd16b -> float32[2x20x3x3]:aBcd16b chain relu:0,mul,add,clip:-1:6",
        ),
        ("eltwise_backward 64 alg=tanh --dtype float16", "float16[64]:a chain tanh'"),
        ("binary 4x16:int8:ba 16:uint8 alg=sub", "binary int8[4x16]:ba -> int32[4x16]:ba"),
        ("reorder 4x16 --chain sum:2,quantize:0.05:3 --dst-dtype int8 --dst-layout ba", "int8[4x16]:ba chain sum,"),
        ("eltwise 0x3 alg=relu", "ran nothing"),
        ("gather 3x5 40 axis=-1", "gather float32[3x5]:ab int64[40]:a -> float32[3x40]:ab"),
    ],
)
def test_run_checks_and_times(command, line, problem):
    lines = report(command(f"run {line}"))
    assert list(lines) == ["device", "dispatch", "implementation", "check", "time", "bandwidth"]
    assert problem in lines["dispatch"] and lines["check"].startswith("ok") and "of the copy rate" in lines["bandwidth"]


@pytest.mark.parametrize(
    ("line", "unit"), [("64x128 128x32 32 math=tf32", "TFLOP/s"), ("64x128:uint8 128x32:int8 a_zero_point=3", "TOP/s")]
)
def test_run_gives_a_products_arithmetic_rate(command, monkeypatch, line, unit):
    monkeypatch.setattr(commands, "seconds_per_call", lambda call, wait: 1e-6)
    lines = report(command(f"run matmul {line}"))
    assert lines["check"].startswith("ok") and "GB/s" in lines["bandwidth"]
    assert lines["arithmetic"] == f"0.524 {unit}"


def test_run_reads_files_and_takes_an_implementation(command):
    np.save("x.npy", random((5, 3), np.float16).T)
    np.save("gain.npy", random((5,)))
    lines = report(command("run lrn x.npy --chain mul:gain.npy --implementation loops --portable"))
    assert lines["dispatch"].startswith("lrn float16[3x5]:ba") and lines["implementation"].startswith("loops")
    assert lines["check"].startswith("ok")


@pytest.mark.parametrize(("dtype", "error"), [("float32", 0.01), ("float32", np.nan), ("int32", 1)])
def test_run_fails_on_a_wrong_result(command, monkeypatch, dtype, error):
    twin = dnn.reference.reorder
    monkeypatch.setattr(dnn.reference, "reorder", lambda **arguments: twin(**arguments) + error)
    lines = report(command(f"run reorder 64 --dtype {dtype}", succeeds=False))
    assert lines["check"].startswith("FAILED") and "time" not in lines


@pytest.mark.parametrize(("words", "dtype", "expected"), [([], "float64", 1e-4), (["math=tf32"], None, 8e-3)])
def test_a_product_is_judged_by_the_precision_of_its_sums(words, dtype, expected):
    problem = make_job("matmul", ["4x4", *words], dst_dtype=dtype).problem()
    values = np.ones(1, problem.dst.dtype)
    assert disagreement(values, values, problem) == (0, expected)


def test_the_bytes_moved_count_each_read_and_write_once():
    assert make_job("lrn", ["2x8", "training=true"], chain="mul:channel,sum").bytes_moved() == 4 * 64 + 32


def test_source_prints_what_a_program_compiles(command):
    source = command("source lrn 2x8x3x3 size=3 k=2 --chain relu")
    program = dnn.compile(lambda x: dnn.lrn(x, 3, k=2, post_ops=[dnn.post.eltwise("relu")]), dnn.empty((2, 8, 3, 3)))
    assert source == program.kernels[0].source
    for name in "SRC_OFF", "DST_OFF", "LRN_ALPHA", "LRN_BETA", "LRN_K", "LOCAL_SIZE", "POST_OP_CHAIN":
        assert f"#define {name}" in source and len(re.findall(rf"\b{name}\b", source)) > 1


def test_source_prints_every_kernel_of_a_product(command):
    assert "matmul_tiled" in command("source matmul 64x64 --implementation tiled")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("run fft 4x4", "the primitive is 'fft'; it must be one of"),
        ("run lrn size=3", "lrn takes a shape or a .npy file for: x"),
        ("run lrn 4x4 4x4", "lrn takes a shape"),
        ("run batch_norm 4x4 4", "batch_norm takes a shape or a .npy file for: x, mean, var, scale, shift"),
        ("run pad 4x4 widths=1:2:3,0:0", "a width is (1, 2, 3)"),
        ("run lrn 4x-4", "'4x-4' is neither a shape"),
        ("run lrn missing.npy", "No such file"),
        ("run lrn text.npy", "nor a .npy file"),
        ("run lrn cut.npy", "nor a .npy file"),
        ("run lrn objects.npy", "nor a .npy file"),
        ("run lrn archive.npz", "is an archive"),
        ("run lrn complex.npy", "complex.npy must hold real numbers"),
        ("run lrn 4x4 width=3", "a parameter of lrn is 'width'; it must be one of size"),
        ("run lrn 4x4 size=big", "size is 'big'"),
        ("run eltwise 4x4", "eltwise needs alg="),
        ("run lrn 4x4 --dtype half-float", "dtype is half-float"),
        ("run lrn 4x4 --layout nhwc", "has 4 dims"),
        ("run lrn 4x4 --chain rellu", "a stage of the chain is 'rellu'"),
        ("run lrn 4x4 --chain add", "stage 'add' of the chain does not fit"),
        ("run lrn 4x4 --chain add:3x3", "does not broadcast"),
        ("run lrn 4x4 --chain relu:steep", "alpha is 'steep'"),
        ("run lrn_backward 4x4 --chain relu", "lrn_backward takes no chain"),
        ("run lrn 4x4 --device abacus", "the devices are"),
        ("run lrn 4x4 --implementation tiled", "--implementation is 'tiled'; it must be one of registers, loops"),
        ("source lrn 4x4 --implementation tiled", "--implementation is 'tiled'"),
        ("source lrn 4x400 size=99 --implementation registers", "registers refused"),
        ("run matmul 4x5 4x5", "must match"),
        ("run reorder 1000000x1000000x1000", "largest allocation"),
    ],
)
def test_bad_input_gets_one_message(command, tmp_path, line, cause):
    (tmp_path / "text.npy").write_text("1 2 3")
    np.save("complex.npy", np.ones(3, complex))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "complex.npy").read_bytes()[:-1])
    np.save("objects.npy", np.array([None]))
    np.savez("archive.npz", np.ones(3))
    message = command(line, succeeds=False)
    assert message.startswith("error: ") and cause in message
