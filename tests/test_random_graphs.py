"""The passes change no result, whatever the views, overwrites, dtypes and saturation in a function."""

import os

import numpy as np
import pytest
from graph_support import evaluate, graphs
from support import ON_GPU, assert_close

import ocl_dnn as dnn
from ocl_dnn import post

SEEDS = int(os.environ.get("OCL_DNN_TEST_GRAPHS", 150))
SHAPE = 2, 8, 2, 4
DTYPES = [np.float32] * 5 + [np.float16, np.int8, np.uint8, np.int32, np.float64, np.bool_]


def wide(x):
    return np.float32 if x.dtype == np.float16 else None


class RandomFunction:
    """Its numbers are small and whole, so that nothing hangs on a rounding that a pass may skip."""

    def __init__(self, seed, length=16):
        self.seed, self.length = seed, length
        self.rng = np.random.default_rng([seed, 1])
        self.inputs = [self.whole(SHAPE, 3, dtype) for dtype in (np.float32, self.pick(DTYPES))]

    def __call__(self, *inputs):
        self.rng, self.made = np.random.default_rng(self.seed), list(inputs)
        steps = [self.view] * 4 + [self.binary] * 4 + [self.eltwise, self.reorder, self.product] * 2
        steps += [self.conv, self.conv, self.pool, self.concat, self.where, self.overwrite, self.requantise]
        steps += [self.repeated]
        while len(self.made) < self.length:
            try:
                self.made.append(self.pick(steps)(self.made[-1] if self.rng.random() < 0.75 else self.pick(self.made)))
            except dnn.InvalidArgument:
                continue
        return [self.made[-1], *(self.pick(self.made) for _ in range(self.rng.integers(3)))]

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def whole(self, shape, reach=1, dtype=np.float32):
        return np.asarray(self.rng.integers(-reach * (np.dtype(dtype).kind != "u"), reach + 1, shape), dtype)

    def beside(self, x):
        """Something that broadcasts to x."""
        peers = [other for other in self.made if other.shape == x.shape]
        shape = [self.pick([1, extent]) for extent in x.shape[self.rng.integers(x.ndim + 1) :]]
        return self.pick([self.pick(peers), self.pick(peers), self.whole(shape, 2, x.dtype), 2, -1.0])

    def view(self, x):
        if not x.ndim:
            return x[None]
        cut = self.pick([slice(1, None), slice(None, None, -1), slice(None, None, 2), slice(None, -1), 0])
        part = x[(*[slice(None)] * self.rng.integers(x.ndim), cut)]
        shape = self.pick([(-1,), (2, -1), (-1, 8), (2, 4, -1), (2, -1, 2, 2), (-1, *x.shape[-1:])])
        kind = self.rng.integers(3)
        return (
            [x.transpose(self.rng.permutation(x.ndim)), part if part.size else x][kind]
            if kind < 2
            else x.reshape(shape)
        )

    def repeated(self, x):
        return dnn.binary(x[..., :1].broadcast_to(x.shape), np.ones(x.shape[-1:], x.dtype), "max")

    def binary(self, x):
        alg = self.pick(["add", "add", "sub", "sub", "min", "max", "gt", "le", "eq", "mul"])
        return dnn.binary(*[x, -2 if alg == "mul" else self.beside(x)][:: self.pick([1, -1])], alg)

    def eltwise(self, x):
        return dnn.eltwise(x, *self.pick([("relu",), ("abs",), ("linear", 0.5, 1), ("clip", -2, 5), ("round",)]))

    def reorder(self, x):
        blocked = "aB" + "cdef"[: x.ndim - 2] + "4b"
        layout = self.pick([None, None, "".join(self.rng.permutation(list("abcdef"[: x.ndim]))), blocked])
        dtype = self.pick([None, *DTYPES[4:]])
        is_scaled = dtype == np.float16 or self.rng.random() < 0.3
        chain = [post.binary("mul", 40), post.eltwise("clip", -160, 280)] * is_scaled
        return dnn.reorder(x, post_ops=chain, dtype=dtype, layout=layout)

    def product(self, x):
        weights = [self.whole((*x.shape[-1:], self.pick([8, 8, 3])), 1, x.dtype) for _ in range(self.pick([1, 2]))]
        self.made += [dnn.matmul(x, w, self.whole(w.shape[-1:], 2, x.dtype), dtype=wide(x)) for w in weights]
        return dnn.binary(self.made[-1], self.beside(self.made[-1]), "add")

    def conv(self, x):
        size = self.pick([1, 3])
        return dnn.conv(
            x, self.whole((8, *x.shape[1:2], *[size] * (x.ndim - 2)), 1, x.dtype), padding=size // 2, dtype=wide(x)
        )

    def pool(self, x):
        return dnn.pool(x, "max", 2, 1, "same")

    def concat(self, x):
        peers = [other for other in self.made if other.shape == x.shape]
        return dnn.concat([x, self.pick(peers), self.eltwise(x)][self.pick([0, 1]) :], self.pick([0, 1, -1]))

    def where(self, x):
        return dnn.where(dnn.binary(x, self.beside(x), "gt"), self.beside(x), x)

    def overwrite(self, x):
        out = self.pick([other for other in self.made if other.size == x.size]).reshape(x.shape)
        return dnn.binary(x, self.beside(x), "add", post_ops=self.pick([[], [post.sum()]]), out=out)

    def requantise(self, x):
        codes = dnn.reorder(x, post_ops=[post.quantize(0.25, 100)], dtype=self.pick([np.int8, np.uint8]))
        y = dnn.reorder(codes, post_ops=[post.dequantize(0.25, 100)])
        w = self.whole((*x.shape[-1:], 8), 1, np.int8)
        scale = self.pick([2.0, 2 ** self.whole(8), 2 ** self.whole((len(w), 1))])
        return self.pick([y, dnn.matmul(y, dnn.reorder(w, post_ops=[post.dequantize(scale, self.pick([0, 1]))]))])


def assert_all_close(got, wanted, seed):
    for result, expected in zip(got, wanted, strict=True):
        assert_close(result, np.asarray(expected), label=f"seed {seed}")


def test_the_rewritten_graph_computes_what_the_recorded_one_does():
    before = after = 0
    for seed in range(SEEDS):
        fn = RandomFunction(seed)
        recorded, rewritten = graphs(fn, *fn.inputs)
        for got, wanted in zip(evaluate(rewritten, *fn.inputs), evaluate(recorded, *fn.inputs), strict=True):
            assert_all_close(got, wanted, seed)
        before, after = before + len(recorded.nodes), after + len(rewritten.nodes)
    assert after < 0.7 * before


@pytest.mark.parametrize("seed", range(SEEDS // (15 if ON_GPU else 150)))
def test_a_program_agrees_with_eager_calls_and_with_numpy(seed):
    fn = RandomFunction(seed, length=12)
    wanted, inputs_after = evaluate(graphs(fn, *fn.inputs)[0], *fn.inputs)
    program = dnn.compile(fn, *fn.inputs)
    for run in fn, program, program:
        inputs = [dnn.asarray(x) for x in fn.inputs]
        assert_all_close([*run(*inputs), *inputs], wanted + inputs_after, seed)
