"""The sweep of random calls: its quick form, its report, and that it notices faults."""

import re
from dataclasses import replace

import numpy as np
import pytest
from support import ON_GPU, UNSUFFIXED_FLOAT
from typer.testing import CliRunner

import ocl_dnn as dnn
from ocl_dnn.cli.commands import app
from ocl_dnn.cli.selftest.memory import Contents
from ocl_dnn.cli.selftest.profiles import profiled
from ocl_dnn.cli.selftest.sweep import PRIMITIVES, Sweep
from ocl_dnn.codegen.kernel import Kernel
from ocl_dnn.core.abilities import GUESSES

PROFILES = ["native", "portable", "relay", "small"] if ON_GPU else ["native", "small", "native", "twins"]
SCRATCH = re.compile(r"local scratch_t scratch\[(\d+)\]")
SCRATCH_TYPE = re.compile(r"typedef u?(char|short|int|long|float|double)(\d*) scratch_t")
BYTES = {"char": 1, "short": 2, "int": 4, "long": 8, "float": 4, "double": 8}


def test_every_primitive_is_drawn():
    assert sorted(dnn.reference.__all__) == PRIMITIVES


@pytest.mark.parametrize("form", range(len(PRIMITIVES) * (3 if ON_GPU else 1)))
def test_random_calls_agree_with_their_twins(form):
    sweep = Sweep(profiled(dnn.default_engine(), PROFILES[form % 4]), seed=1, size=8000)
    outcomes = [outcome for variant in range(3 if ON_GPU else 1) for outcome in sweep.outcomes(form, variant)]
    assert outcomes and [outcome for outcome in outcomes if outcome.fault] == []


@pytest.mark.parametrize("is_cpu", [False, True])
def test_a_small_device_gets_a_plan_for_everything_and_within_its_limits(is_cpu):
    engine = profiled(dnn.default_engine(), "small").pretending(is_cpu=is_cpu, max_allocation=1 << 28)
    sweep, limits = Sweep(engine, seed=2), engine.abilities
    for form in range(5 * len(PRIMITIVES)):
        problem, plans = sweep.plans(sweep.job(form, 0, Contents()), form % GUESSES)
        for kernel in (kernel for _, plan in plans for kernel in plan.kernels):
            code = re.sub(r"//.*|REAL\([^()]*\)", "", kernel.source)
            scalar, lanes = SCRATCH_TYPE.search(code).groups()
            local = sum(map(int, SCRATCH.findall(code))) * BYTES[scalar] * int(lanes or 1)
            assert local <= limits.local_memory and kernel.group_size <= limits.max_group_size, problem
            assert sum(argument.dtype.itemsize for argument in kernel.arguments) <= limits.max_argument_bytes, problem
            assert not re.search(r"\bdouble|__asm__", code) and not UNSUFFIXED_FLOAT.search(code), problem


class PaddedRelu(Sweep):
    def job(self, form, variant, contents):
        with self.engine:
            x = contents.fill(dnn.empty((1, 5), layout="aB8b"), np.float32([[1, -2, 3, -4, 5]]))
        return replace(super().job(form, variant, contents), arguments={"x": x, "alg": "relu"})


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        ("dst[0] = 2;", "off by"),
        ("dst[6] = 1;", "dirty padding"),
        ("dst[8] = 0;", "memory after a buffer of 32 bytes"),
        ("dst[-1] = 0;", "memory before a buffer of 32 bytes"),
        ("((global float *)src)[1] = 0;", "the input float32[1x5]"),
    ],
)
def test_a_faulty_kernel_is_noticed(monkeypatch, statement, fault):
    def sabotaged(*args, **options):
        (kernel,) = (plan := honest(*args, **options)).kernels
        return replace(plan, kernels=(replace(kernel, source=f"{kernel.source.rstrip()[:-1]}{statement}}}"),))

    honest = Kernel.plan
    monkeypatch.setattr(Kernel, "plan", sabotaged)
    sweep = PaddedRelu(profiled(dnn.default_engine(), "cpu"))
    assert fault in next(sweep.outcomes(PRIMITIVES.index("eltwise"))).fault


def test_the_report(monkeypatch):
    words = [
        "selftest",
        "--first",
        str(PRIMITIVES.index("softmax")),
        "--forms",
        "1",
        "--variants",
        "1",
        "--size",
        "100",
    ]
    result = CliRunner().invoke(app, words)
    assert result.exit_code == 0 and dnn.default_engine().device.driver_version in result.output
    assert re.search(r"softmax: +1 \w+.*\n\n[1-3] cases, 0 failed", result.output)

    monkeypatch.setattr(dnn.reference, "softmax", dnn.reference.log_softmax)
    result = CliRunner().invoke(app, words)
    repeat = re.search(r"FAILED \w+: softmax .*\n.*\n  to repeat: ocl-dnn (.*)", result.output)[1]
    assert result.exit_code == 1 and CliRunner().invoke(app, repeat.split()).output == result.output
