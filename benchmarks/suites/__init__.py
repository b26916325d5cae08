"""Each module has `cases(is_cpu)`, which lists what the harness runs, and `LIBRARIES` if its peers are unusual."""

from ..harness import Case


def build_case(case: Case) -> None:
    case.build()
