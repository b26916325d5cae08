"""Matmuls of one input with several constant matrices, such as Q, K and V, become one."""

from collections import defaultdict
from typing import Any

from ...core.desc import dense_desc
from ...core.problems.base import Call
from ...core.problems.copies import concat
from ...core.problems.matmul import Matmul
from ...runtime.memory import View
from ..model import Node
from .flow import Flow, Use
from .geometry import identity, innermost, new_view, window
from .nodes import redescribed

_COLUMN_ALIGNMENT = 8  # so that each result still starts on a whole vector
_LEFT = "a", "a_zero_point"  # their last dim is no column, whatever its extent


def merge_matmuls(flow: Flow) -> None:
    groups: defaultdict[Any, list[Node]] = defaultdict(list)
    for node in flow:
        if key := _kinship(flow, node):
            groups[key].append(node)
    for members in groups.values():
        if len(members) > 1:
            _merge(flow, members)


def _kinship(flow: Flow, node: Node) -> Any:
    """Equal for matmuls that differ only in constants with a value per column."""
    problem, dst = node.problem, node.operands.get("dst")
    if not isinstance(problem, Matmul) or not dst or flow.is_folded(node) or not flow.is_private(dst):
        return None
    is_row_major = innermost(dst.desc) == len(dst.desc.shape) - 1
    if len(problem.b.shape) != 2 or not _is_per_column(flow, node, "b") or not is_row_major:
        return None
    if dst.desc.shape[-1] % _COLUMN_ALIGNMENT or not all(map(flow.is_stable, node.reads.values())):
        return None
    key: list[Any] = [problem.math, problem.chain.stages, problem.chain.real, dst.desc.dtype, dst.desc.shape[:-1]]
    for name, operand in list(node.operands.items())[:-1]:
        if _is_per_column(flow, node, name):
            key.append((name, operand.desc.shape[:-1], operand.desc.dtype))
        elif name in _LEFT or not isinstance(operand, View) or operand.desc.shape[-1:] in ((), (1,)):
            key.append((name, identity(operand)))
        else:
            return None
    return tuple(key)


def _is_per_column(flow: Flow, node: Node, name: str) -> bool:
    operand = node.operands[name]
    is_constant_tensor = name not in _LEFT and isinstance(operand, View) and flow.is_constant(operand)
    return (
        is_constant_tensor and operand.desc.shape[-1:] == node.problem.dst.shape[-1:] and not operand.desc.compensation
    )


def _merge(flow: Flow, members: list[Node]) -> None:
    first, results = members[0], [node.operands["dst"] for node in members]
    columns = sum(view.desc.shape[-1] for view in results)
    joined = new_view(dense_desc((*first.problem.dst.shape[:-1], columns), first.problem.dst.dtype))
    matrix = dense_desc((first.operands["b"].desc.shape[0], columns), first.operands["b"].desc.dtype)
    if not flow.fits(joined.desc) or not flow.fits(matrix):
        return
    moves: dict[Use, View] = {}
    start = 0
    for view in results:
        found = flow.moves(view, window(joined, len(view.desc.shape) - 1, start, view.desc.shape[-1]))
        if found is None:
            return
        moves |= found
        start += view.desc.shape[-1]
    operands = first.operands | {"dst": joined}
    for name in first.reads:
        if _is_per_column(flow, first, name):
            parts = [node.operands[name] for node in members]
            problem = concat(Call(tuple(part.desc for part in parts)), -1)
            join = Node(problem, dict(zip(problem.operands, [*parts, new_view(problem.dst)], strict=True)))
            operands[name] = flow.insert(join, members[-1])
    flow.insert(redescribed(Node(first.problem, operands)), first)
    flow.redirect(moves)
