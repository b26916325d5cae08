"""Input past a limit, and mutants of good input, end in a result or in one of our errors, within a cap on memory."""

import json
import sys
from pathlib import Path

import pytest
from process_support import output, start

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc to set the cap")

REFUSALS = {
    "rank": "the limit is 6",
    "chain": "limit of 64",
    "endless chain": "limit of 64",
    "tag": "up to 12 blocks",
    "blocks": "largest allocation",
    "lrn window": "to 1048576",
    "pool window": "to 1048576",
    "conv padding": "largest allocation",
    "conv stride": "at most 256",
    "resample": "largest allocation",
    "file size": "use external data",
    "function calls": "100000 nodes",
    "function depth": "16 deep",
    "recursion": "16 deep",
    "subgraph depth": "16 deep",
    "loop turns": "100000 nodes",
    "relative path": "tensor name: w",
    "absolute path": "tensor name: w",
    "linked path": "tensor name: w",
}


@pytest.mark.parametrize("mutants", [150, pytest.param(4000, marks=pytest.mark.heavy)])
def test_each_ends_in_a_result_or_a_refusal(mutants):
    endings = json.loads(output(start(Path(__file__).with_name("bad_inputs.py"), str(mutants))))
    for name, reason in REFUSALS.items():
        assert reason in endings.pop(name), name
    assert [sorted(counts) for counts in endings.values()] == [["refused", "result"]] * 4
