"""What gets compiled, and what happens when the cache or a build goes wrong."""

import os
import re
import signal
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from process_support import PREAMBLE, output, run, start

import ocl_dnn as dnn
from ocl_dnn.runtime import cache, hopper
from ocl_dnn.runtime.compiler import Compiler

SOURCE = "kernel void nothing(global int *out) { *out = 1; }"
RELU = "print(dnn.eltwise(np.float32([-1, 2]), 'relu').numpy(), dnn.default_engine().compiler.builds)"


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    """An empty cache. The driver has started by then, and keeps its own where it was."""
    dnn.default_engine()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path / "ocl_dnn"


def new_compiler():
    return Compiler(dnn.default_engine().context, dnn.default_engine().device)


def builds(source=SOURCE):
    """How many programs a new compiler builds to get this one."""
    compiler = new_compiler()
    assert compiler.program("nothing", source).kernel_names == "nothing"
    return compiler.builds


def test_processes_share_an_empty_cache_and_a_later_one_compiles_nothing():
    results = [output(process) for process in [start("-c", PREAMBLE + RELU) for _ in range(4)]]
    assert "[0. 2.] 1" in results and set(results) <= {"[0. 2.] 0", "[0. 2.] 1"}
    assert run(RELU) == "[0. 2.] 0"


@pytest.mark.parametrize(
    "call",
    [
        lambda n: dnn.eltwise(dnn.empty((n, 3, 5)), "relu", post_ops=[dnn.post.binary("mul", n / 7)]),
        lambda n: dnn.lrn(dnn.empty((n, 24, 7, 7))),
        lambda n: dnn.reorder(dnn.empty((n, 24, 7, 7)), layout="nChw16c"),
        lambda n: dnn.matmul(dnn.empty((n, 96)), dnn.empty((96, 80))),
        lambda n: dnn.matmul(dnn.empty((n, 96)), dnn.empty((96, 80), layout="ba")),
        lambda n: dnn.matmul(dnn.empty((n, 48)), dnn.empty((48, 160), layout="ba")),
    ],
    ids=["eltwise", "lrn", "reorder", "matmul", "transposed matmul", "shallow transposed matmul"],
)
def test_batch_sizes_share_programs(call):
    with dnn.default_engine().pretending() as engine:
        for batch in range(1, 65):
            call(batch)
        engine.finish()
    assert 1 <= engine.compiler.builds <= 6


def test_the_key_holds_the_source_and_the_driver():
    assert [builds(), builds(), builds(SOURCE + "\n")] == [1, 0, 1]
    compiler = new_compiler()
    assert compiler._device.driver_version in compiler.target
    compiler.target = (*compiler.target, "a newer driver")
    compiler.program("nothing", SOURCE)
    assert compiler.builds == 1


@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[::-1]])
def test_a_damaged_file_is_built_again_and_replaced(folder, damage):
    builds()
    (path,) = folder.rglob("*.bin")
    path.write_bytes(damage(path.read_bytes()))
    assert [builds(), builds()] == [1, 0]


def test_a_binary_that_the_driver_refuses_is_built_again(folder):
    builds()
    (path,) = folder.rglob("*.bin")
    cache.write(path.stem, b"no binary of any driver" * 10)
    assert [builds(), builds()] == [1, 0]


def test_a_kill_in_the_middle_of_a_write(folder):
    dying = """
import os, signal, tempfile
create = tempfile.NamedTemporaryFile
def cut_short(**options):
    file = create(**options)
    file.write = lambda content: (os.write(file.fileno(), content[:100]), os.kill(os.getpid(), signal.SIGKILL))
    return file
dnn.default_engine()
tempfile.NamedTemporaryFile = cut_short
"""
    output(start("-c", PREAMBLE + dying + RELU), status=-signal.SIGKILL)
    assert 100 in [path.stat().st_size for path in folder.rglob("*")]
    assert [run(RELU), run(RELU)] == ["[0. 2.] 1", "[0. 2.] 0"]


def test_a_cache_that_cannot_be_written_costs_only_builds(folder, caplog):
    folder.write_text("a file where the folder should be")
    assert [builds(), builds()] == [1, 1]
    assert "could not write to the kernel cache" in caplog.text


def test_the_least_recently_used_files_go_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 256 * 2500)  # room for two of these files in each of its folders
    keys = ["00a", "00b", "00c", "00d"]
    for age, key in enumerate(keys[:3]):
        cache.write(key, bytes(1000))
        os.utime(next(folder.rglob(f"{key}.bin")), (age, age))
    cache.read("00a")
    cache.write("00d", bytes(1000))
    assert [key for key in keys if cache.read(key)] == ["00a", "00c", "00d"]


def test_threads_build_a_source_once_and_leave_the_warning_filters_alone():
    compiler, barrier, filters = new_compiler(), threading.Barrier(4), list(warnings.filters)

    def build(_):
        barrier.wait()
        return compiler.program("nothing", SOURCE).int_ptr

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(build, range(4)))) == 1
    assert compiler.builds == 1 and warnings.filters == filters


def test_pyopencls_build_options_do_not_reach_the_cache(monkeypatch):
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-Dnothing=renamed")
    assert builds() == 1


def test_a_failed_build_gives_the_log_and_saves_the_source():
    source = SOURCE.replace("1", "missing_name")
    with pytest.raises(dnn.DeviceError, match=r"(?s)could not build nothing.*missing_name") as caught:
        builds(source)
    assert Path(re.search(r"saved as (.*)", str(caught.value))[1]).read_text() == source


def test_an_implementation_that_does_not_build_gives_way_to_the_next(monkeypatch, caplog):
    engine = dnn.default_engine().pretending()
    program, broken = engine.compiler.program, ["registers"]

    def unreliable(name, source):
        if any(part in name for part in broken):
            raise dnn.DeviceError("internal compiler error")
        return program(name, source)

    monkeypatch.setattr(engine.compiler, "program", unreliable)
    x = dnn.asarray(np.float32([[1, 2]]), engine=engine)
    np.testing.assert_allclose(dnn.lrn(x, 7, 7, 1).numpy(), [[1 / 6, 1 / 3]], rtol=1e-6)
    assert "the driver refused registers: internal compiler error" in caplog.text
    broken.append("loops")
    with pytest.raises(dnn.DeviceError, match="internal compiler error"):
        dnn.lrn(x, 3)


def test_hoppers_instructions_are_put_in_force_only_in_ptx_that_can_take_them():
    ptx = b".version 8.7\n.target sm_90, texmode_independent\n//SM90A wgmma.fence;\n"
    assert hopper.retargeted(ptx) == b".version 8.7\n.target sm_90a, texmode_independent\nwgmma.fence;\n"
    for binary, cause in (ptx.replace(b"8.7", b"8.4"), "older than 8.5"), (b"\x7fELF", "not PTX for sm_90"):
        with pytest.raises(dnn.DeviceError, match=cause):
            hopper.retargeted(binary)


@pytest.mark.parametrize("python", [sys.executable, "/nonexistent"], ids=["in another process", "here instead"])
def test_a_build_while_this_process_is_busy_with_one(monkeypatch, python):
    compiler, busy, done = new_compiler(), threading.Event(), threading.Event()
    if "Portable" not in dnn.default_engine().device.platform.name or dnn.default_engine().abilities.compute_units < 2:
        pytest.skip("only PoCL needs other processes")
    build, sources = compiler._build, []

    def slowly(*origin):
        sources.extend(origin[:1] if isinstance(origin[0], str) else ())
        if origin == (SOURCE,):
            busy.set()
            done.wait(300)
        return build(*origin)

    monkeypatch.setattr(compiler, "_build", slowly)
    monkeypatch.setattr(sys, "executable", python)
    with compiler.in_processes(), ThreadPoolExecutor() as pool:
        pool.submit(compiler.program, "nothing", SOURCE)
        busy.wait(300)
        try:
            assert compiler.program("nothing", f"{SOURCE} ").kernel_names == "nothing"
            assert len(sources) == (2 if python == "/nonexistent" else 1)
            with pytest.raises(dnn.DeviceError, match="could not build broken"):
                compiler.program("broken", "kernel void broken(")
        finally:
            done.set()
