"""Each kind of benchmark case sets itself up and gets the right result. Nothing is timed, and no peer runs."""

import pytest

from benchmarks.attention_case import AttentionCase
from benchmarks.command_case import CommandCase
from benchmarks.conv_case import ConvCase
from benchmarks.harness import OURS
from benchmarks.matmul_case import MatmulCase
from ocl_dnn.reference.accuracy import disagreement

CASES = [
    CommandCase("eltwise", ("4x64", "alg=relu")),
    MatmulCase("", 1, 16, 16, "float32"),
    ConvCase("", 4, 16, 16, 3, groups=16, batch=2, dtype="float32", fused=True),
    AttentionCase(1, 1, 16, 16, dtype="float32"),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: type(case).__name__)
def test_a_case(case):
    contest = case.contest(peers=False)
    ours = contest.contenders[OURS]
    error, allowed = disagreement(ours.sample(ours.call()), contest.expected)
    assert error <= allowed
