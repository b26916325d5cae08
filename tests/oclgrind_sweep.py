"""Run under Oclgrind: the cheapest random calls that together reach each template and implementation of a profile."""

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

FORMS = 10 * len(PRIMITIVES)


def reached(call):
    """The templates that a call renders, and its result."""
    lookup = kernel._templates
    with patch.object(lookup, "get_template", wraps=lookup.get_template) as spy:
        result = call()
    return {args[0].lstrip("/") for args, _ in spy.call_args_list}, result


def work(problem, plans):
    launched = sum(k.groups * k.group_size * (k.loop.turns if k.loop else 1) for _, p in plans for k in p.kernels)
    return launched + sum(np.prod(desc.shape) for desc in problem.operands.values())


def unusual_calls():
    """What small random calls seldom reach: compensation, sums long enough to split, and ragged training."""
    dnn.rnn(np.ones((2, 2, 3), np.float32), random_weights("vanilla", 3, 2), lengths=[1, 2], training=True)
    dnn.reorder(np.ones((5, 3, 2), np.int8), layout="ABc4b4a", compensation=("s8s8", "asymmetric"))
    dnn.matmul(np.ones((1, 9000), np.float32), np.ones((9000, 2), np.float32))
    keys = np.ones((1, 1, 2100, 2), np.float32)
    dnn.attention(keys[:, :, :1], keys, keys).numpy()


def main(profile, units):
    """Prints what was covered and what failed. Oclgrind miscomputes some vectors, so the values do not count."""
    engine = profiled(dnn.default_engine(), profile).pretending(compute_units=units)
    sweep, candidates = Sweep(engine, size=150, has_bands=False), []
    for form in range(FORMS):
        job = sweep.job(form, 0, Contents())
        templates, (problem, plans) = reached(lambda job=job: sweep.plans(job))
        names = {f"{type(problem).__name__} {name}" for name, _ in plans}
        candidates.append((work(problem, plans), form, templates | names))
    covered, faults = set(), []
    for _, form, features in sorted(candidates):
        if not features <= covered:
            covered |= features
            faults += [(form, *outcome) for outcome in sweep.outcomes(form) if "off by" not in outcome.fault != ""]
    with profiled(dnn.default_engine(), profile).pretending(compute_units=4):
        covered |= reached(unusual_calls)[0]
    print(json.dumps({"covered": sorted(covered), "faults": faults}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
