"""Taking nodes apart, and making new ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...core.chain import ROLES, Chain, Stage, Value
from ...core.desc import OperandDesc, describe_number
from ...core.problems.base import Problem
from ...core.problems.copies import Concat
from ...core.problems.elementwise import Elementwise
from ...runtime.memory import View
from ..model import Node


class Link(NamedTuple):
    """A stage of a chain, with its operands."""

    stage: Stage
    operands: tuple[Any, ...] = ()


def binary(alg: str, operand: Any) -> Link:
    return Link(Stage("binary", alg), (operand,))


def desc_of(operand: Any) -> OperandDesc:
    return operand.desc if isinstance(operand, View) else describe_number(operand)[1]


def links_of(node: Node) -> list[Link]:
    return [
        Link(stage, tuple(node.operands[f"op{place}_{role}"] for role in ROLES[stage.kind]))
        for place, stage in enumerate(node.problem.chain.stages)
    ]


def is_rewritable(node: Node) -> bool:
    """Whether it has one output, and a problem that takes other descriptions of its operands."""
    problem = node.problem
    if list(problem.outputs) != ["dst"] or problem.dst.compensation:
        return False
    return isinstance(problem, Concat) or all(hasattr(problem, name) for name in problem.inputs)


def assemble(problem: Problem, inputs: Mapping[str, Any], links: Sequence[Link], dst: View) -> Node:
    """A node that computes as `problem` does, on these operands and with this chain."""
    chained = [operand for link in links for operand in link.operands]
    stages, descs = tuple(link.stage for link in links), tuple(map(desc_of, chained))
    chain = replace(problem.chain, stages=stages, operand_descs=descs, dst_dtype=dst.desc.dtype)
    fields: dict[str, Any] = {name: desc_of(value) for name, value in inputs.items()}
    if isinstance(problem, Concat):
        fields = {"parts": tuple(fields.values())}
    problem = replace(problem, chain=chain, dst=dst.desc, **fields)
    operands = {**inputs, **dict(zip(chain.operands, chained, strict=True)), "dst": dst}
    return Node(problem, {name: operands[name] for name in problem.operands})


def inputs_of(node: Node) -> dict[str, Any]:
    return {name: node.operands[name] for name in node.problem.inputs}


def elementwise(name: str, src: Any, links: Sequence[Link], dst: View, real: np.dtype) -> Node:
    bare = Elementwise(Chain(Value.of(desc_of(src), real), real), dst.desc, name, desc_of(src))
    return assemble(bare, {"src": src}, links, dst)


def redescribed(node: Node) -> Node:
    """With a problem that fits the views, which passes change without it."""
    if all(view.desc == node.problem.operands[name] for name, view in node.views.items()):
        return node
    return assemble(node.problem, inputs_of(node), links_of(node), node.operands["dst"])
