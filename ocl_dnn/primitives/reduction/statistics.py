"""What each primitive gathers from a row. The terms and the results are macros of cl_kernels/statistics.cl."""

from collections.abc import Mapping
from typing import NamedTuple


class Statistic(NamedTuple):
    result: str  # the macro
    fields: Mapping[str, str]  # each with the operation that folds it, and after those that its terms use


_STANDARD = Statistic("standard_result", dict.fromkeys(("count", "centre", "drift", "spread"), "add"))

STATISTICS = {
    "sum": Statistic("sum_result", {"sum": "add"}),
    "mean": Statistic("mean_result", {"sum": "add"}),
    "prod": Statistic("prod_result", {"product": "mul"}),
    "norm_l1": Statistic("norm_l1_result", {"magnitudes": "add"}),
    "norm_l2": Statistic("norm_l2_result", {"squares": "add"}),
    "min": Statistic("extreme_result", {"extreme": "min"}),
    "max": Statistic("extreme_result", {"extreme": "max"}),
    "argmin": Statistic("place_result", {"extreme": "min", "place": "min"}),
    "argmax": Statistic("place_result", {"extreme": "max", "place": "min"}),
    "softmax": Statistic("softmax_result", {"peak": "peak", "exponentials": "add"}),
    "log_softmax": Statistic("log_softmax_result", {"peak": "peak", "ties": "add", "lesser": "add"}),
    "rms_norm": Statistic("rms_norm_result", {"squares": "add"}),
    "layer_norm": _STANDARD,
    "group_norm": _STANDARD,
}
