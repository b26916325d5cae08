"""Standard OpenCL C in float32, against tinygrad's OpenCL back end after its beam search."""

from dataclasses import dataclass, replace
from typing import Any

import ocl_dnn as dnn

from ..conv_case import ConvCase
from ..harness import OURS, Contest
from ..matmul_case import MatmulCase

LIBRARIES = ["tinygrad"]
_BEAM = 2
_LAYERS = (56, 64, 64, 3), (14, 256, 256, 3), (14, 256, 1024)


@dataclass(frozen=True)
class BeamCase:
    case: MatmulCase | ConvCase

    @property
    def name(self) -> str:
        return self.case.name

    def build(self) -> None:
        self.case.build()

    def contest(self, peers: bool) -> Contest:
        contest = self.case.contest(peers=False)
        ours, rivals = contest.contenders[OURS], {}
        if peers:
            from ..peers import tinygrad

            arrays = self.case.arrays()
            rivals = tinygrad.contenders(lambda: self._product, arrays, lambda y: ours.sample(dnn.asarray(y)), _BEAM)
        return replace(contest, contenders={OURS: ours} | rivals)

    def _product(self, x: Any, w: Any) -> Any:
        return x @ w if isinstance(self.case, MatmulCase) else x.conv2d(w, padding=self.case.size // 2)


def cases(is_cpu: bool) -> list[BeamCase]:
    if is_cpu:
        raise SystemExit("this suite needs a GPU")
    products = [MatmulCase("matmul", 4096, 4096, 4096), *(ConvCase("ResNet", *layer) for layer in _LAYERS)]
    return [BeamCase(replace(case, dtype="float32", portable=True)) for case in products]
