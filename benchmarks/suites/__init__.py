"""Each module has `cases(is_cpu)`, which lists what the harness runs."""

from ..harness import Case


def build_case(case: Case) -> None:
    case.build()
