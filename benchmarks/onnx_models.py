"""Check whole models against onnxruntime: `python -m benchmarks.onnx_models FOLDER`."""

import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Annotated

import numpy as np
import onnxruntime
import typer

import ocl_dnn as dnn
from ocl_dnn.onnx import Session

from .onnx_zoo import MODELS, file

_LIMITS = {None: 1e-4, "float16": 1e-2}  # of the difference's norm over the output's
_MIN_COSINE = 0.99


def check(name: str, path: Path, precision: str | None) -> tuple[bool, str]:
    model, feeds = MODELS[name], MODELS[name].feeds()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # without VNNI, its sums of bytes saturate
    (want,) = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, feeds)
    session = Session(path, precision=precision)
    (got,) = session.run(None, feeds)
    if (got.shape, got.dtype) != (want.shape, want.dtype):
        return False, f"{got.dtype}{got.shape}, not {want.dtype}{want.shape}"
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    cosine = np.vdot(got, want) / np.linalg.norm(got) / np.linalg.norm(want)
    agrees = {
        "norm": error <= _LIMITS[precision],
        "cosine": cosine >= _MIN_COSINE,
        "class": np.array_equal(got.argmax(-1), want.argmax(-1)),
    }[model.measure]
    kernels = sum(len(program.kernels) for program in session.programs)
    return agrees, f"by {model.measure}: error {error:.1e}, cosine {cosine:.5f}, {kernels} kernels"


def main(
    folder: Annotated[Path, typer.Argument(help="Where the models are kept. Those that it lacks are made.")],
    only: Annotated[str, typer.Option(help="A pattern that the models' names must contain.")] = "",
    pretrained: Annotated[bool, typer.Option(help="Download weights, for the models that are built here.")] = True,
    processes: int = 1,
) -> None:
    paths = {name: file(name, folder, pretrained) for name in MODELS if re.search(only, name)}
    jobs = [(name, path, precision) for name, path in paths.items() for precision in MODELS[name].precisions]
    print(f"{dnn.default_engine().device.name}, against onnxruntime {onnxruntime.__version__}")
    failures = 0
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for (name, _, precision), result in [(job, pool.submit(check, *job)) for job in jobs]:
            agrees, details = (False, repr(result.exception())) if result.exception() else result.result()
            failures += not agrees
            print(f"{name:17} {precision or 'as it is':9} {'agrees' if agrees else 'DIFFERS'} {details}", flush=True)
    raise typer.Exit(bool(failures))


if __name__ == "__main__":
    typer.run(main)
