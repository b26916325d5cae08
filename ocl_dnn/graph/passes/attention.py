"""softmax(scale * q @ kᵀ + mask) @ v becomes one attention."""

import math
from dataclasses import replace

from ...core import dtypes, views
from ...core.errors import InvalidArgument
from ...core.problems.attention import attention
from ...core.problems.base import Call
from ...core.problems.elementwise import Elementwise
from ...core.problems.matmul import Matmul
from ...core.problems.normalisation import Normalisation
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import identity, is_alike, moved, with_rank
from .nodes import assemble, links_of
from .terms import Operand, Term, Terms

_RANK = 4


def recognise_attention(flow: Flow) -> None:
    terms = Terms(flow)
    for node in flow:
        if _is_plain_product(node) and not flow.is_folded(node) and (found := _attention(terms, node)):
            flow.replace(node, found)


def _attention(terms: Terms, node: Node) -> Node | None:
    scores = _scores(terms, node.operands["a"])
    for unmasked, mask in _maskings(terms, scores) if scores else ():
        scale, factors = terms.product(unmasked)
        if len(factors) != 1 or factors[0][1] != 1 or terms.is_shared(first := factors[0][0]):
            continue
        if not first.node or first.stages or not _is_plain_product(first.node):
            continue
        if first.node.problem.dst.shape == node.operands["a"].desc.shape:
            return _assembled(terms, first.node, node, mask, scale)
    return None


def _is_plain_product(node: Node) -> bool:
    problem = node.problem
    return isinstance(problem, Matmul) and all(
        2 <= len(desc.shape) <= _RANK and dtypes.is_float(desc.dtype) for desc in (problem.a, problem.b)
    )


def _scores(terms: Terms, weights: View) -> Operand | None:
    """What the weights are the softmax of. PyTorch sets the NaNs of a fully masked row to 0, as attention does."""
    flow, term, uses = terms.flow, terms.of(weights), 1
    match terms.operation(term):
        case "where", (0.0, Term(view=View() as is_nan), Term(view=View() as raw) as softmax), _:
            if flow.has_one_use(weights) and _marks_the_nans(flow, is_nan, raw):
                term, uses = softmax, 3
    if not isinstance(term, Term) or not term.node or not term.view or term.stages:
        return None
    problem = term.node.problem
    last_dim = len(problem.dst.shape) - 1
    if not isinstance(problem, Normalisation) or problem.name != "softmax" or problem.dims != (last_dim,):
        return None
    is_inner = flow.is_private(term.view) and len(flow.readers(term.view)) == uses
    return terms.of(term.node.operands["src"]) if is_inner else None


def _marks_the_nans(flow: Flow, marks: View, values: View) -> bool:
    """Whether `marks` is `values != values`."""
    node = flow.writer(marks)
    if not node or not isinstance(node.problem, Elementwise) or str(node.problem.chain) != "ne":
        return False
    sides = node.operands["src"], *links_of(node)[0].operands
    return identity(marks) == identity(node.outputs[0]) and all(identity(x) == identity(values) for x in sides)


def _maskings(terms: Terms, scores: Operand) -> list[tuple[Operand, View | None]]:
    """The ways to see the scores as others with a mask."""
    match terms.operation(scores):
        case "add", (a, b), _:
            pairs = [(rest, mask.view) for rest, mask in ((a, b), (b, a)) if isinstance(mask, Term) and mask.view]
            return [(rest, mask) for rest, mask in pairs if dtypes.is_float(mask.desc.dtype)]
        case "where", (rest, Term(view=View() as mask), float(fill)), _ if fill == -math.inf:
            return [(rest, mask)]
    return [(scores, None)]


def _assembled(terms: Terms, first: Node, second: Node, mask: View | None, scale: float) -> Node | None:
    (q, q_scale), (keys, k_scale) = (_unscaled(terms, first.operands[name]) for name in "ab")
    q, keys, v, dst = (with_rank(view, _RANK) for view in (q, keys, second.operands["b"], second.operands["dst"]))
    k = View(views.transposed(keys.desc, (0, 1, 3, 2)), keys.storage, keys.offset)
    inputs = {"q": q, "k": k, "v": v} | ({"mask": mask} if mask else {})
    if not all(map(terms.flow.is_stable, inputs.values())):
        return None
    try:
        call = Call((q.desc, k.desc, v.desc, mask.desc if mask else None), out=dst.desc)
        problem = attention(call, False, scale * q_scale * k_scale)
    except InvalidArgument:  # the products broadcast, or mix dtypes
        return None
    return assemble(replace(problem, chain=second.problem.chain), inputs, links_of(second), dst)


def _unscaled(terms: Terms, view: View) -> tuple[View, float]:
    """Exporters often scale q and k rather than their product."""
    node = terms.flow.writer(view)
    if node and isinstance(node.problem, Elementwise):
        match terms.product(terms.of(whole := node.operands["dst"])):
            case scale, [(Term(view=View() as source), 1)] if is_alike(source, whole):
                if unscaled := moved(view, whole, source):
                    return unscaled, scale
    return view, 1
