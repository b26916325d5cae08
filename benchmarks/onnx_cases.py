"""Run the node cases of the onnx package: `python -m benchmarks.onnx_cases`."""

import collections
import copy
import multiprocessing
import os
import re
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated

import numpy as np
import onnx
import typer
from onnx.backend.test.case.test_case import TestCase
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner
from onnx.reference import ReferenceEvaluator

import ocl_dnn as dnn
from ocl_dnn.onnx import backend


def node_cases() -> list[TestCase]:
    with warnings.catch_warnings(action="ignore"):
        return load_model_tests(kind="node")


def outcome(case: TestCase) -> tuple[str, str]:
    """The verdict, by onnx's own comparison and tolerances, and its reason."""
    try:
        prepared = backend.prepare(case.model)
        for inputs, outputs in case.data_sets:
            got = prepared.run(_arrays(inputs))
            Runner.assert_similar_outputs(_arrays(outputs), got, case.rtol, case.atol)
    except dnn.Unsupported as refusal:
        return "refused", str(refusal)
    except AssertionError as difference:
        reason = " ".join(str(difference).split())[:300]
        return "wrong", reason + _steps_from_exact(case.model, _arrays(inputs), _arrays(outputs)[0], got[0])
    except Exception as error:
        return "failed", repr(error)[:600]
    return "passed", ""


def _steps_from_exact(model: onnx.ModelProto, inputs: list[np.ndarray], expected: np.ndarray, got: np.ndarray) -> str:
    """Expected float16 values were themselves rounded at every node, so both sides are held against float64."""
    if not expected.dtype == got.dtype == np.float16 or expected.shape != got.shape:
        return ""
    wide = copy.deepcopy(model)
    for attribute in (attribute for node in wide.graph.node for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == onnx.TensorProto.FLOAT16:
            attribute.i = onnx.TensorProto.DOUBLE
    values = (x.astype(np.float64) if x.dtype == np.float16 else x for x in inputs)
    feeds = {info.name: x for info, x in zip(model.graph.input, values, strict=True)}
    exact = ReferenceEvaluator(wide).run(None, feeds)[0]
    ours, theirs = (np.max(abs(y - exact) / np.spacing(abs(exact).astype(np.float16))) for y in (got, expected))
    return f"; the most float16 steps from the float64 result: ours {ours:.2f}, expected {theirs:.2f}"


def _arrays(values: list) -> list[np.ndarray]:
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else np.asarray(x) for x in values]


def main(
    only: Annotated[str, typer.Option(help="A pattern that the cases' names must contain.")] = "",
    processes: int = os.cpu_count() or 1,
    verbose: Annotated[bool, typer.Option(help="Also list the cases that pass or are refused.")] = False,
) -> None:
    cases = [case for case in node_cases() if re.search(only, case.name)]
    counts: collections.Counter[str] = collections.Counter()
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        for case, (verdict, reason) in zip(cases, pool.map(outcome, cases, chunksize=12), strict=True):
            counts[verdict] += 1
            if verbose or verdict in ("wrong", "failed"):
                print(f"{verdict} {case.name} {reason}", flush=True)
    print(f"onnx {onnx.__version__} on {dnn.default_engine().device.name}: {len(cases)} cases, {dict(counts)}")
    raise typer.Exit(bool(counts["wrong"] + counts["failed"]))


if __name__ == "__main__":
    typer.run(main)
