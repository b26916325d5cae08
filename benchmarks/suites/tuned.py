"""The first of the sweep's problems that can be tuned, untuned against tuned."""

from dataclasses import replace

from ..routed_case import EAGER, RoutedCase
from . import sweep

LIBRARIES: list[str] = []
COUNT = 32


def cases(is_cpu: bool, seed: int) -> list[RoutedCase]:
    return [replace(case, against_tuned=True) for case in sweep.cases(is_cpu, seed) if case.route != EAGER][:COUNT]
