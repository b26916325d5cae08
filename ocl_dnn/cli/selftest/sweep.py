"""Drawing a call, and running it with each implementation that accepts it."""

import inspect
import traceback
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

import ocl_dnn as dnn

from ...core import dtypes
from ...core.abilities import GUESSES
from ...core.plan import Plan
from ...core.problems.base import Problem
from ...graph.relay_table import Step
from ...graph.relays import relayed
from ...primitives import Refusals, plans
from ...reference.accuracy import disagreement
from ...runtime.launch import Executable, commands_of, enqueue
from ...runtime.memory import Storage, View
from ..job import Job, RnnJob, as_tuple
from .calls import CALLS
from .draw import DTYPES, FLOATS, Draw
from .memory import Contents, GuardedPool

PRIMITIVES = sorted(CALLS)
SIZE = 30_000  # about the most elements of a tensor
_FEW_VALUES = 32  # too few to tell the size that their rounding errors follow, which is 1


class Outcome(NamedTuple):
    """Of one case: a call with one implementation."""

    primitive: str
    implementation: str
    problem: str
    fault: str = ""


class _AsLegs(Executable):
    """Runs each kernel that can be a leg in a relay."""

    def run(self, engine: dnn.Engine, operands: list[Any], shared: Sequence[Storage]) -> None:
        operands = operands + [View(desc, engine.pool.allocate(desc.nbytes)) for desc in self.plan.temporaries.values()]
        named = dict(zip(self.names, operands, strict=True))
        steps = {launch.command: Step(launch.plan, named, engine) for launch in self.launches if launch.plan.leg}
        for launch in self.launches:
            launch.bind(operands)
        commands = relayed(
            engine, commands_of(self.launches), steps, lambda set_arg, index, x: set_arg(index, x.buffer)
        )
        if not steps.keys().isdisjoint(commands):
            raise dnn.DeviceError("the driver refused the relay")
        enqueue(engine, commands, shared)


@dataclass(frozen=True)
class Sweep:
    """Form f calls primitive f, in a cycle. Its variants differ in values and extents, and share most kernels."""

    engine: dnn.Engine
    seed: int = 0
    size: int = SIZE
    has_bands: bool = True

    def job(self, form: int, variant: int, contents: Contents) -> Job:
        primitive, draw = PRIMITIVES[form % len(PRIMITIVES)], Draw((self.seed, form), variant, self.size, contents)
        with self.engine:
            arguments = CALLS[primitive](draw)
            if not primitive.startswith("rnn"):
                return _with_destination(Job(primitive, arguments), draw)
            if primitive == "rnn_backward":
                y = RnnJob("rnn", arguments).problem().dst
                arguments |= {"training": True, "diff_y": draw.tensor(y.shape, y.dtype)}
            return RnnJob(primitive, arguments)

    def plans(self, job: Job, guess: int = 0) -> tuple[Problem, list[tuple[str, Plan]]]:
        with self.engine:
            problem = job.problem()
        refusals = Refusals(problem)
        if found := list(plans(problem, replace(self.engine.abilities, guess=guess), refusals, None)):
            return problem, found
        raise refusals.error()

    def until_a_fault(self, form: int, variants: int) -> Iterator[Outcome]:
        """Further variants would only show the same one."""
        for variant in range(variants):
            yield from (outcomes := list(self.outcomes(form, variant)))
            if any(outcome.fault for outcome in outcomes):
                return

    def outcomes(self, form: int, variant: int = 0) -> Iterator[Outcome]:
        """None for a call whose tensors the device cannot hold."""
        engine, contents = self.engine, Contents()
        outcome = Outcome(PRIMITIVES[form % len(PRIMITIVES)], "", "")
        kind = _AsLegs if engine.abilities.in_relay else Executable
        engine.pool = pool = GuardedPool(engine, self.has_bands)
        try:
            job = self.job(form, variant, contents)
            cycle, is_tuned = divmod(form // len(PRIMITIVES), 2)  # every other one takes a tuner's candidates
            problem, offered = self.plans(job, is_tuned * (1 + cycle % (GUESSES - 1)))
            wanted = as_tuple(job.with_tensors(contents.values)(dnn.reference))
            for name, plan in offered:
                outcome = outcome._replace(implementation=name, problem=str(problem))
                engine.executables = {problem.key: kind(engine, plan, problem.operands, name, "")}
                with engine:
                    results = as_tuple(job())
                faults = [*_faults(job, problem, results, wanted, contents), *pool.faults()]
                yield outcome._replace(fault="; ".join(faults))
        except dnn.OutOfMemory:
            return
        except Exception as error:
            yield outcome._replace(fault=f"{error}" if isinstance(error, dnn.Error) else traceback.format_exc())


def _with_destination(job: Job, draw: Draw) -> Job:
    dst = job.problem().dst
    added: dict[str, Any] = {}
    dtype = draw.dtype(DTYPES if job.primitive == "reorder" else (*FLOATS, *FLOATS, dtypes.S8))
    if draw.chance(0.25):
        added["out"] = draw.tensor(dst.shape, dtype)
    else:
        added |= {"dtype": draw.one([None, dtype]), "layout": draw.one([None, None, draw.tag(len(dst.shape))])}
    if "post_ops" in inspect.signature(getattr(dnn, job.primitive)).parameters:
        added["post_ops"] = draw.chain(dst.shape, "out" in added)
    return replace(job, arguments=job.arguments | added)


def _faults(
    job: Job, problem: Problem, results: tuple[dnn.Tensor, ...], wanted: tuple[np.ndarray, ...], contents: Contents
) -> Iterator[str]:
    out = job.arguments.get("out")
    for place, (result, want) in enumerate(zip(results, wanted, strict=True)):
        values, is_tidy = contents.read(result)
        error, allowed = disagreement(values, want, problem, job.step, floor=float(want.size < _FEW_VALUES))
        if values.dtype != want.dtype or not error <= allowed:
            yield f"result {place} is {values.dtype}, off by {error:.1e} where {allowed:.1e} is allowed"
        if not is_tidy:
            yield f"result {place} has dirty padding, or its gaps were written"
    for changed in contents.changed_inputs(out):
        yield f"the input {changed.desc} was written"
    if out is not None:
        contents.restore(out)
