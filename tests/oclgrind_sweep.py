"""Run under Oclgrind: the cheapest random calls that together reach each template and implementation of a profile."""

import functools
import json
import sys
from unittest.mock import patch

import numpy as np

import ocl_dnn as dnn
from ocl_dnn.cli.networks import random_weights
from ocl_dnn.cli.selftest.memory import Contents
from ocl_dnn.cli.selftest.profiles import profiled
from ocl_dnn.cli.selftest.sweep import PRIMITIVES, Sweep
from ocl_dnn.codegen import kernel
from ocl_dnn.primitives.rnn import persistent, time_loop
from ocl_dnn.primitives.rnn.tall_teams import TallTeam
from ocl_dnn.primitives.rnn.team_choice import candidates

FORMS = 10 * len(PRIMITIVES)


def reached(call):
    """The templates that a call renders, and its result."""
    lookup = kernel.templates
    with patch.object(lookup, "get_template", wraps=lookup.get_template) as spy:
        result = call()
    return {args[0].lstrip("/") for args, _ in spy.call_args_list}, result


def work(problem, plans):
    launched = sum(k.groups * k.group_size * (k.loop.turns if k.loop else 1) for _, p in plans for k in p.kernels)
    return launched + sum(np.prod(desc.shape) for desc in problem.operands.values())


def unusual_calls():
    """What small random calls seldom reach, such as compensation, sums long enough to split, and ragged training."""
    dnn.concat([dnn.asarray(np.ones((1, n, 2), np.float32), layout="nCw4c") for n in (3, 6)], 1)
    with dnn.default_engine().pretending(guess=1):  # for Winograd's way, and its rescue
        dnn.conv(np.float32([1] * 44 + [np.inf]).reshape(1, 3, 5, 3), np.ones((2, 3, 3, 3), np.float32), padding=1)
    dnn.rnn(np.ones((2, 2, 3), np.float32), random_weights("vanilla", 3, 2), lengths=[1, 2], training=True)
    dnn.reorder(np.ones((5, 3, 2), np.int8), layout="ABc4b4a", compensation=("s8s8", "asymmetric"))
    dnn.matmul(np.ones((1, 9000), np.float32), np.ones((9000, 2), np.float32))
    keys = np.ones((1, 1, 2100, 2), np.float32)
    dnn.attention(keys[:, :, :1], keys, keys).numpy()


def random_calls(profile):
    """With one compute unit, no work-group waits for another, which Oclgrind would take for a race."""
    engine = profiled(dnn.default_engine(), profile).pretending(compute_units=1)
    sweep, offers, covered = Sweep(engine, size=150, has_bands=False), [], set()
    for form in range(FORMS):
        if PRIMITIVES[form % len(PRIMITIVES)] == "rnn":
            continue  # the backward pass runs it too
        job = sweep.job(form, 0, Contents())
        templates, (problem, plans) = reached(lambda job=job: sweep.plans(job))
        kind = type(problem).__name__
        offers.append((work(problem, plans), form, templates | {f"{kind} {name}" for name, _ in plans}))
    for _, form, features in sorted(offers):
        if not features <= covered:
            covered |= features
            # Oclgrind miscomputes some vectors, so the values do not count.
            faults = [outcome for outcome in sweep.outcomes(form) if outcome.fault and "off by" not in outcome.fault]
            assert not faults, (form, faults)
    with engine.pretending(compute_units=4):
        return covered | reached(unusual_calls)[0]


def teams():
    """Work-groups that wait for each other. Oclgrind runs them in turn, and so through their rescue."""
    engine = profiled(dnn.default_engine(), "twins").pretending(compute_units=4, max_group_size=128, item_registers=256)
    x, weights = np.ones((2, 9, 4), np.float16), random_weights("vanilla", 4, 32, dtype=np.float16)
    for is_tall in False, True:

        def best_team(recurrence, is_tall=is_tall):
            return next(t for t in candidates(recurrence) if t.members > 1 and isinstance(t, TallTeam) == is_tall)

        time_loop._planned.cache_clear()
        with engine.pretending(), patch.object(persistent, "best_team", best_team):
            dnn.rnn(x, weights).y.numpy()
    with engine.pretending(max_group_size=64):
        image = dnn.asarray(np.ones((1, 24, 400), np.float32), layout="nwc")
        dnn.compile(lambda x: dnn.group_norm(x, 4), image, implementation="tiles")(image).numpy()
        rows = np.ones((300, 4), np.float32)
        dnn.compile(lambda x: functools.reduce(dnn.gather, [np.arange(300)[::-1]] * 8, x), rows)(rows).numpy()


if __name__ == "__main__":
    print(json.dumps(sorted(reached(teams)[0] if sys.argv[1] == "teams" else random_calls(sys.argv[1]))))
