"""A job as other libraries would run it. None has blocked layouts, so where a job keeps one, they work in plain."""

import inspect
from collections.abc import Iterator
from typing import Any

import ocl_dnn as dnn
from ocl_dnn.cli.job import Job
from ocl_dnn.core.chain import ROLES, Stage
from ocl_dnn.core.eltwise import as_function
from ocl_dnn.core.problems.lrn import Window


def source(job: Job) -> dnn.Tensor:
    return job.tensors()[0]


def stages(job: Job) -> Iterator[tuple[Stage, list[Any]]]:
    """What eltwise and binary do themselves, then the chain, each with its operands."""
    given = job.arguments
    if job.primitive == "binary":
        yield Stage("binary", given["alg"]), [given["b"]]
    elif job.primitive.startswith("eltwise"):
        function = as_function(given["alg"], given.get("alpha"), given.get("beta"))
        yield (Stage("gradient", *function), [given["src"]]) if "src" in given else (Stage("eltwise", *function), [])
    for post_op in given.get("post_ops", ()):
        operands = iter(post_op.operands)
        for stage in post_op.stages:
            yield stage, [next(operands) for _ in ROLES[stage.kind]]


def full_arguments(job: Job) -> dict[str, Any]:
    """The job's arguments, with the defaults of those that it leaves out."""
    parameters = inspect.signature(getattr(dnn, job.primitive)).parameters
    return {name: parameter.default for name, parameter in parameters.items()} | job.arguments


def lrn_window(job: Job) -> Window:
    return job.graph().nodes[0].problem.window
