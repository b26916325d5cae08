"""A case through one of our three interfaces, beside eager peers or beside its own tuned twin."""

import functools
from dataclasses import dataclass, replace

import ocl_dnn as dnn
from ocl_dnn.onnx import Session

from .harness import GRAPH, OURS, Case, Contender, Contest

EAGER, COMPILED, ONNX = "eager", "compiled", "ONNX"


@dataclass
class RoutedCase:
    title: str
    case: Case
    route: str
    against_tuned: bool = False

    @property
    def name(self) -> str:
        return f"{self.title}, {self.route}"

    def build(self) -> None:
        if self.route == COMPILED:
            self.case.build()
        else:
            self._ours(self.case.contest(peers=False)).call()

    def contest(self, peers: bool) -> Contest:
        contest = self.case.contest(peers and not self.against_tuned)
        others = {
            name: x for name, x in contest.contenders.items() if not (name.startswith(OURS) or name.endswith(GRAPH))
        }
        if peers and self.against_tuned:
            others["tuned"] = self._ours(contest, tune=True)
        return replace(contest, contenders={OURS: self._ours(contest)} | others)

    def _ours(self, contest: Contest, tune: bool = False) -> Contender:
        ours, (function, inputs, make_model) = contest.contenders[OURS], contest.work
        if self.route == EAGER:
            return ours._replace(call=functools.partial(function, *inputs))
        if self.route == COMPILED:
            return ours._replace(call=functools.partial(dnn.compile(function, *inputs, tune=tune), *inputs))
        model = make_model()
        session = Session(model.proto, tune=tune)
        feeds = {name: dnn.asarray(array) for name, array in model.feeds.items()}
        call = functools.partial(session.run_on_device, None, feeds)
        return ours._replace(call=call, sample=lambda results: ours.sample(model.restored(results[0])))
