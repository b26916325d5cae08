"""Float arithmetic as expressions, however it is spread over calls and their chains."""

from typing import Any, NamedTuple

from ...core import dtypes
from ...core.problems.elementwise import Elementwise
from ...runtime.memory import View
from ..model import Node
from .flow import Flow
from .geometry import identity
from .nodes import is_rewritable, links_of

_MAX_DEPTH = 6  # of a product; the limit keeps matching linear in the graph


class Term(NamedTuple):
    """A node's running value after so many stages, or else a tensor of which nothing is known."""

    node: Node | None
    stages: int = 0
    view: View | None = None  # where it is stored, if it is, and stays

    @property
    def key(self) -> Any:
        return (self.node, self.stages) if self.node else identity(self.view) if self.view else object()


Operand = Term | float


class Operation(NamedTuple):
    alg: str
    arguments: tuple[Operand, ...] = ()
    parameters: tuple[float, ...] = ()


class Product(NamedTuple):
    coefficient: float
    factors: list[tuple[Term, float]]  # with their exponents

    def is_power(self, base: Term, exponent: float) -> bool:
        """Whether the factors come to that, with no division."""
        is_of_base = all(term.key == base.key and power >= 1 for term, power in self.factors)
        return is_of_base and sum(power for _, power in self.factors) == exponent


class Terms:
    def __init__(self, flow: Flow) -> None:
        self.flow = flow

    def of(self, operand: Any) -> Operand:
        flow = self.flow
        is_single = not isinstance(operand, View) or operand.desc.size == 1
        if is_single and (known := flow.host_values(operand)) is not None:
            return float(known[0])
        if not flow.is_stable(operand):
            return Term(None)
        node = flow.writer(operand)
        if node and is_rewritable(node) and dtypes.is_float(operand.desc.dtype):
            stages = len(node.problem.chain.stages)
            is_copy = isinstance(node.problem, Elementwise) and not stages
            if identity(operand) == identity(node.operands["dst"]) and not is_copy:
                return Term(node, stages, operand)
        return Term(None, view=operand)

    def operation(self, term: Operand) -> Operation:
        """The stage that gives a term. Its alg is empty if there is none, or if it works on integers."""
        if not isinstance(term, Term) or not term.node or not term.stages:
            return Operation("")
        node, place = term.node, term.stages - 1
        stage, operands = links_of(node)[place]
        if stage.kind not in ("eltwise", "binary", "where") or list(node.problem.chain.steps())[place].value.bounds:
            return Operation("")
        is_first = not place and isinstance(node.problem, Elementwise)
        value = self.of(node.operands["src"]) if is_first else Term(node, place)
        return Operation(stage.alg or stage.kind, (value, *map(self.of, operands)), stage.parameters)

    def is_shared(self, term: Term) -> bool:
        return term.view is not None and not self.flow.has_one_use(term.view)

    def product(self, term: Operand, depth: int = 0) -> Product:
        """A term as its factors. One that is also used elsewhere is not taken apart."""
        if not isinstance(term, Term):
            return Product(term, [])
        if depth == _MAX_DEPTH or self.is_shared(term):
            return Product(1, [(term, 1)])
        parts: list[tuple[Operand, float]]
        match self.operation(term):
            case "mul", (a, b), _:
                parts = [(a, 1), (b, 1)]
            case "div", (a, b), _:
                parts = [(a, 1), (b, -1)]
            case "linear", (a,), (alpha, 0):
                parts = [(alpha, 1), (a, 1)]
            case "square", (a,), _:
                parts = [(a, 2)]
            case "sqrt", (a,), _:
                parts = [(a, 0.5)]
            case "pow", (a,), (alpha, beta):
                parts = [(alpha, 1), (a, beta)]
            case "pow", (a, float(beta)), _:
                parts = [(a, beta)]
            case _:
                return Product(1, [(term, 1)])
        coefficient, factors = 1.0, []
        for base, power in parts:
            inner = self.product(base, depth + 1) if power in (-1, 1) else None
            if inner and 1e-6 < abs(inner.coefficient) < 1e6:  # so that no order of the factors overflows
                coefficient *= inner.coefficient**power
                factors += [(factor, exponent * power) for factor, exponent in inner.factors]
            elif isinstance(base, Term):
                factors.append((base, power))
            else:
                return Product(1, [(term, 1)])
        return Product(coefficient, factors)

    def shifted(self, term: Operand) -> tuple[Operand, float]:
        """A term as another plus a number."""
        match self.operation(term):
            case ("add", (base, float(shift)), _) | ("add", (float(shift), base), _) | ("linear", (base,), (1, shift)):
                return base, shift
        return term, 0
