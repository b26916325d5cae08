"""The manual's tables of operators: `python -m ocl_dnn.onnx.table`."""

from collections import defaultdict

from .operators import EXPANDED, OPERATORS


def operator_tables() -> str:
    kinds, limits = defaultdict(list), defaultdict(list)
    for name, operator in sorted(OPERATORS.items()):
        kinds[getattr(operator.function, "func", operator.function).__module__.rpartition(".")[2]].append(name)
        if operator.note:
            limits[operator.note].append(name)
    by_kind = [*sorted(kinds.items()), ("through ONNX's functions", sorted(EXPANDED - OPERATORS.keys()))]
    lines = ["| kind | operators |", "|---|---|", *(f"| {kind} | {', '.join(names)} |" for kind, names in by_kind)]
    lines += ["", "| operator | note |", "|---|---|", *(f"| {', '.join(names)} | {n} |" for n, names in limits.items())]
    return "\n".join(lines)


if __name__ == "__main__":
    print(operator_tables())
