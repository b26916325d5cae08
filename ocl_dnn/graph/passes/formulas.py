"""Activations and norms that are spelled out in arithmetic become the primitives that they are."""

import math
from collections.abc import Sequence

import ml_dtypes

from ...core import dtypes
from ...core.chain import Chain, Stage, Value
from ...core.problems.elementwise import Elementwise
from ...core.problems.normalisation import Normalisation
from ...core.problems.reduce import Reduce
from ..model import Node
from .flow import Flow
from .nodes import Link, assemble, binary, elementwise, is_rewritable, links_of
from .terms import Operand, Term, Terms

_GELU_CUBIC = 0.044715


def recognise_formulas(flow: Flow) -> None:
    """Last first, so that a formula takes in the factor that follows it."""
    terms = Terms(flow)
    for node in reversed(flow):
        if isinstance(node.problem, Elementwise) and is_rewritable(node):
            counts = range(len(node.problem.chain.stages), 0, -1)
            if found := next(filter(None, (_formula(terms, node, count) for count in counts)), None):
                flow.replace(node, found)


def _formula(terms: Terms, node: Node, stages: int) -> Node | None:
    """Each formula is x times a function of x."""
    coefficient, factors = terms.product(Term(node, stages))
    if len(factors) != 2:
        return None
    dst, real = node.operands["dst"], node.problem.chain.real

    def rest(factor: float) -> list[Link]:
        return [binary("mul", factor)] * (factor != 1) + links_of(node)[stages:]

    for (x, power), (other, other_power) in factors, factors[::-1]:
        if power != 1 or not x.view or x.view.desc.shape != dst.desc.shape or not dtypes.is_float(x.view.desc.dtype):
            continue
        if other_power == 1 and (gate := _activation(terms, x, other)):
            return elementwise("eltwise", x.view, [Link(gate[0]), *rest(coefficient * gate[1])], dst, real)
        if other_power == -0.5 and (norm := _norm(terms, x, other)):
            name, source, dims, eps = norm
            assert source.view
            problem = Normalisation(Chain(Value(real), real), dst.desc, source.view.desc, name, dims, eps)
            return assemble(problem, {"src": source.view}, rest(coefficient), dst)
    return None


def _activation(terms: Terms, x: Term, gate: Term) -> tuple[Stage, float] | None:
    """The function and the factor that together give x * gate."""
    assert x.view
    tolerance = 4 * float(ml_dtypes.finfo(x.view.desc.dtype).eps)

    def is_monomial(term: Operand, coefficient: float, power: int) -> bool:
        product = terms.product(term)
        return product.is_power(x, power) and math.isclose(product.coefficient, coefficient, rel_tol=tolerance)

    def is_cubic(sides: Sequence[Operand]) -> bool:
        return is_monomial(sides[0], 1, 1) and is_monomial(sides[1], _GELU_CUBIC, 3)

    base, shift = terms.shifted(gate)
    match shift, terms.operation(base):
        case 1, ("erf", (argument,), _) if is_monomial(argument, 0.5**0.5, 1):
            return Stage("eltwise", "gelu_erf"), 2
        case 1, ("tanh", (argument,), _):
            slope, factors = terms.product(argument)
            if [power for _, power in factors] == [1] and math.isclose(slope, (2 / math.pi) ** 0.5, rel_tol=tolerance):
                alg, sides, _ = terms.operation(factors[0][0])
                if alg == "add" and (is_cubic(sides) or is_cubic(sides[::-1])):
                    return Stage("eltwise", "gelu_tanh"), 2
        case 0, ("logistic", (argument,), _) if (product := terms.product(argument)).is_power(x, 1):
            return Stage("eltwise", "swish", (float(product.coefficient),)), 1
        case 0, ("hardsigmoid", (argument,), parameters) if is_monomial(argument, 1, 1):
            return Stage("eltwise", "hardswish", parameters), 1
    return None


def _norm(terms: Terms, x: Term, radicand: Term) -> tuple[str, Term, tuple[int, ...], float] | None:
    """The name, source, dims and epsilon of the norm that gives x / sqrt(radicand)."""
    assert x.view
    variance, eps = terms.shifted(radicand)
    shape = x.view.desc.shape
    if not (mean_square := _mean(terms, variance, shape)) or not 0 <= eps < math.inf:
        return None
    square, dims = terms.product(mean_square[0]), mean_square[1]
    if square.coefficient != 1 or not square.is_power(x, 2):
        return None
    match terms.operation(x):
        case "sub", (Term() as source, centre), _ if source.view and (mean := _mean(terms, centre, shape)):
            if isinstance(mean[0], Term) and (mean[0].key, mean[1]) == (source.key, dims):
                return "layer_norm", source, dims, float(eps)
    return "rms_norm", x, dims, float(eps)


def _mean(terms: Terms, term: Operand, shape: tuple[int, ...]) -> tuple[Operand, tuple[int, ...]] | None:
    """What a term is the mean of, and over which dims, if that has this shape and the term keeps its dims."""
    if not isinstance(term, Term) or not term.node or term.stages:
        return None
    problem = term.node.problem
    if not isinstance(problem, Reduce) or problem.alg != "mean" or not problem.dims or problem.src.shape != shape:
        return None
    return (terms.of(term.node.operands["src"]), problem.dims) if len(problem.dst.shape) == len(shape) else None
