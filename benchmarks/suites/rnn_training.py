"""The forward and the backward pass together, with every gradient, on the inference suite's smaller cases."""

from dataclasses import replace

from ..rnn_case import RnnCase
from . import rnn


def cases(is_cpu: bool) -> list[RnnCase]:
    return [replace(case, training=True) for case in rnn.cases(is_cpu) if case.hidden <= 512]
