"""Which device and which engine a call gets."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import pyopencl as cl
import pytest
from process_support import run, without_drivers

import ocl_dnn as dnn
from ocl_dnn.runtime import devices

CPU, GPU = cl.device_type.CPU, cl.device_type.GPU


def fake_platform(name, *members):
    platform = SimpleNamespace(name=name, version="1.2")
    listed = []
    for title, kind, unified, units in members:
        device = Mock(cl.Device, type=kind, host_unified_memory=unified, max_compute_units=units, platform=platform)
        device.configure_mock(name=title, max_clock_frequency=1000)
        listed.append(device)
    platform.get_devices = lambda: listed
    return platform


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch):
    dnn.default_engine()
    for name in "OCL_DNN_DEVICE", "PYOPENCL_CTX":
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def crowded_machine(monkeypatch):
    platforms = [
        fake_platform("Portable", ("Big CPU", CPU, True, 256)),
        fake_platform("Portable", ("Big CPU", CPU, True, 256)),
        fake_platform("Blue", ("Integrated", GPU, True, 96), ("Broken", GPU, False, 500)),
        fake_platform("Green", ("Card 3060", GPU, False, 28), ("Card 4090", GPU, False, 128)),
    ]
    monkeypatch.setattr(cl, "get_platforms", lambda: platforms)
    monkeypatch.setattr(devices, "_failure", lambda device: "it builds nothing" if device.name == "Broken" else None)
    return platforms


def test_working_devices_are_listed_best_first_and_once(crowded_machine):
    assert [device.name for device in dnn.devices()] == ["Card 4090", "Card 3060", "Integrated", "Big CPU"]


@pytest.mark.parametrize(
    ("wanted", "name"),
    [("", "Card 4090"), ("2", "Integrated"), ("cpu", "Big CPU"), ("3060", "Card 3060"), ("blue", "Integrated")],
)
def test_ocl_dnn_device_is_an_index_or_part_of_a_name(crowded_machine, monkeypatch, wanted, name):
    monkeypatch.setenv("OCL_DNN_DEVICE", wanted)
    assert devices.default_device().name == name


def test_a_device_that_is_listed_but_broken_is_explained(crowded_machine):
    broken = crowded_machine[2].get_devices()[1]
    with pytest.raises(dnn.DeviceError, match="Broken does not work: it builds nothing"):
        dnn.Engine(broken)
    crowded_machine[:] = [fake_platform("Blue", ("Broken", GPU, False, 1))]
    with pytest.raises(dnn.DeviceError, match=r"Broken is listed, but it builds nothing.*pocl-opencl-icd"):
        dnn.Engine()


def test_a_queue_must_belong_to_the_device_named(crowded_machine):
    with pytest.raises(dnn.InvalidArgument, match="but queue belongs to"):
        dnn.Engine("cpu", queue=dnn.default_engine().queue)


@pytest.mark.parametrize(
    ("source", "cause"), [("kernel void probe(global int *answer) {}", "wrong result"), ("no C", "kernel failed")]
)
def test_a_device_must_run_a_trivial_kernel(monkeypatch, tmp_path, source, cause):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(devices, "_PROBE", source)
    assert cause in devices._failure.__wrapped__(dnn.default_engine().device)


def test_an_engine_takes_a_device_an_index_or_a_name():
    best = dnn.devices()[0]
    assert all(dnn.Engine(wanted).device == best for wanted in (None, best, 0, best.name[1:].upper()))


@pytest.mark.parametrize(
    ("wanted", "cause"),
    [(99, "the devices are 0: "), (-1, "the devices are"), ("abacus", "'abacus'"), (0.0, "an index"), (True, "index")],
)
def test_an_unknown_device_is_refused(wanted, cause):
    with pytest.raises(dnn.InvalidArgument, match=cause):
        dnn.Engine(wanted)


def test_pyopencl_ctx_is_honoured_unless_ocl_dnn_device_is_set(monkeypatch):
    last = dnn.devices()[-1]
    monkeypatch.setenv("PYOPENCL_CTX", f"{last.platform.name}:{last.platform.get_devices().index(last)}")
    assert devices.default_device().name == last.name
    monkeypatch.setenv("PYOPENCL_CTX", "abacus")
    with pytest.raises(dnn.DeviceError, match="PYOPENCL_CTX is 'abacus', which names no device"):
        dnn.Engine()
    monkeypatch.setenv("OCL_DNN_DEVICE", "0")
    assert devices.default_device() == dnn.devices()[0]
    monkeypatch.setenv("OCL_DNN_DEVICE", "abacus")
    with pytest.raises(dnn.InvalidArgument, match="OCL_DNN_DEVICE is 'abacus', but the devices are"):
        dnn.Engine()


def test_without_a_device_the_import_works_and_the_first_call_says_what_to_install(tmp_path):
    code = "print(dnn.devices())\ntry: dnn.zeros(1)\nexcept dnn.DeviceError as error: print(error)"
    listed, message = run(code, PYOPENCL_CTX="0", **without_drivers(tmp_path)).splitlines()
    assert listed == "[]" and "no working OpenCL device" in message and "apt-get install pocl-opencl-icd" in message


def test_with_nests_and_binds_only_its_thread():
    default = dnn.default_engine()
    with default.pretending() as outer:
        with default.pretending() as inner, ThreadPoolExecutor(1) as pool:
            assert dnn.empty(1).engine is inner and dnn.empty(1, engine=outer).engine is outer
            assert pool.submit(dnn.default_engine).result() is default
        assert dnn.default_engine() is outer
    assert dnn.default_engine() is default


def test_a_call_runs_on_the_engine_of_its_tensors():
    engine = dnn.default_engine().pretending()
    assert dnn.binary([1], dnn.empty(0, engine=engine), "add").engine is engine


def test_a_portable_engine_writes_no_ptx():
    with dnn.Engine(queue=dnn.default_engine().queue, portable=True):
        x = dnn.empty((64, 64), "float16")
        kernels = dnn.compile(dnn.matmul, x, x).kernels
    assert kernels and not any("asm" in kernel.source for kernel in kernels)
