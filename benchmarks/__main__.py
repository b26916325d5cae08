import importlib
import importlib.metadata
import inspect
import json
import multiprocessing
import os
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import ocl_dnn as dnn
from ocl_dnn.cli.measure import copy_rate

from . import report
from .harness import Row, measure
from .suites import build_case

app = typer.Typer(help="Time ocl_dnn beside its peers on the default device.", add_completion=False)


@app.command()
def run(
    suite: Annotated[str, typer.Argument(help="A module of benchmarks/suites, such as memory.")],
    only: Annotated[str, typer.Option(help="A pattern that the cases' names must contain.")] = "",
    peers: bool = True,
    seed: Annotated[int, typer.Option(help="For a suite that draws its cases.")] = 0,
    save: Annotated[Path | None, typer.Option(help="Write the results as JSON, for `publish`.")] = None,
) -> None:
    """Build a suite's kernels in parallel, then check and time one case at a time."""
    engine = dnn.default_engine()
    is_cpu = engine.abilities.is_cpu
    module = importlib.import_module(f"benchmarks.suites.{suite}")
    listed = module.cases
    seeded = {"seed": seed} if "seed" in inspect.signature(listed).parameters else {}
    cases = [case for case in listed(is_cpu, **seeded) if re.search(only, case.name)]
    with ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        list(pool.map(build_case, cases))
    libraries = ["torch", "onnxruntime"] if is_cpu else ["torch"]
    libraries = getattr(module, "LIBRARIES", libraries)
    versions = [f"{name} {importlib.metadata.version(name)}" for name in libraries * peers]
    device = f"{engine.device.name} ({engine.abilities.compute_units} units, driver {engine.device.driver_version})"
    results = report.Results(suite, is_cpu, ", ".join([device, *versions]), copy_rate(engine), [], **seeded)
    for case in cases:
        results.rows.append(measure(case, peers, budget=0.3 if is_cpu else 0.04, rest=0.02 * is_cpu))
        if save:
            save.write_text(json.dumps(asdict(results), indent=1))
    print(report.table(results))


@app.command()
def publish(files: list[Path]) -> None:
    """Put saved results into the docs, as a table and a chart."""
    for file in files:
        saved = json.loads(file.read_text())
        report.publish(report.Results(**saved | {"rows": [Row(**row) for row in saved["rows"]]}))


if __name__ == "__main__":
    app()
