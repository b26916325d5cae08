"""The subcommands: devices, run, source and onnx."""

import logging
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated

import numpy as np
import typer

import ocl_dnn as dnn

from ..api.dispatch import prepare
from ..core import checks, dtypes
from ..core.problems.base import Problem
from ..graph.tuning import DEFAULT_SECONDS
from ..primitives import IMPLEMENTATIONS, Refusals, plans
from ..reference.accuracy import disagreement
from ..runtime.devices import choose_device, read_abilities
from .job import as_tuple, make_job
from .measure import copy_rate, operations, seconds_per_call
from .primitives import PRIMITIVES
from .selftest.command import selftest

app = typer.Typer(help="oneDNN's primitives on any OpenCL device.", no_args_is_help=True, add_completion=False)

Name = Annotated[str, typer.Argument(metavar="PRIMITIVE", help=f"One of {', '.join(PRIMITIVES)}.")]
Words = Annotated[
    list[str],
    typer.Argument(
        metavar="OPERAND... NAME=VALUE...",
        help="Shapes such as 8x96x55x55 (filled at random) or .npy files, then the function's parameters.",
    ),
]
Dtype = Annotated[str | None, typer.Option(help="The inputs' dtype; by default float32, or the file's.")]
Layout = Annotated[str | None, typer.Option(help="The inputs' layout, such as nhwc or nChw16c.")]
Chain = Annotated[str, typer.Option(help="Post-ops, such as relu,mul:channel,add:full,clip:0:6,quantize:0.05.")]
DstDtype = Annotated[str | None, typer.Option(help="The result's dtype.")]
DstLayout = Annotated[str | None, typer.Option(help="The result's layout.")]
Device = Annotated[str | None, typer.Option(help="An index from `ocl-dnn devices`, or part of a name.")]
Portable = Annotated[bool, typer.Option("--portable", help="Use standard OpenCL C only.")]
Implementation = Annotated[str | None, typer.Option(help="Use this implementation in place of the fastest.")]
Model = Annotated[Path, typer.Argument(help="An .onnx file.")]
Feeds = Annotated[
    list[str] | None,
    typer.Argument(metavar="NAME=VALUE...", help="An input's shape or .npy file, or a named dim's extent (else 1)."),
]
Precision = Annotated[str | None, typer.Option(help="float16 runs a float32 model in half precision.")]


@app.callback()
def options(verbose: Annotated[bool, typer.Option("--verbose", "-v", help="Log each build.")] = False) -> None:
    if verbose:
        logging.basicConfig(format="%(message)s")
        logging.getLogger("ocl_dnn.compiler").setLevel(logging.DEBUG)


@app.command()
def devices() -> None:
    """List the devices that work, best first."""
    choose_device(None)  # says what to install if there is none
    for index, device in enumerate(dnn.devices()):
        abilities = read_abilities(device, portable=False)
        facts = [
            "CPU" if abilities.is_cpu else "GPU",
            f"{abilities.compute_units} compute units",
            f"{device.global_mem_size / 2**30:.0f} GiB",
            "float64" if abilities.fp64 else "no float64",
            *([f"PTX for sm_{abilities.nvidia_sm}"] if abilities.nvidia_sm else []),
        ]
        print(f"{index}: {device.name} ({device.platform.name}, driver {device.driver_version}): {', '.join(facts)}")


@app.command()
def run(
    primitive: Name,
    words: Words,
    dtype: Dtype = None,
    layout: Layout = None,
    chain: Chain = "",
    dst_dtype: DstDtype = None,
    dst_layout: DstLayout = None,
    device: Device = None,
    portable: Portable = False,
    implementation: Implementation = None,
    tune: Annotated[bool, typer.Option("--tune", help="Time the candidates, and run the fastest.")] = False,
) -> None:
    """Run a primitive, check it against the NumPy reference, and time it."""
    with dnn.Engine(device, portable=portable) as engine:
        job = make_job(
            primitive, words, dtype=dtype, layout=layout, chain=chain, dst_dtype=dst_dtype, dst_layout=dst_layout
        )
        problem = job.problem()
        _check_implementation(implementation, problem)
        wanted = as_tuple(job(dnn.reference))
        out = job.arguments.get("out")
        inputs = [tensor for tensor in job.tensors() if tensor is not out]

        def call(*tensors: dnn.Tensor) -> object:
            given = iter(tensors)
            result = job.with_tensors(lambda tensor: tensor if tensor is out else next(given))()
            return result if out is None else as_tuple(result)[1:]

        program = dnn.compile(call, *inputs, implementation=implementation, tune=tune)
        results = as_tuple(program(*inputs)) if out is None else (out, *program(*inputs))
        error, allowed = max(
            (disagreement(np.asarray(got), want, problem, job.step) for got, want in zip(results, wanted, strict=True)),
            key=lambda pair: pair[0] - pair[1],
        )
        print(f"device:         {engine.device.name}")
        print(f"dispatch:       {prepare(problem, engine, implementation).report}")
        print(
            f"implementation: {', '.join(f'{k.implementation} ({k.name})' for k in program.kernels) or 'none needed'}"
        )
        print(f"check:          {'ok' if error <= allowed else 'FAILED'}, error {error:.1e} (allowed {allowed:.1e})")
        if error > allowed:
            raise typer.Exit(1)
        seconds = seconds_per_call(lambda: program(*inputs), engine.finish)
        rate, limit = job.bytes_moved() / seconds, copy_rate(engine)
        print(f"time:           {seconds * 1e6:.1f} us")
        print(f"bandwidth:      {rate / 1e9:.1f} GB/s, {rate / limit:.0%} of the copy rate of {limit / 1e9:.1f} GB/s")
        if count := operations(problem):
            unit = "TFLOP/s" if any(dtypes.is_float(x.dtype) for x in list(problem.inputs.values())[:2]) else "TOP/s"
            print(f"arithmetic:     {count / seconds / 1e12:.3g} {unit}")


@app.command()
def source(
    primitive: Name,
    words: Words,
    dtype: Dtype = None,
    layout: Layout = None,
    chain: Chain = "",
    dst_dtype: DstDtype = None,
    dst_layout: DstLayout = None,
    device: Device = None,
    portable: Portable = False,
    implementation: Implementation = None,
) -> None:
    """Print the OpenCL C that `run` would compile."""
    with dnn.Engine(device, portable=portable) as engine:
        options = {"dtype": dtype, "layout": layout, "dst_dtype": dst_dtype, "dst_layout": dst_layout}
        problem = make_job(primitive, words, chain=chain, with_values=False, **options).problem()
    _check_implementation(implementation, problem)
    refusals = Refusals(problem)
    for _, plan in plans(problem, engine.abilities, refusals, implementation):
        print("\n".join(kernel.source for kernel in plan.kernels), end="")
        return
    raise refusals.error()


@app.command()
def onnx(
    model: Model,
    words: Feeds = None,
    precision: Precision = None,
    profile: Annotated[bool, typer.Option(help="List each kernel with its time.")] = True,
    device: Device = None,
    portable: Portable = False,
) -> None:
    """Run an ONNX model, time it, and profile its kernels."""
    _models().run_model(model, words or [], dnn.Engine(device, portable=portable), precision, profile)


@app.command()
def tune(
    model: Model,
    words: Feeds = None,
    precision: Precision = None,
    seconds: Annotated[float, typer.Option(help="How long the search may take.")] = DEFAULT_SECONDS,
    device: Device = None,
    portable: Portable = False,
) -> None:
    """Find an ONNX model's fastest kernels, and keep them for Session(..., tune=True)."""
    _models().tune_model(model, words or [], dnn.Engine(device, portable=portable), precision, seconds)


def _models() -> ModuleType:
    try:
        from . import models
    except ModuleNotFoundError as error:
        sys.exit(f"error: {error}; install the extra, as in: pip install '.[onnx]'")
    return models


app.command()(selftest)


def main() -> None:
    try:
        app()
    except dnn.Error as error:
        sys.exit(f"error: {error}")


def _check_implementation(name: str | None, problem: Problem) -> None:
    if name is not None:
        checks.choice("--implementation", name, IMPLEMENTATIONS[type(problem)])
