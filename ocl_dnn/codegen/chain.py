"""The chain as the unrolled macro POST_OP_CHAIN: the one epilogue of every primitive."""

from collections.abc import Sequence

import numpy as np

from ..core import dtypes
from ..core.chain import DIVISIONS, Chain, Stage, Step
from ..core.desc import NumberDesc
from ..core.eltwise import C_FUNCTIONS, CLIPS
from . import conversions
from .access import Access
from .space import Space
from .syntax import c_type, literal

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"ge": ">=", "gt": ">", "le": "<=", "lt": "<", "eq": "==", "ne": "!="}
_SATURATING = {"add": "add_sat({}, {})", "sub": "sub_sat({}, {})", "mul": "mad_sat({}, {}, ({vector})0)"}
_FETCHED = 3
_EARLY_LOADS = 4  # large operands fetched ahead of all arithmetic, so that their latencies overlap


def worth_fetching(chain: Chain, space: Space) -> list[str]:
    """The operands that a kernel with little to do can load long before its epilogue, and pass as `given`."""
    return [name for name in chain.operands if name in space.tensors][:_FETCHED]


class Epilogue:
    """Defines POST_OP_CHAIN(a, at, value, result), for vectors that `access` loads and stores.

    The operands named in `given` are not loaded: the template passes their stored bits as further arguments.
    """

    def __init__(self, access: Access, chain: Chain, given: Sequence[str] = ()) -> None:
        self._access, self._chain, self.given = access, chain, given
        self._kernel, self._width = access.kernel, access.width
        steps = list(chain.steps())
        # The first stage's type, so that a byte bound for float arithmetic takes no detour through int.
        self.value_dtype = (steps[0].value if steps and steps[0].stage.kind != "cast" else chain.first).dtype
        self.value_type = c_type(self.value_dtype, self._width)
        self.result_type = c_type(chain.last.dtype, self._width)
        if any(not value.bounds for value in (chain.first, *(step.value for step in steps))):
            self._kernel.real = chain.real, self._width
        parameters = ", ".join(["a", "at", "value", "result", *(f"{name}_bits" for name in given)])
        lines = "".join(f" \\\n    {line};" for line in self._statements(steps))
        self._kernel.defines[f"POST_OP_CHAIN({parameters})"] = f"do {{{lines} \\\n}} while (0)"

    def apply(self, at: str, value: str, result: str, given: Sequence[str] = ()) -> str:
        """Statements that declare `result` as the chain's value for `value` at a point."""
        return f"{self.result_type} {result}; POST_OP_CHAIN({', '.join(['a', at, value, result, *given])})"

    def store(self, at: str, result: str) -> str:
        stored, (dtype, bounds) = self._kernel.space.tensors["dst"].dtype, self._chain.last
        bits = conversions.narrowed(self._kernel, result, dtype, stored, self._width, bounds)
        return self._access.store_bits("dst", at, bits)

    def _statements(self, steps: Sequence[Step]) -> list[str]:
        space, dtype = self._kernel.space, self.value_dtype
        early: list[str] = []
        statements = [f"const {self.value_type} stage0 = (value)"]
        for place, step in enumerate(steps):
            target, vector = step.value.dtype, c_type(step.value.dtype, self._width)
            operands = {name: self._operand(name, desc, target) for name, desc in step.operands.items()}
            if step.stage.kind == "sum":
                operands[f"op{place}_old"] = self._old(step.stage, target)
            for name, load in operands.items():
                is_large = name.endswith("_old") or (name in space.tensors and space.is_large(name))
                (early if is_large and len(early) < _EARLY_LOADS else statements).append(
                    f"const {vector} {name} = {load}"
                )
            value = f"stage{place}"
            if step.stage.kind == "cast":
                stored = self._chain.old_dtype(step.stage)
                value, dtype = conversions.narrowed(self._kernel, value, dtype, stored, self._width), stored
            value = conversions.widened(self._kernel, value, dtype, target, self._width)
            formula = _integer_formula if step.value.bounds else _float_formula
            expression = value if step.stage.kind == "cast" else formula(step.stage, target, vector, value, *operands)
            statements.append(f"const {vector} stage{place + 1} = {expression}")
            dtype = target
        return [*early, *statements, f"(result) = stage{len(steps)}"]

    def _operand(self, name: str, desc: object, dtype: np.dtype) -> str:
        if isinstance(desc, NumberDesc):
            return f"({c_type(dtype, self._width)})({self._kernel.number(name, dtype)})"
        if name in self.given:
            stored = self._kernel.space.tensors[name].dtype
            return conversions.widened(self._kernel, f"({name}_bits)", stored, dtype, self._width)
        return self._access.load(name, "at", dtype)

    def _old(self, stage: Stage, dtype: np.dtype) -> str:
        stored = self._chain.old_dtype(stage)
        bits = f"as_{c_type(stored, self._width)}({self._access.load_bits('dst', 'at')})"
        return conversions.widened(self._kernel, bits, stored, dtype, self._width)


def _float_formula(stage: Stage, dtype: np.dtype, vector: str, v: str, *operands: str) -> str:
    parameters = "".join(f", {literal(parameter, dtype)}" for parameter in stage.parameters)
    match stage.kind, operands:
        case "eltwise", () if stage.alg in ("sin", "cos", "tan"):
            return f"{stage.alg}_by_lanes({v}, 0)"
        case "eltwise", () if stage.alg in C_FUNCTIONS:
            return f"{stage.alg}({v})"
        case "eltwise", ():
            return f"{'clip' if stage.alg in CLIPS else stage.alg}_forward({v}{parameters})"
        case "gradient" | "gradient_from_dst", (saved,):
            slope = f"{stage.alg}_slope{'_from_dst' if stage.kind != 'gradient' else ''}({saved}{parameters})"
            return f"{v} * pass_nan({saved}, {slope})"
        case "where", (condition, other):
            return f"{condition} != 0 ? {v} : {other}"
        case "sum", (scale, zero_point, old):
            return f"{scale} == 0 ? {v} : {v} + {scale} * ({old} - {zero_point})"
        case "dequantize", (scale, zero_point):
            return f"{scale} * ({v} - {zero_point})"
        case "quantize", (scale, zero_point):
            return f"fma({v}, quotient(1, {scale}), {zero_point})"
    if stage.alg in ("pow", "fmod"):
        return f"{stage.alg}_by_lanes({v}, {operands[0]})"
    if stage.alg in ("min", "max", "prelu", "div", "div_trunc", "mod"):
        return f"{stage.alg}_real({v}, {operands[0]})"
    return _binary(stage.alg, dtype, vector, v, operands[0])


def _integer_formula(stage: Stage, dtype: np.dtype, vector: str, v: str, *operands: str) -> str:
    def binary(alg: str, a: str, b: str) -> str:
        return _binary(alg, dtype, vector, a, b)

    others = [*operands, *(f"({vector})({literal(parameter, dtype)})" for parameter in stage.parameters)]
    match stage.alg or stage.kind:
        case "where":
            return _float_formula(stage, dtype, vector, v, *operands)
        case "sum":
            return binary("add", v, binary("mul", others[0], binary("sub", others[2], others[1])))
        case "relu" | "prelu":
            return f"{v} > 0 ? {v} : {binary('mul', v, others[0])}"
        case "linear":
            return binary("add", binary("mul", v, others[0]), others[1])
        case "clip" | "clip_v2":
            return f"min(max({v}, {others[0]}), {others[1]})"
        case "abs":
            return f"max({v}, {binary('sub', f'({vector})0', v)})"
        case "square":
            return binary("mul", v, v)
        case "round":
            return v
        case "sign":
            return f"clamp({v}, ({vector})-1, ({vector})1)"
        case alg if alg in DIVISIONS:
            return f"{alg.upper()}_INTEGER({v}, {others[0]})"
        case "min" | "max":
            return f"{stage.alg}({v}, {others[0]})"
    return binary(stage.alg, v, others[0])


def _binary(alg: str, dtype: np.dtype, vector: str, a: str, b: str) -> str:
    if alg in _COMPARISONS:
        return f"{a} {_COMPARISONS[alg]} {b} ? ({vector})1 : ({vector})0"
    if dtype == dtypes.S64 and alg in _SATURATING:
        return _SATURATING[alg].format(a, b, vector=vector)
    return f"({a} {_OPERATORS[alg]} {b})"
