"""Settings of the process that must not change a result."""

import locale

import pyopencl as cl
import pytest
from process_support import run

import ocl_dnn as dnn

DECIMAL_COMMA = """
import locale
locale.setlocale(locale.LC_ALL, "")
print(locale.localeconv()["decimal_point"], dnn.eltwise(np.float32([-4]), "relu", 0.25).item())
"""
SMALL_GROUPS = """
x = np.random.default_rng(0).integers(-9, 9, (2, 40, 36)).astype(np.float32)
calls = [lambda lib: lib.lrn(x), lambda lib: lib.reorder(x, layout="nwc"), lambda lib: lib.matmul(x[0], x[1].T)]
native = dnn.default_engine()
for engine in native, native.pretending(is_cpu=False):
    with engine:
        for call in calls:
            np.testing.assert_allclose(call(dnn).numpy(), call(dnn.reference), rtol=1e-5)
print(native.device.max_work_group_size)
"""
POCL = "Portable Computing Language"


def has_locale(name):
    current = locale.setlocale(locale.LC_NUMERIC)
    try:
        return bool(locale.setlocale(locale.LC_NUMERIC, name))
    except locale.Error:
        return False
    finally:
        locale.setlocale(locale.LC_NUMERIC, current)


def test_a_locale_with_a_decimal_comma(tmp_path):
    if not has_locale("de_DE.UTF-8"):
        pytest.skip("needs the locale de_DE.UTF-8")
    assert run(DECIMAL_COMMA, LC_ALL="de_DE.UTF-8", XDG_CACHE_HOME=tmp_path) == ", -1.0"


@pytest.mark.heavy
def test_a_device_with_small_work_groups():
    if not any(device.platform.name == POCL and device.type & cl.device_type.CPU for device in dnn.devices()):
        pytest.skip("needs PoCL, whose limit can be set")
    assert run(SMALL_GROUPS, POCL_MAX_WORK_GROUP_SIZE=16, OCL_DNN_DEVICE=POCL) == "16"
