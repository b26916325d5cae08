"""`ocl-dnn selftest`."""

import itertools
import platform
import sys
from collections import Counter
from typing import Annotated

import numpy as np
import pyopencl as cl
import typer

import ocl_dnn as dnn

from ...core import checks
from .profiles import PROFILES, profiled
from .sweep import PRIMITIVES, SIZE, Outcome, Sweep

_MAX_SHOWN = 20


def selftest(
    forms: Annotated[int, typer.Option(min=1, help="How many kinds of call to draw.")] = 3 * len(PRIMITIVES),
    variants: Annotated[int, typer.Option(min=1, help="How many calls of each, with other extents and values.")] = 3,
    first: Annotated[int, typer.Option(min=0, help="The number of the first form.")] = 0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    size: Annotated[int, typer.Option(min=100, max=10**7, help="About the most elements of a tensor.")] = SIZE,
    profile: Annotated[
        list[str] | None, typer.Option(help=f"Plan for one of {', '.join(PROFILES)}. Forms take several in turn.")
    ] = None,
    bands: Annotated[bool, typer.Option(help="Put guard bands round each buffer.")] = True,
    device: Annotated[str | None, typer.Option(help="An index from `ocl-dnn devices`, or part of a name.")] = None,
) -> None:
    """Check random calls of every primitive and implementation against NumPy, and print a report."""
    engine, names = dnn.Engine(device), [checks.choice("--profile", name, PROFILES) for name in profile or ["native"]]
    sweeps = {name: Sweep(profiled(engine, name), seed, size, bands) for name in names}
    print(*_setting(engine), sep="\n", flush=True)
    counts: Counter[tuple[str, str]] = Counter()
    faults: list[tuple[str, Outcome]] = []
    with typer.progressbar(range(first, first + forms), file=sys.stderr, hidden=not sys.stderr.isatty()) as bar:
        for form in bar:
            name = names[(form + form // len(PRIMITIVES)) % len(names)]
            for outcome in sweeps[name].until_a_fault(form, variants):
                counts[outcome.primitive, outcome.implementation] += 1
                if outcome.fault:
                    options = f"--seed {seed} --size {size} --profile {name} --first {form} --forms 1"
                    faults.append((f"{options} --variants {variants}", outcome))
            if faults and not _answers(engine):
                print(f"The device stopped answering in form {form}.")
                break
    for primitive, group in itertools.groupby(sorted(counts.items()), lambda item: item[0][0]):
        print(f"{primitive + ':':18}{', '.join(f'{count} {name}' for (_, name), count in group)}")
    for options, outcome in faults[:_MAX_SHOWN]:
        print(f"\nFAILED {outcome.implementation}: {outcome.problem or outcome.primitive}\n  {outcome.fault}")
        print(f"  to repeat: ocl-dnn selftest {options}")
    print(f"\n{counts.total()} cases, {len(faults)} failed")
    if faults:
        raise typer.Exit(1)


def _answers(engine: dnn.Engine) -> bool:
    try:
        return dnn.asarray([1], engine=engine).item() == 1
    except dnn.DeviceError:
        return False


def _setting(engine: dnn.Engine) -> list[str]:
    device = engine.device
    libraries = f"ocl_dnn {dnn.__version__}, pyopencl {cl.VERSION_TEXT}, NumPy {np.__version__}"
    return [
        f"{libraries}, Python {platform.python_version()}, {platform.platform()}",
        f"{device.name}, {device.version}, driver {device.driver_version}",
        f"{device.platform.name}, {device.platform.version}",
        f"{engine.abilities}\n",
    ]
