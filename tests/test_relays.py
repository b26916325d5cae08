"""Stretches of small kernels in one launch. The twins have no barriers, so products join only on a Hopper GPU."""

import logging
import subprocess
from dataclasses import replace

import numpy as np
import pyopencl as cl
import pytest
from ptx_support import CLANG, CLANG_FLAGS, HOPPER, assemble, needs_assembler
from support import assert_close, random

import ocl_dnn as dnn
from ocl_dnn import post
from ocl_dnn.cli.job import make_job
from ocl_dnn.cli.selftest.memory import Contents
from ocl_dnn.cli.selftest.sweep import PRIMITIVES, Sweep
from ocl_dnn.codegen.relay import relay_source
from ocl_dnn.core.plan import KernelPlan
from ocl_dnn.graph import relays
from ocl_dnn.primitives import IMPLEMENTATIONS
from ocl_dnn.primitives.choice import first_plan
from ocl_dnn.primitives.matmul import wgmma_leg

RELAYING = replace(HOPPER, in_relay=True)
needs_hopper = pytest.mark.skipif(not dnn.default_engine().abilities.is_hopper, reason="needs a Hopper GPU")


@pytest.fixture
def relaying(engines):
    with engines["nvidia"] as engine:
        if not engine.abilities.relay:
            pytest.skip("this GPU has no relays")
        yield engine


def shuffles(library, x, indices, rounds=5):
    """Each kernel reads what many work-groups of the one before wrote. The two gathers of a round are independent."""
    for turn in range(rounds):
        other = library.gather(x, np.roll(np.arange(x.shape[0]), turn + 1))
        x = library.gather(x, indices, post_ops=[post.binary("mul", 0.5)])
        x = library.gather(x, indices, post_ops=[post.binary("sub", other)])
    return x


def shuffled(rows, seed=0):
    return random((rows, 8), np.float32, seed), np.random.default_rng(seed).permutation(rows)


def assert_right(program, rows, seed=0, **options):
    x, indices = shuffled(rows, seed)
    np.testing.assert_array_equal(program(x, indices).numpy(), shuffles(dnn.reference, x, indices, **options))


def compiled(rows, **options):
    return dnn.compile(lambda x, indices: shuffles(dnn, x, indices, **options), *shuffled(rows))


def rows_for_all_units(engine):
    return 96 * engine.abilities.compute_units - 5


def test_one_launch_serves_call_after_call_and_other_shapes(relaying):
    rows = rows_for_all_units(relaying)
    program, builds = compiled(rows), relaying.compiler.builds
    for seed, size in enumerate([rows] * 10 + [rows - 16, rows]):
        assert_right(program, size, seed)
        assert (len(program.kernels), program.launches) == (15, 1)
    assert relaying.compiler.builds == builds
    assert len(program.profile(*shuffled(rows))) == 15
    assert_right(program, rows)


def test_a_long_stretch_takes_several(relaying):
    program = compiled(100, rounds=110)
    assert 1 < program.launches < 40
    assert_right(program, 100, rounds=110)


def test_many_kinds_of_leg_take_several_sources(relaying, monkeypatch):
    monkeypatch.setattr(relays, "_MAX_DISTINCT_LEGS", 2)
    program = compiled(100)
    assert program.launches == 8
    assert_right(program, 100)


def test_work_groups_need_not_run_at_once(relaying):
    with relaying.pretending(compute_units=8 * relaying.abilities.compute_units) as crowded:
        program = compiled(rows := rows_for_all_units(crowded))
        assert program.launches == 1
        for seed in range(3):
            assert_right(program, rows, seed)


def test_an_input_may_start_anywhere(relaying):
    x, indices = shuffled(100)
    whole = dnn.asarray(np.concatenate([x, -x, 2 * x]))
    program = dnn.compile(lambda x, indices: shuffles(dnn, x, indices), whole[100:200], indices)
    assert program.launches == 3
    for start, part in (100, -x), (200, 2 * x):
        got = program(whole[start : start + 100], indices).numpy()
        np.testing.assert_array_equal(got, shuffles(dnn.reference, part, indices))


def test_a_bad_index_is_reported(relaying):
    x, indices = shuffled(100)
    with pytest.raises(dnn.Error, match="index outside its axis"):
        compiled(100)(x, indices + 1).numpy()


def test_short_programs_and_unrewritten_ones_have_none(relaying):
    assert compiled(100, rounds=2).launches == 6
    assert dnn.compile(lambda x, indices: shuffles(dnn, x, indices), *shuffled(100), rewrite=False).launches == 15


def test_kernels_run_one_by_one_if_the_driver_refuses(relaying, monkeypatch, caplog):
    monkeypatch.setattr(relays, "relay_source", lambda *_: "#error refused")
    with caplog.at_level(logging.WARNING):
        program = compiled(100)
    assert program.launches == 15 and "refused a relay" in caplog.text
    assert_right(program, 100)


def test_a_norm_that_fetches_its_scale_and_shift_early(relaying):
    x, scale, shift = random((5, 300), np.float16), random((300,)), random((300,), np.float16)
    with relaying.pretending(in_relay=True):
        assert_close(dnn.layer_norm(x, scale, shift), dnn.reference.layer_norm(x, scale, shift))


@needs_hopper
@pytest.mark.parametrize("tile", wgmma_leg.TILES, ids=str)
@pytest.mark.parametrize("dtype", [np.float16, np.int8])
def test_products_around_each_tile(monkeypatch, tile, dtype):
    monkeypatch.setattr(wgmma_leg, "TILES", (tile,))
    with dnn.default_engine().pretending(in_relay=True):
        for rows, depth, columns in [(1, 64, 64), (31, 144, 56), (65, 1040, 136), (129, 4096, 120), (700, 1664, 264)]:
            a, b, bias = random((rows, depth), dtype), random((depth, columns), dtype), random((columns,))
            options = {"dtype": np.float32, "post_ops": [post.binary("mul", 1 / depth), post.binary("add", bias)]}
            for x, w in (a, b), (np.asfortranarray(a), np.asfortranarray(b)):
                assert_close(dnn.matmul(x, w, **options), dnn.reference.matmul(a, b, **options), 1e-4)


def layers(library, x, weights):
    """Residual convolutions, then attention over the pixels."""
    for w in weights["conv"]:
        x = library.conv(x, w, padding=w.shape[-1] // 2, post_ops=[post.binary("add", x), post.eltwise("tanh")])
    x = x.transpose(0, 2, 3, 1).reshape(1, -1, 128)
    for w in weights["matmul"]:
        heads = library.matmul(x, w).reshape(1, -1, 2, 64).transpose(0, 2, 1, 3)
        mixed = library.attention(heads, heads, heads).transpose(0, 2, 1, 3).reshape(x.shape)
        x = library.layer_norm(library.matmul(mixed, w, post_ops=[post.binary("add", x)]))
    return x


@needs_hopper
@pytest.mark.parametrize("side", [5, 14])
def test_a_network_is_right_and_repeatable_beside_a_busy_queue(side):
    def weight(*shape):
        return (random(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float16)

    weights = {"conv": [weight(128, 128, size, size) for size in (3, 1, 5, 3)], "matmul": [weight(128, 128) / 2] * 2}
    inputs = [dnn.asarray(random((1, 128, side, side), np.float16, seed), layout="nhwc") for seed in range(2)]
    program = dnn.compile(lambda x: layers(dnn, x, weights), inputs[0])
    assert program.launches == 1 and sum("wgmma_leg" in kernel.name for kernel in program.kernels) == 8
    alone = [program(x).numpy() for x in inputs]
    for x, got in zip(inputs, alone, strict=True):
        assert_close(got, layers(dnn.reference, x.numpy(), weights), 2e-2)
    other = dnn.Engine(queue=cl.CommandQueue(program.engine.context))
    load = dnn.asarray(random((2048, 2048), np.float16), engine=other)
    for turn in range(2000):
        if turn >= 1000:
            dnn.matmul(load, load)
            other.queue.flush()
        assert program(inputs[turn % 2]).numpy().tobytes() == alone[turn % 2].tobytes()
    other.finish()


def relay_of(plans):
    legs = sorted({kernel.leg for plan in plans for kernel in plan.kernels if kernel.leg})
    return len(legs), KernelPlan("relay", relay_source(legs, 32, RELAYING), (), frozenset(), 1, RELAYING.relay.items)


@needs_assembler
def test_the_names_of_all_primitives_legs_stay_apart():
    sweep = Sweep(dnn.default_engine().pretending(**vars(RELAYING) | {"max_allocation": 1 << 28}), seed=3)
    offers = (sweep.plans(sweep.job(form, 0, Contents()))[1] for form in range(len(PRIMITIVES)))
    count, kernel = relay_of(plan for offer in offers for _, plan in offer)
    checked = subprocess.run(
        [CLANG, *CLANG_FLAGS, "-fsyntax-only", "-"], input=kernel.source, capture_output=True, text=True
    )
    assert count > 30 and not checked.returncode, checked.stderr


@needs_assembler
def test_a_relay_keeps_its_sums_in_registers_and_wgmma_asynchronous(tmp_path):
    lines = ["matmul 128x768 768x3072", "conv 1x256x7x7 256x256x3x3 padding=1", "attention 1x12x128x64"]
    jobs = (make_job(name, words, dtype="float16") for name, *words in map(str.split, lines))
    problems = [job.problem() for job in jobs]
    _, kernel = relay_of(first_plan(IMPLEMENTATIONS[type(problem)], problem, RELAYING) for problem in problems)
    ptx = assemble(kernel, "sm_90a", tmp_path)
    assert ptx.count("wgmma.wait_group.sync.aligned 0") == 2 and "mma.sync" in ptx
