"""What RNN plans promise on devices that are not here. Nothing is built."""

import re

import pytest
from ptx_support import HOPPER, assemble, needs_assembler

from ocl_dnn.cli.job import make_job
from ocl_dnn.core.abilities import Abilities
from ocl_dnn.primitives import Refusals, plans

SMALL_GPU = Abilities(False, 4, 16, 1 << 10, 1024, 1 << 30, 1 << 18, False)
CPU = Abilities(True, 8, 4096, 1 << 19, 1024, 1 << 36, 32 << 20, True, vector_bytes=64)
devices = pytest.mark.parametrize("device", [CPU, SMALL_GPU, HOPPER], ids=["cpu", "small gpu", "hopper"])


def planned(line, device, only=None):
    primitive, *words = line.split()
    problem = make_job(primitive, words, with_values=False).problem()
    return next(plans(problem, device, Refusals(problem), only))


@devices
@pytest.mark.parametrize("primitive", ["rnn", "rnn_backward"])
def test_a_length_between_known_ones_needs_no_new_source(device, primitive):
    def sources(*lengths):
        lines = (f"{primitive} {steps}x4x24 cell=gru" for steps in lengths)
        return {kernel.source for line in lines for kernel in planned(line, device)[1].kernels}

    assert sources(41, 46, 52) <= sources(32, 33, 34, 36, 60, 61, 62, 64)


@pytest.mark.parametrize("implementation", ["resident", "per_step", "unfused"])
def test_kernels_do_not_grow_with_the_steps_and_memory_does_linearly(implementation):
    short, middle, long = (
        planned(f"rnn {steps}x4x64 layers=3", HOPPER, implementation)[1] for steps in (100, 500, 900)
    )
    assert len(short.kernels) == len(long.kernels)
    sizes = [sum(desc.nbytes for desc in plan.temporaries.values()) for plan in (short, middle, long)]
    # The gates and the outputs of one layer, however many there are.
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0] == 400 * 4 * (4 * 64 + 64) * 4


@pytest.mark.parametrize(
    ("device", "shape", "wanted"),
    [
        (HOPPER, "100x8x64", "resident"),
        (HOPPER, "100x1x512", "per_step"),
        (HOPPER, "50x256x512", "unfused"),
        (CPU, "100x1x64", "resident"),
        (CPU, "100x1x512", "per_step"),
        (CPU, "100x64x512", "resident"),
    ],
)
def test_the_choice_of_implementation(device, shape, wanted):
    assert planned(f"rnn {shape}", device)[0] == wanted


@pytest.mark.parametrize("implementation", ["resident", "per_step"])
def test_a_small_devices_limits_hold(implementation):
    for kernel in planned("rnn 9x40x20", SMALL_GPU, implementation)[1].kernels:
        assert kernel.group_size <= SMALL_GPU.max_group_size
        floats = re.findall(r"local scratch_t scratch\[(\d+)\]", kernel.source)
        assert all(4 * int(count) <= SMALL_GPU.local_memory for count in floats)


@needs_assembler
@pytest.mark.parametrize(
    "line",
    [
        "rnn 9x32x255:float16",
        "rnn 9x2000x65:uint8 scale=0.1 projection=33 peephole=true",
        "rnn_backward 9x2000x64:bfloat16 cell=augru",
    ],
)
def test_the_time_loop_assembles_and_keeps_its_sums_in_registers(tmp_path, line):
    kernel = [kernel for kernel in planned(line, HOPPER)[1].kernels if kernel.name.startswith("rnn")][-1]
    assert "fma.rn.f32" in assemble(kernel, "sm_90a", tmp_path)
