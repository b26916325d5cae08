"""Post-op chains: their stages, and the type of the running value after each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import dtypes
from .desc import NumberDesc, OperandDesc
from .eltwise import CLIPS, Function
from .errors import InvalidArgument

MAX_POST_OPS = 64
MAX_POST_OPS_WITH_TENSORS = 32

COMPARISONS = ("ge", "gt", "le", "lt", "eq", "ne")
DIVISIONS = ("div_trunc", "mod", "fmod")  # those that are exact on integers
BITWISE = ("and", "or", "xor")
BINARY_ALGS = ("add", "sub", "mul", "div", "min", "max", *COMPARISONS, "prelu", "pow", *DIVISIONS, *BITWISE)
# What each kind of stage calls its operands.
ROLES = {
    "eltwise": (),
    "gradient": ("src",),
    "gradient_from_dst": ("dst",),
    "binary": ("operand",),
    "where": ("condition", "other"),
    "sum": ("scale", "zero_point"),
    "dequantize": ("scale", "zero_point"),
    "quantize": ("scale", "zero_point"),
    "cast": (),  # a store and a load, where compile() has fused two calls
}


class Stage(NamedTuple):
    """One step's structure, without its operands."""

    kind: str
    alg: str = ""
    parameters: tuple[float, ...] = ()
    old_dtype: np.dtype | None = None  # how a sum reads the bits of dst, or what a cast stores

    def __str__(self) -> str:
        if self.kind == "cast":
            return str(self.old_dtype)
        name = str(Function(self.alg, self.parameters)) if self.alg else self.kind
        return f"{name}'" if self.kind.startswith("gradient") else name


class PostOp(NamedTuple):
    """What the functions of `ocl_dnn.post` return."""

    stages: tuple[Stage, ...]
    operands: tuple[Any, ...] = ()


def unpack(post_ops: Any) -> tuple[tuple[tuple[Stage, ...], ...], list[Any]]:
    """Split a call's `post_ops` into their structure and their operands."""
    if isinstance(post_ops, PostOp):
        post_ops = (post_ops,)
    structure, operands = [], []
    try:
        for post_op in post_ops:
            structure.append(post_op.stages)
            operands += post_op.operands
            if len(structure) > MAX_POST_OPS:
                raise InvalidArgument(f"post_ops has more than the limit of {MAX_POST_OPS} stages")
    except (AttributeError, TypeError) as error:
        raise InvalidArgument("post_ops must be a list of stages made by ocl_dnn.post") from error
    return tuple(structure), operands


class Value(NamedTuple):
    """The running value's type: a float, or an exact integer within bounds."""

    dtype: np.dtype
    bounds: tuple[int, int] | None = None

    @staticmethod
    def integer(*reached: int) -> "Value":
        """The narrower of int32 and int64 that holds what is reached. Only int64 ever saturates."""
        for dtype in (dtypes.S32, dtypes.S64):
            low, high = dtypes.integer_range(dtype)
            if low <= min(reached) and max(reached) <= high:
                return Value(dtype, (min(reached), max(reached)))
        return Value(dtypes.S64, (low, high))

    @staticmethod
    def of(operand: OperandDesc, real: np.dtype) -> "Value":
        if dtypes.is_float(operand.dtype):
            return Value(real)
        bounds = operand.bounds if isinstance(operand, NumberDesc) else None
        return Value.integer(*bounds or dtypes.integer_range(operand.dtype))


class Step(NamedTuple):
    """A stage with its named operands. It converts them and the running value to `value.dtype`, and computes in it."""

    stage: Stage
    operands: dict[str, OperandDesc]
    value: Value


@dataclass(frozen=True)
class Chain:
    first: Value  # what the primitive hands over
    real: np.dtype  # the float type that the value takes once it is no integer
    stages: tuple[Stage, ...] = ()
    operand_descs: tuple[OperandDesc, ...] = ()
    dst_dtype: np.dtype = dtypes.F32  # what a sum reads, unless it names another

    def steps(self) -> tuple[Step, ...]:
        return self._steps

    @cached_property
    def _steps(self) -> tuple[Step, ...]:
        return tuple(self._typed_stages())

    def _typed_stages(self) -> Iterator[Step]:
        value, descs = self.first, iter(self.operand_descs)
        for place, stage in enumerate(self.stages):
            operands = {f"op{place}_{role}": next(descs) for role in ROLES[stage.kind]}
            involved = [value, *(Value.of(operand, self.real) for operand in operands.values())]
            if stage.kind == "sum":
                involved.append(Value.of(NumberDesc(self.old_dtype(stage)), self.real))
            bounds = [part.bounds for part in involved if part.bounds]
            reached = _reached(stage, bounds) if len(bounds) == len(involved) else None
            if stage.kind == "cast":
                value = Value.of(NumberDesc(self.old_dtype(stage)), self.real)
            elif reached is None:
                if stage.alg in BITWISE:
                    raise InvalidArgument(f"{stage.alg} takes integers and bools, but one of its sides is a float")
                value = Value(self.real)
            else:
                holds_all = Value.integer(*reached, *(bound for pair in bounds for bound in pair))
                value = Value(holds_all.dtype, Value.integer(*reached).bounds)
            yield Step(stage, operands, value)

    def old_dtype(self, stage: Stage) -> np.dtype:
        return self.dst_dtype if stage.old_dtype is None else stage.old_dtype

    @property
    def operands(self) -> dict[str, OperandDesc]:
        return {name: desc for step in self.steps() for name, desc in step.operands.items()}

    @property
    def last(self) -> Value:
        return [self.first, *(step.value for step in self.steps())][-1]

    @property
    def reads_dst(self) -> bool:
        return any(stage.kind == "sum" for stage in self.stages)

    def __str__(self) -> str:
        return ",".join(map(str, self.stages))


def _reached(stage: Stage, bounds: Sequence[tuple[int, int]]) -> list[int] | None:
    """Integers that bound all that an all-integer stage computes, or None if the stage is not exact on integers."""
    values = bounds[0]
    if stage.kind == "eltwise":
        return _reached_by_function(stage, *values)
    if stage.kind == "sum":
        shifted = [old - zero_point for old in bounds[3] for zero_point in bounds[2]]
        terms = [0, *shifted, *(scale * term for scale in bounds[1] for term in shifted)]
        return [*terms, *(value + term for value in values for term in terms)]
    if stage.kind == "where":
        return [*values, *bounds[2]]
    if stage.kind != "binary" or stage.alg in ("div", "pow"):
        return None
    if stage.alg in COMPARISONS:
        return [0, 1]
    largest = max(max(-low, high) for low, high in bounds)
    if stage.alg in DIVISIONS:
        return [-largest, largest]
    if stage.alg in BITWISE:
        limit = 1 << max(bound.bit_length() if bound >= 0 else (~bound).bit_length() for bound in (*values, *bounds[1]))
        return [0 if min(values[0], bounds[1][0]) >= 0 else -limit, limit - 1]
    pairs = [(value, operand) for value in values for operand in bounds[1]]
    return {
        "add": [a + b for a, b in pairs],
        "sub": [a - b for a, b in pairs],
        "mul": [a * b for a, b in pairs],
        "min": [min(pair) for pair in pairs],
        "max": [max(pair) for pair in pairs],
        "prelu": [*values, *(a * b for a, b in pairs)],
    }[stage.alg]


def _reached_by_function(stage: Stage, low: int, high: int) -> list[int] | None:
    finite = [parameter for parameter in stage.parameters if math.isfinite(parameter)]
    if not all(parameter.is_integer() and abs(parameter) < 2**63 for parameter in finite):
        return None
    constants = [int(parameter) for parameter in finite]
    if stage.alg in CLIPS:
        return [low, high, *constants] if stage.parameters[0] < math.inf and stage.parameters[1] > -math.inf else None
    if stage.alg in ("relu", "linear"):
        scaled = [low * constants[0], high * constants[0]]
        return [low, high, *constants, *scaled, *(value + sum(constants[1:]) for value in scaled)]
    largest = max(-low, high)
    return {"abs": [0, largest], "square": [0, largest**2], "round": [low, high], "sign": [-1, 1]}.get(stage.alg)
