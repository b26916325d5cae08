"""Run as a process with capped memory: calls past the limits, and mutants of good input. Prints how each kind ended."""

import collections
import faulthandler
import json
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from onnx_support import model

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import make_job
from ocl_dnn.cli.selftest.sweep import Sweep
from ocl_dnn.onnx import Session

SPARE_BYTES = 3 << 30
SECONDS = 120  # for one input; only a hang takes that long
X = np.ones((1, 2, 4, 4), np.float32)
NETWORK = """(float[1, 2, 4, 4] x) => (float[1, 4] y) {
    c = Conv<pads=[1, 1, 1, 1], strides=[1, 1], group=1>(x, w)
    p = MaxPool<kernel_shape=[2, 2], strides=[2, 2]>(c)
    t = Transpose<perm=[0, 2, 3, 1]>(p)
    r = Reshape(t, shape)
    s = Slice(r, zero, four, one)
    y = Softmax<axis=1>(s)
}"""
CONSTANTS = {"w": np.ones((2, 2, 3, 3), np.float32), "shape": [1, -1], "zero": [0], "four": [4], "one": [1]}
EXTREMES = [0, 1, -1, 2, 7, -9, 2**20, 2**31, 2**40, 2**63 - 1, -(2**63)]


def calling_functions(levels, calls, last="Relu"):
    bodies = [f"local.f{level + 1}" for level in range(levels - 1)] + [last]
    text = "(float[1] x) => (float[1] y) { y = local.f0(x) }"
    for level, callee in enumerate(bodies):
        steps = " ".join(f"v{place + 1} = {callee}(v{place})" for place in range(calls))
        text += f' <domain: "local", opset_import: ["": 18, "local": 1]> f{level} (v0) => (v{calls}) {{ {steps} }}'
    return model(text)


def nested_loops(levels, turns):
    step = f"y{levels} = Identity(x{levels})"
    for level in reversed(range(levels)):
        inner = level + 1
        head = f"b{inner} (int64 i{inner}, bool c{inner}, float[1] x{inner}) => (bool c{inner}, float[1] y{inner})"
        step = f'y{level} = Loop(turns, "", x{level}) <body = {head} {{ {step} }}>'
    return model(f"(float[1] x0) => (float[1] y0) {{ {step} }}", turns=turns)


def huge_file(folder):
    with (path := folder / "huge.onnx").open("wb") as file:
        file.truncate(1 << 36)
    return path


def data_outside(folder, way):
    """A model whose weights are in the folder above its own."""
    (home := folder / way).mkdir()
    (secret := folder / "weights").write_bytes(CONSTANTS["w"].tobytes())
    (home / "link").symlink_to(secret)
    proto = model(NETWORK, **CONSTANTS)
    location = {"relative": "../weights", "absolute": str(secret), "linked": "link"}[way]
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], location)
    proto.graph.initializer[0].ClearField("raw_data")
    (path := home / "model.onnx").write_bytes(proto.SerializeToString())
    return path


def past_the_limits(folder):
    return {
        "rank": lambda: dnn.eltwise(np.ones((1,) * 7), "relu"),
        "chain": lambda: dnn.reorder(X, post_ops=[post.eltwise("relu")] * 10**6),
        "endless chain": lambda: dnn.reorder(X, post_ops=iter(lambda: post.eltwise("relu"), None)),
        "tag": lambda: dnn.reorder(X, layout="aBcd" + "2b" * 10**6),
        "blocks": lambda: dnn.reorder(X, layout="aBcd" + "999999b" * 12),
        "lrn window": lambda: dnn.lrn(X, 10**12),
        "pool window": lambda: dnn.pool(X, "max", 10**12),
        "conv padding": lambda: dnn.conv(X, CONSTANTS["w"], padding=2**20),
        "conv stride": lambda: dnn.conv_transpose(X, CONSTANTS["w"], stride=2**20, dilation=3),
        "resample": lambda: dnn.resample(X, 2**30),
        "file size": lambda: Session(huge_file(folder)),
        "function calls": lambda: Session(calling_functions(12, 10)),
        "function depth": lambda: Session(calling_functions(500, 1)),
        "recursion": lambda: Session(calling_functions(2, 1, last="local.f0")),
        "subgraph depth": lambda: Session(nested_loops(20, 1)),
        "loop turns": lambda: Session(nested_loops(4, 1000)).run(None, {"x0": X[0, 0, 0, :1]}),
        **{
            f"{way} path": lambda way=way: Session(data_outside(folder, way))
            for way in ("relative", "absolute", "linked")
        },
    }


def mutated(text, rng, pieces):
    for _ in range(rng.choice([1, 1, 1, 3])):
        place = rng.integers(len(text) + 1)
        text = text[:place] + pieces[rng.integers(len(pieces))] + text[place + rng.integers(3) :]
    return text


def plan(*words, **options):
    """All but the builds, which would take a second for each mutant."""
    job = make_job("reorder", words, with_values=False, **options)
    Sweep(dnn.default_engine()).plans(job)


def tag_mutant(rng):
    tag = rng.choice(["nChw16c", "OIhw4i16o4i", "ABcd8a16b2a", "nhwc"])
    plan("2x3x4x5", dst_layout=mutated(tag, rng, ["", "", *"abcdABCDnchwHW0123489 é\0", "999999"]))


def chain_mutant(rng):
    pieces = ["", "", *":,-.x019e/\0é", "nan", "inf", "1e999", "9" * 30, "full", "channel", "sum", ":0", ",pow"]
    plan("2x3x4", chain=mutated("relu:0.1,mul:channel,add:full,clip:0:6,sum:0.5:1,max:3x1", rng, pieces))


def byte_mutant(rng):
    pieces = [b"", *(bytes([value]) for value in (0, 1, 2, 8, 18, 127, 128, 255))]
    Session(mutated(model(NETWORK, **CONSTANTS).SerializeToString(), rng, pieces)).run(None, {"x": X})


def field_mutant(rng):
    def one(choices):
        return choices[rng.integers(len(choices))]

    proto = model(
        NETWORK,
        **CONSTANTS | {one(list(CONSTANTS)[1:]): [one(EXTREMES)] * one([0, 1, 2])} if one([0, 1]) else CONSTANTS,
    )
    node = one(proto.graph.node)
    match (
        one(["value", "value", "length", "input", "operator", "dims", "none"]),
        node.attribute and one(node.attribute),
    ):
        case "value", onnx.AttributeProto(ints=[]) as attribute:
            attribute.i = one(EXTREMES)
        case "value", onnx.AttributeProto(ints=values):
            values[rng.integers(len(values))] = one(EXTREMES)
        case "length", onnx.AttributeProto(ints=values):
            values[:] = values[1:] if one([0, 1]) else [*values, 1]
        case "input", _:
            node.input[rng.integers(len(node.input))] = one(["", "x", "y", *CONSTANTS])
        case "operator", _:
            del node.attribute[:]
            node.op_type = one(["Expand", "Tile", "Gather", "MatMul", "Pad", "Split", "Unsqueeze", "TopK", "Flatten"])
        case "dims", _:
            one(proto.graph.initializer).dims[0] = one(EXTREMES)
    Session(proto).run(None, {"x": X})


MUTANTS = {"tag": tag_mutant, "chain": chain_mutant, "model bytes": byte_mutant, "model fields": field_mutant}


def ending(call):
    faulthandler.dump_traceback_later(SECONDS, exit=True)
    try:
        call()
    except dnn.Error as error:
        return f"refused: {error}"
    return "result"


def main(count):
    Session(model(NETWORK, **CONSTANTS)).run(None, {"x": X})
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (mapped + SPARE_BYTES,) * 2)
    with tempfile.TemporaryDirectory() as folder:
        endings = {name: ending(call) for name, call in past_the_limits(Path(folder)).items()}
    for name, mutant in MUTANTS.items():
        calls = (lambda seed=seed, mutant=mutant: mutant(np.random.default_rng(seed)) for seed in range(count))
        endings[f"{name} mutants"] = collections.Counter(ending(call).partition(":")[0] for call in calls)
    print(json.dumps(endings))


if __name__ == "__main__":
    main(int(sys.argv[1]))
