"""What RNN plans promise on devices that are not here. Nothing is built."""

import re
from dataclasses import replace

import pytest
from ptx_support import AMPERE, HOPPER, assemble, needs_assembler

from ocl_dnn.cli.job import make_job
from ocl_dnn.core.abilities import Abilities
from ocl_dnn.primitives import Refusals, plans

SMALL_GPU = Abilities(False, 4, 16, 1 << 10, 1024, 1 << 30, 1 << 18, False)
PORTABLE = replace(HOPPER, nvidia_sm=0, portable=True)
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


@pytest.mark.parametrize("implementation", ["persistent", "resident", "per_step", "unfused"])
def test_kernels_do_not_grow_with_the_steps_and_memory_does_linearly(implementation):
    short, middle, long = (
        planned(f"rnn {steps}x4x128 layers=3", HOPPER, implementation)[1] for steps in (100, 500, 900)
    )
    assert len(short.kernels) == len(long.kernels)
    sizes = [sum(desc.nbytes for desc in plan.temporaries.values()) for plan in (short, middle, long)]
    # The gates, the outputs and any mailbox of one layer, however many there are.
    mailbox = 128 * (implementation == "persistent")
    assert sizes[2] - sizes[1] == sizes[1] - sizes[0] == 400 * 4 * (4 * 128 + 128 + mailbox) * 4


@pytest.mark.parametrize(
    ("device", "shape", "wanted"),
    [
        (HOPPER, "100x1x512", "persistent"),
        (HOPPER, "100x4000x64", "resident"),
        (HOPPER, "50x1024x1024", "unfused"),
        (PORTABLE, "100x8x64", "resident"),
        (PORTABLE, "100x1x512", "per_step"),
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
    ("line", "device", "implementation", "instruction"),
    [
        ("rnn 9x32x255:float16", HOPPER, "per_step", "fma.rn.f32"),
        ("rnn 9x2000x65:uint8 scale=0.1 projection=33 peephole=true", HOPPER, "resident", "fma.rn.f32"),
        ("rnn_backward 9x2000x64:bfloat16 cell=augru", HOPPER, "resident", "fma.rn.f32"),
        ("rnn 9x3x255", AMPERE, "persistent", "shfl.sync"),
        ("rnn_backward 9x32x255:bfloat16 cell=gru", AMPERE, "persistent", "mma.sync"),
        ("rnn 9x32x512:uint8 scale=0.1", AMPERE, "persistent", "s32.s8.u8.s32"),
        ("rnn 9x64x1024 math=tf32", HOPPER, "persistent", ".shared .align 1024"),
        ("rnn 9x256x1024:float16", HOPPER, "persistent", "wgmma.mma_async"),
    ],
)
def test_the_time_loop_assembles_and_keeps_its_sums_in_registers(tmp_path, line, device, implementation, instruction):
    kernels = planned(line, device, implementation)[1].kernels
    loop = [kernel for kernel in kernels if kernel.name.startswith("rnn")][-1]
    assert instruction in assemble(loop, "sm_80" if device is AMPERE else "sm_90a", tmp_path)
