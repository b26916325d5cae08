"""What the twins share: a call's problem and host operands, and the chain."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np

from ..core import dtypes
from ..core.chain import DIVISIONS, Stage, unpack
from ..core.desc import NUMBER_TYPES, dense_desc, describe_number
from ..core.eltwise import CLIPS
from ..core.problems.base import Call, Problem, operand_name
from .functions import FORWARD, SLOPE, SLOPE_FROM_DST, times

P = TypeVar("P", bound=Problem)

_BINARY: dict[str, Callable[..., np.ndarray]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
    "pow": np.power,
    "div_trunc": lambda a, b: np.trunc(a / b),
    "mod": np.mod,
    "fmod": np.fmod,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}


class Evaluation(Generic[P]):
    """Takes what `dispatch` takes. `operands` holds the problem's inputs and the chain's, by name."""

    def __init__(
        self,
        build: Callable[..., P],
        parameters: tuple[Any, ...],
        inputs: tuple[Any, ...],
        post_ops: Any = (),
        dtype: Any = None,
        layout: Any = None,
        out: Any = None,
        numbers_from: int | None = None,
    ) -> None:
        structure, post_operands = unpack(() if post_ops is None else post_ops)
        count = len(inputs)
        first_number = count if numbers_from is None else numbers_from
        described = [
            _describe(value, operand_name(build, place, count), may_be_number=place >= first_number)
            for place, value in enumerate((*inputs, *post_operands))
        ]
        descs = tuple(desc for _, desc in described)
        self._old, out_desc = _describe(out, "out", may_be_number=False)
        if out_desc and isinstance(layout, str):
            out_desc = dense_desc(out_desc.shape, out_desc.dtype, layout)
        call = Call(descs[:count], structure, descs[count:], dtype, layout, getattr(out, "desc", out_desc))
        self.problem = build(call, *parameters)
        values = (value for value, desc in described if desc is not None)
        self.operands: dict[str, np.ndarray] = {
            name: value.reshape(desc.shape)  # a problem may view a parameter so that it broadcasts
            for (name, desc), value in zip(self.problem.operands.items(), values, strict=False)
        }

    def floats(self, name: str) -> np.ndarray:
        """An operand as a kernel loads it, then widened."""
        return self._rounded(self.operands[name])

    def values(self, name: str) -> np.ndarray:
        """An operand as the chain's first value: an integer, or else as `floats` gives it."""
        return self.operands[name] if self.problem.chain.first.bounds else self.floats(name)

    def finish(self, value: np.ndarray) -> np.ndarray:
        """Run the chain on the primitive's result, and round it to dst's dtype."""
        chain = self.problem.chain
        with np.errstate(all="ignore"):
            for stage, names, result in chain.steps():
                operands = [self.operands[name] for name in names]
                if stage.kind == "sum":
                    operands.append(self._old.view(chain.old_dtype(stage)))
                if stage.kind == "cast":
                    value = dtypes.convert(np.asarray(value), chain.old_dtype(stage))
                elif result.bounds:
                    value = _integer_stage(stage, result.dtype, value, operands)
                else:
                    parameters = tuple(self._rounded(np.array(stage.parameters)))
                    value = value if value.dtype == dtypes.F64 else self._rounded(value)
                    value = _stage(stage, parameters, value, [self._rounded(operand) for operand in operands])
                    value = np.asarray(value, dtypes.F64)
        return dtypes.convert(np.broadcast_to(value, self.problem.dst.shape), self.problem.dst.dtype).copy()

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        return dtypes.convert(values, self.problem.chain.real).astype(dtypes.F64)


def host_value(value: Any, name: str) -> np.ndarray:
    return dtypes.host_array(_fetched(value) if hasattr(value, "base_data") else value, name)


def _describe(value: Any, name: str, may_be_number: bool) -> tuple[Any, Any]:
    if value is None:
        return None, None
    if may_be_number and isinstance(value, NUMBER_TYPES):
        number, desc = describe_number(value)
        return np.array(number), desc
    array = host_value(value, name)
    dtype = dtypes.as_dtype(array.dtype, f"the dtype of {name}")
    return array.astype(dtype, copy=False), dense_desc(array.shape, dtype)


def _fetched(array: Any) -> np.ndarray:
    """A pyopencl array's values. Its own get() refuses strides with gaps."""
    if not array.size:
        return np.empty(array.shape, array.dtype)
    whole = type(array)(array.queue, array.base_data.size, np.uint8, data=array.base_data, events=array.events)
    return np.ndarray(array.shape, array.dtype, whole.get(), array.offset, array.strides)


def _stage(stage: Stage, parameters: tuple[Any, ...], value: np.ndarray, operands: list[np.ndarray]) -> np.ndarray:
    match stage.kind, operands:
        case "eltwise", []:
            return FORWARD[stage.alg](value, *parameters)
        case "gradient" | "gradient_from_dst", [saved]:
            slope = (SLOPE if stage.kind == "gradient" else SLOPE_FROM_DST)[stage.alg](saved, *parameters)
            return value * np.where(np.isnan(saved), saved, slope)
        case "binary", [slope] if stage.alg == "prelu":
            return np.where(value > 0, value, times(slope, value))
        case "binary", [operand]:
            return _BINARY[stage.alg](value, operand)
        case "where", [condition, other]:
            return np.where(condition != 0, value, other)
        case "sum", [scale, zero_point, old]:
            return value + np.where(scale == 0, 0, scale * (old - zero_point))
        case "dequantize", [scale, zero_point]:
            return scale * (value - zero_point)
        case "quantize", [scale, zero_point]:
            return value / scale + zero_point
    raise AssertionError(stage)


def _integer_stage(stage: Stage, dtype: np.dtype, value: np.ndarray, operands: list[np.ndarray]) -> np.ndarray:
    """Exact. What may not fit int32 is computed on Python's integers, and saturates at int64."""
    low, high = dtypes.integer_range(dtypes.S64)
    exact = np.int64 if dtype == dtypes.S32 else object
    v, *others = (np.atleast_1d(array).astype(np.int64).astype(exact) for array in (value, *operands))
    constants = [int(min(max(parameter, low), high)) for parameter in stage.parameters]

    def saturated(array: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(array, low), high)

    if stage.kind == "sum":
        result = v + saturated(others[0] * saturated(others[2] - others[1]))
    elif stage.kind == "where":
        result = np.where(others[0] != 0, v, others[1])
    elif stage.alg in ("relu", "prelu"):
        result = np.where(v > 0, v, v * [*others, *constants][0])
    elif stage.alg in DIVISIONS:
        result = _integer_division(stage.alg, v, others[0])
    elif stage.kind == "binary":
        result = _BINARY[stage.alg](v, others[0]).astype(exact)
    elif stage.alg in CLIPS:
        result = np.minimum(np.maximum(v, constants[0]), constants[1])
    elif stage.alg == "linear":
        result = saturated(v * constants[0]) + constants[1]
    else:
        result = {"abs": abs(v), "square": v * v, "round": v, "sign": np.sign(v)}[stage.alg]
    shape = np.broadcast_shapes(value.shape, *(operand.shape for operand in operands))
    return saturated(result).astype(np.int64).reshape(shape)


def _integer_division(alg: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    divisor = np.where(b == 0, 1, b)
    quotient = a // divisor if alg == "mod" else abs(a) // abs(divisor) * np.sign(a) * np.sign(divisor)
    return np.where(b == 0, 0, quotient if alg == "div_trunc" else a - quotient * divisor)
