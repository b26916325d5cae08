"""How long a model takes from its file to its first result, and how much device memory it then holds."""

import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import onnx
import typer

import ocl_dnn as dnn
from ocl_dnn.onnx import Session

from .networks import Network
from .onnx_zoo import Feeds

_CACHES = "XDG_CACHE_HOME", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"  # ours and the drivers'


def main(
    name: str = "ResNet-50",
    batch: int = 1,
    half: bool = False,
    once: Annotated[Path | None, typer.Option(help="Load this file in this process.", hidden=True)] = None,
) -> None:
    """Load a network in two new processes: with empty kernel caches, and with what the first left there."""
    network = Network(name, batch)
    if once:
        return _load(once, network, half)
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--once", str(network.onnx_file())]
    with tempfile.TemporaryDirectory() as folder:
        for state in "cold", "warm":
            print(state, end=": ", flush=True)
            subprocess.run(command, env=os.environ | dict.fromkeys(_CACHES, folder), check=True)


def _load(path: Path, network: Network, half: bool) -> None:
    engine, feeds = dnn.default_engine(), network.feeds()
    start = time.perf_counter()
    session = Session(path, precision="float16" if half else None)
    session.run(None, feeds)
    seconds, held = time.perf_counter() - start, session.programs[0].nbytes
    weights, activations = (elements * (2 if half else 4) for elements in _elements(path, feeds))
    print(
        f"{seconds:.2f} s, {engine.compiler.builds} builds; {held / 1e6:.0f} MB, which is "
        f"{held / (weights + activations):.2f}x the {weights / 1e6:.0f} MB of weights "
        f"and {activations / 1e6:.0f} MB of live activations"
    )


def _elements(path: Path, feeds: Feeds) -> tuple[int, int]:
    """Of the weights, and of the most activations that live at once when the nodes run in the file's order."""
    model = onnx.load(path)
    for info in model.graph.input:
        for dim, extent in zip(info.type.tensor_type.shape.dim, feeds[info.name].shape, strict=True):
            dim.dim_value = extent
    graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    sizes = {
        info.name: math.prod(dim.dim_value for dim in info.type.tensor_type.shape.dim)
        for info in (*graph.input, *graph.value_info, *graph.output)
    }
    weights = {tensor.name: math.prod(tensor.dims) for tensor in graph.initializer}
    live, peak = {info.name for info in graph.output}, 0
    for node in reversed(graph.node):
        live |= set(node.input) - weights.keys()
        peak = max(peak, sum(sizes.get(name, 0) for name in live))
        live -= set(node.output)
    return sum(weights.values()), peak


if __name__ == "__main__":
    typer.run(main)
