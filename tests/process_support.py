"""Running Python in a fresh process, for what depends on a process's start: the environment, caches and forks."""

import os
import subprocess
import sys
from pathlib import Path

import ocl_dnn

ROOT = Path(__file__).parents[1]
PREAMBLE = "import numpy as np, ocl_dnn as dnn\n"
_PATIENCE = 300  # seconds; only a hang takes that long


def start(*arguments, cwd=None, under=(), **variables):
    """`under` is a command that runs Python. A variable that is None is removed from the environment."""
    path = [str(Path(ocl_dnn.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(path), **variables}
    environment = {name: str(value) for name, value in variables.items() if value is not None}
    pipe = subprocess.PIPE
    command = [*under, sys.executable, *arguments]
    return subprocess.Popen(command, cwd=cwd, env=environment, stdout=pipe, stderr=pipe, text=True)


def output(process, status=0):
    """What a process prints: its standard output, or its errors if it is meant to fail."""
    try:
        out, errors = process.communicate(timeout=_PATIENCE)
    finally:
        process.kill()
    assert process.returncode == status, out + errors
    return (errors if status else out).strip()


def run(code, **variables):
    return output(start("-c", PREAMBLE + code, **variables))


def without_drivers(empty_folder):
    """The variables under which OpenCL finds no platform."""
    return {"OCL_ICD_VENDORS": empty_folder, "OCL_ICD_FILENAMES": None}
