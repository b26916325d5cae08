"""A plan put together from other primitives' plans, on windows."""

from collections.abc import Sequence
from typing import Any

from ...core.abilities import Abilities
from ...core.chain import PostOp, unpack
from ...core.desc import TensorDesc, dense_desc
from ...core.plan import Plan
from ...core.problems import elementwise as elementwise_problems
from ...core.problems import matmul as matmul_problems
from ...core.problems.base import Call, Problem
from .. import elementwise, matmul
from ..choice import first_plan
from ..matmul import skinny
from ..matmul.gemm import Gemm
from ..windows import Number, Operand, Window, nested


class Builder:
    """The operands of post-ops are windows and numbers too."""

    def __init__(self, device: Abilities) -> None:
        self.device, self.plan = device, Plan()

    def operands_of(self, problem: Problem) -> dict[str, Any]:
        """Blocked tensors have no windows, so they are copied."""
        operands: dict[str, Operand] = {}
        for name, desc in problem.operands.items():
            if not isinstance(desc, TensorDesc):
                operands[name] = Number(name, desc)
            elif desc.layout.blocks:
                operands[name] = self.copy(Window.on(name, desc), Window.new(f"plain_{name}", desc.shape, desc.dtype))
            else:
                operands[name] = Window.on(name, desc)
        return operands

    def copy(self, src: Window, dst: Window, post_ops: Sequence[PostOp] = ()) -> Window:
        if dst.desc.size:
            call, operands = _call([src], post_ops, dst)
            problem = elementwise_problems.reorder(call)
            self._add(elementwise.fastest(problem, self.device), "copy", problem, operands)
        return dst

    def product(
        self,
        scope: str,
        a: Window,
        b: Window,
        dst: Window,
        math: str,
        post_ops: Sequence[PostOp] = (),
        a_zero_point: Number | None = None,
    ) -> None:
        if dst.desc.size:
            call, operands = _call([a, b, a_zero_point, None, None, None], post_ops, dst)
            problem = matmul_problems.matmul(call, math)
            self._add(first_plan(matmul.APART, problem, self.device), scope, problem, operands)

    def column_sums(self, scope: str, matrices: Window, dst: Window) -> None:
        """A product with a row of ones, which a `Gemm` need not be given."""
        if dst.desc.size:
            ones = Window("", dense_desc((1, matrices.shape[-2]), matrices.desc.dtype))
            call, operands = _call([ones, matrices, None, None, None, None], (), dst[..., None, :])
            problem = matmul_problems.matmul(call, "strict")
            self._add(skinny.plan(Gemm.of(problem).without("lhs"), self.device), scope, problem, operands)

    def _add(self, plan: Plan, scope: str, problem: Problem, operands: Sequence[Operand]) -> None:
        self.plan += nested(plan, scope, dict(zip(problem.operands, operands, strict=True)))


def _call(inputs: Sequence[Operand | None], post_ops: Sequence[PostOp], dst: Window) -> tuple[Call, list[Operand]]:
    stages, chained = unpack(post_ops)
    call = Call(tuple(x and x.desc for x in inputs), stages, tuple(x.desc for x in chained), out=dst.desc)
    return call, [*filter(None, inputs), *chained, dst]
