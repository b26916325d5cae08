"""Seeded random calls over shapes, dtypes, layouts, views and chains, against the reference."""

import os

import numpy as np
import pytest
from support import DTYPES, FLOATS, ON_GPU, bfloat16, check, random

import ocl_dnn as dnn
from ocl_dnn import post

SEEDS = range(int(os.environ.get("OCL_DNN_TEST_SEEDS", 12 if ON_GPU else 6)))
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 49, 64, 67, 130]


class Draw:
    def __init__(self, *seed):
        self.rng = np.random.default_rng(seed)

    def one(self, choices):
        return choices[self.rng.integers(len(choices))]

    def shape(self, lowest_rank, highest_rank):
        shape = [self.one(EXTENTS) for _ in range(self.rng.integers(lowest_rank, highest_rank + 1))]
        while np.prod(shape) > 30_000:
            shape[self.rng.integers(len(shape))] = self.one([1, 2, 3])
        return tuple(shape)

    def tag(self, rank):
        letters = "abcdef"[:rank]
        order = self.one([letters, letters[:1] + letters[2:] + letters[1:2], self.rng.permutation(list(letters))])
        blocks = [
            (self.one([2, 3, 4, 8, 16]), self.one(letters)) for _ in range(self.one([0, 0, 0, 1, 1, 2, 3]) * bool(rank))
        ]
        blocked = {letter for _, letter in blocks}
        return "".join(x.upper() if x in blocked else x for x in order) + "".join(f"{n}{x}" for n, x in blocks)

    def tensor(self, shape, dtype):
        """A dense tensor in any layout, or a view with steps and an offset."""
        seed = int(self.rng.integers(1000))
        if self.rng.random() < 0.75 or not shape:
            return dnn.asarray(random(shape, dtype, seed), layout=self.tag(len(shape)))
        steps = [self.one([1, 1, 1, 1, 2, -1]) for _ in shape]
        starts = [self.one([0, 0, 1, 4]) for _ in shape]
        whole = [start + extent * abs(step) for start, extent, step in zip(starts, shape, steps, strict=True)]
        view = dnn.asarray(random(whole, dtype, seed))[tuple(slice(start, None) for start in starts)]
        return view[tuple(slice(None, None, step) for step in steps)]

    def operand(self, shape, dtypes=DTYPES):
        if self.rng.random() < 0.15:
            return self.one([2, -3, 0.5])
        own = tuple(self.one([extent, extent, 1]) for extent in shape)[self.one([0, 0, 1]) :]
        return self.tensor(own, self.one(dtypes))

    def chain(self, shape, has_out):
        """Stages that do not magnify errors, so that one tolerance serves."""
        stages = [
            lambda: post.eltwise(self.one(["relu", "abs", "tanh", "gelu_erf"])),
            lambda: post.binary(self.one(["min", "max"]), self.operand(shape)),
            lambda: post.binary(self.one(["add", "sub", "mul", "prelu"]), self.operand(shape, [*FLOATS, np.bool_])),
        ] + [lambda: post.sum(0.5)] * has_out
        return [self.one(stages)() for _ in range(self.one([0, 0, 1, 2, 3]))]

    def destination(self, shape, dtypes):
        if self.rng.random() < 0.3:
            return {"out": self.tensor(shape, self.one(dtypes))}
        return {"dtype": self.one(dtypes), "layout": self.one([None, self.tag(len(shape))])}


@pytest.mark.parametrize("seed", SEEDS)
def test_reorder(engine, seed):
    draw = Draw(1, seed)
    shape = draw.shape(0, 6)
    check("reorder", draw.tensor(shape, draw.one(DTYPES)), tolerance=0, **draw.destination(shape, DTYPES))


@pytest.mark.parametrize("seed", SEEDS)
def test_binary_with_a_chain(engine, seed):
    draw = Draw(2, seed)
    shape = draw.shape(1, 5)
    options = draw.destination(shape, FLOATS)
    a, b = draw.tensor(shape, draw.one(FLOATS)), draw.operand(shape, FLOATS)
    check("binary", *draw.one([(a, b), (b, a)]), "sub", post_ops=draw.chain(shape, "out" in options), **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_lrn(engine, seed):
    draw = Draw(3, seed)
    shape, dtypes = draw.shape(2, 5), [np.float32, np.float32, np.float16, bfloat16]
    mode = draw.one(["across", "across", "within"])
    size = draw.one([1, 2, 3, 4, 5, 9] if mode == "across" else [2, 3])
    parameters = size, 0.7, draw.one([0.75, 0.6]), draw.one([1.0, 0.3]), mode
    x, options = draw.tensor(shape, draw.one(dtypes)), draw.destination(shape, dtypes)
    if draw.one([True, False]):
        chain = draw.chain(shape, "out" in options)
        check("lrn", x, *parameters, training=draw.one([True, False]), post_ops=chain, **options)
    else:
        workspace = draw.one([None, dnn.reference.lrn(x, *parameters, training=True)[1]])
        check("lrn_backward", draw.tensor(shape, draw.one(dtypes)), x, *parameters, workspace=workspace, **options)
