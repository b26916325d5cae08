"""Problems drawn from a seed, untuned, against eager PyTorch and, on a CPU, onnxruntime too."""

from ..drawing import drawn
from ..routed_case import RoutedCase

COUNT = 200


def cases(is_cpu: bool, seed: int) -> list[RoutedCase]:
    return drawn(seed, COUNT, is_cpu)
