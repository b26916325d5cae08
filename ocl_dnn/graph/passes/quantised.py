"""Products and sums of dequantised tensors read their bytes instead."""

from dataclasses import replace
from typing import Any, NamedTuple

from ...core import dtypes, views
from ...core.chain import Value
from ...core.desc import NumberDesc
from ...core.problems.conv import Conv
from ...core.problems.elementwise import Elementwise
from ...core.problems.product import Product
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import alongside, moved, with_rank
from .nodes import assemble, binary, elementwise, is_rewritable, links_of

_MAX_DEPTH = 2**31 // 255**2  # so that int32 holds every sum
_MAX_SCALE = 1e9  # so that a value over the scale is far from overflow


class _Quantised(NamedTuple):
    codes: View
    scale: Any
    zero_point: Any


def multiply_integers(flow: Flow) -> None:
    for node in flow:
        if isinstance(node.problem, Product) and (found := _on_integers(flow, node, node.problem)):
            flow.replace(node, found)


def add_integers(flow: Flow) -> None:
    """v + scale * (q - zero) as (v / scale + q - zero) * scale, for the older side, such as a residual."""
    order: dict[Node | None, int] = {}
    for node in flow:
        order[node] = len(order)
        if not isinstance(node.problem, Elementwise) or not is_rewritable(node) or flow.is_folded(node):
            continue
        links = links_of(node)
        if not links or links[0].stage.alg != "add":
            continue
        older, newer = sorted((node.operands["src"], *links[0].operands), key=lambda x: order.get(flow.writer(x), -1))
        side = None if flow.is_constant(older) else _quantised(flow, older)
        if side and isinstance(side.scale, float) and 1 / _MAX_SCALE < abs(side.scale) < _MAX_SCALE:
            steps = [binary("mul", 1 / side.scale), binary("add", side.codes)]
            steps += [binary("sub", side.zero_point)] * (side.zero_point is not None) + [binary("mul", side.scale)]
            if older.desc.dtype == (real := node.problem.chain.real):
                flow.replace(node, elementwise("binary", newer, steps + links[1:], node.operands["dst"], real))


def _on_integers(flow: Flow, node: Node, problem: Product) -> Node | None:
    if min(len(problem.a.shape), len(problem.b.shape)) < 2 or not problem.dst.size:
        return None
    depth = problem.b.size // problem.dst.shape[1] if isinstance(problem, Conv) else problem.a.shape[-1]
    a, b = (_per_line(problem, name, _quantised(flow, node.operands[name])) for name in "ab")
    if not a or not b or depth > _MAX_DEPTH:
        return None
    zero_points = {"a_zero_point": a.zero_point, "b_zero_point": b.zero_point}
    inputs = {"a": a.codes, "b": b.codes} | {name: x for name, x in zero_points.items() if x is not None}
    chain = replace(problem.chain, first=Value.of(NumberDesc(dtypes.S32), dtypes.S32))
    links = [binary("mul", a.scale), binary("mul", b.scale), *links_of(node)]
    return assemble(replace(problem, chain=chain), inputs, links, node.operands["dst"])


def _quantised(flow: Flow, view: View) -> _Quantised | None:
    """What a float tensor was dequantised from. A zero point that is all zero is None."""
    node = flow.writer(view)
    if not node or not isinstance(node.problem, Elementwise) or str(node.problem.chain) != "dequantize":
        return None
    source, whole = node.operands["src"], node.operands["dst"]
    if not isinstance(source, View) or source.desc.dtype not in (dtypes.S8, dtypes.U8):
        return None
    if not dtypes.is_float(view.desc.dtype) or not all(map(flow.is_stable, node.reads.values())):
        return None
    codes, (scale, zero_point) = (
        moved(view, whole, source),
        (alongside(view, whole, x) for x in links_of(node)[0].operands),
    )
    if codes is None or scale is None or zero_point is None:
        return None
    if isinstance(scale, View) and not dtypes.is_float(scale.desc.dtype):
        return None
    low, high = dtypes.integer_range(source.desc.dtype)
    if (known := flow.host_values(zero_point)) is not None and not known.any():
        zero_point = None
    elif isinstance(zero_point, View):
        if zero_point.desc.dtype != source.desc.dtype:
            return None
    elif type(zero_point) is not int or not low <= zero_point <= high:
        return None
    return _Quantised(codes, scale if isinstance(scale, View) else float(scale), zero_point)


def _per_line(problem: Product, name: str, side: _Quantised | None) -> _Quantised | None:
    """With parameters as the product takes them, or None if one of them varies within a sum."""
    if side is None:
        return None
    rank, parameters = len(side.codes.desc.shape), []
    for parameter in side[1:]:
        if isinstance(parameter, View):
            desc = with_rank(parameter, rank).desc
            varying = {dim for dim, extent in enumerate(desc.shape) if extent > 1}
            if not varying:
                desc = views.sliced(desc, (0,) * rank)[0]
            elif isinstance(problem, Conv):
                if name == "a" or problem.is_transposed or varying != {0}:
                    return None
                desc = views.transposed(desc, (1, 0, *range(2, rank)))
            elif rank - (1 if name == "a" else 2) in varying:
                return None
            parameter = View(desc, parameter.storage, parameter.offset)
        parameters.append(parameter)
    return _Quantised(side.codes, *parameters)
