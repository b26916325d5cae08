"""Recorded graphs, before and after the passes, and their evaluation in NumPy, which builds no kernel."""

import numpy as np

import ocl_dnn as dnn
from ocl_dnn import reference
from ocl_dnn.core import dtypes
from ocl_dnn.core.problems.attention import Attention
from ocl_dnn.core.problems.conv import Conv
from ocl_dnn.core.problems.copies import Concat, Pad
from ocl_dnn.core.problems.elementwise import Elementwise
from ocl_dnn.core.problems.matmul import Matmul
from ocl_dnn.core.problems.normalisation import BatchNorm, Normalisation
from ocl_dnn.core.problems.reduce import Reduce
from ocl_dnn.core.problems.spatial import Pool
from ocl_dnn.graph.constants import Constants
from ocl_dnn.graph.model import Constant, map_tensors
from ocl_dnn.graph.passes import optimised
from ocl_dnn.graph.recording import record, with_snapshots
from ocl_dnn.reference.evaluation import Evaluation
from ocl_dnn.runtime.memory import View


def graphs(fn, *arrays):
    """As recorded, and as rewritten."""
    engine = dnn.default_engine()
    constants = Constants(engine)
    graph = with_snapshots(record(fn, [dnn.asarray(x) for x in arrays], engine, constants), constants)
    return graph, optimised(graph, engine)


def calls(graph):
    """What runs in every call, each as its title and its chain."""
    problems = (node.problem for node in graph.nodes if node not in graph.folded)
    return [f"{problem.title} {problem.chain}".strip() for problem in problems]


def evaluate(graph, *arrays):
    """The result, followed by what the inputs then hold. Memory that nothing has written is full of NaN or -1."""
    memory = {x.storage: np.zeros(x.nbytes, np.uint8) for x in graph.inputs}

    def elements(view):
        storage = view.storage
        if storage not in memory:
            memory[storage] = storage.contents if isinstance(storage, Constant) else np.full(storage.nbytes, 255, "u1")
        return memory[storage].view(view.desc.dtype), _places(view)

    def load(view):
        line, places = elements(view)
        return np.asarray(line[places])

    def store(view, values):
        line, places = elements(view)
        line[places] = values

    for view, array in zip(graph.inputs, arrays, strict=True):
        store(view, array)
    for node in graph.nodes:
        assert list(node.operands) == list(node.problem.operands)
        assert all(view.desc == node.problem.operands[name] for name, view in node.views.items())
        twin = object.__new__(Evaluation)
        twin.problem = node.problem
        twin.operands = {name: load(x) if isinstance(x, View) else np.array(x) for name, x in node.operands.items()}
        twin._old = twin.operands["dst"]
        store(node.operands["dst"], twin.finish(_before_chain(twin)))
    return map_tensors(load, graph.result), [load(view) for view in graph.inputs]


def _places(view):
    desc, places = view.desc, np.full(view.desc.shape, view.offset)
    assert desc.offset_alignment == desc.at_offset(view.offset).offset_alignment
    for dim, index in enumerate(np.indices(desc.shape, sparse=True)):
        places = places + index // desc.layout.block(dim) * desc.strides[dim] + index % desc.layout.block(dim)
    assert len(desc.layout.blocks) <= 1 and (places >= 0).all()
    return places


def _before_chain(twin):
    problem, given = twin.problem, twin.operands
    wide = {name: value.astype(np.float64) for name, value in given.items()}
    match problem:
        case Elementwise():
            return twin.values("src")
        case Concat():
            return np.concatenate([twin.values(name) for name in problem.inputs], problem.dim)
        case Pad():
            return np.pad(twin.values("src"), problem.widths, constant_values=given["value"])
        case Matmul():
            value = (wide["a"] - wide.get("a_zero_point", 0)) @ (wide["b"] - wide.get("b_zero_point", 0))
        case Conv():
            w = wide["b"] - np.reshape(wide.get("b_zero_point", 0), (-1, *[1] * (wide["b"].ndim - 1)))
            value = reference.conv(
                wide["a"] - wide.get("a_zero_point", 0), w, groups=problem.groups, **_window(problem)
            )
        case Pool():
            value = reference.pool(
                wide["src"], problem.alg, [slide.size for slide in problem.slides], **_window(problem)
            )
        case Attention():
            value = reference.attention(wide["q"], wide["k"], wide["v"], given.get("mask"), scale=problem.scale)
        case Reduce():
            value = reference.reduce(wide["src"], problem.alg, problem.dims).reshape(problem.dst.shape)
        case BatchNorm():
            value = (wide["src"] - wide["mean"]) / np.sqrt(wide["var"] + problem.eps) * wide.get("scale", 1)
        case Normalisation(name="softmax"):
            value = reference.softmax(wide["src"], *problem.dims)
        case Normalisation():
            x = wide["src"] - wide["src"].mean(problem.dims, keepdims=True) * (problem.name == "layer_norm")
            value = x / np.sqrt((x * x).mean(problem.dims, keepdims=True) + problem.eps)
    return dtypes.convert(np.asarray(value), np.dtype(np.int64)) if problem.chain.first.bounds else value


def _window(problem):
    slides = problem.slides
    return {
        "stride": [slide.stride for slide in slides],
        "padding": [(slide.before, slide.after) for slide in slides],
        "dilation": [slide.dilation for slide in slides],
    }
