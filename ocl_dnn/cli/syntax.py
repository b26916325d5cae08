"""The words of a command line: shapes, operands, parameters and chains."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import post
from ..core import checks, dtypes
from ..core.chain import BINARY_ALGS, PostOp
from ..core.desc import as_shape
from ..core.eltwise import DEFAULTS
from ..core.errors import InvalidArgument

_WITH_OPERANDS: dict[str, Callable[..., PostOp]] = {
    "sum": post.sum,
    "quantize": post.quantize,
    "dequantize": post.dequantize,
}


def shape(word: str) -> tuple[int, ...] | None:
    if not re.fullmatch(r"[0-9]{1,18}([x×,][0-9]{1,18})*", word):  # noqa: RUF001
        return None
    return as_shape(int(extent) for extent in re.findall(r"[0-9]+", word))


def number(word: str) -> int | float | None:
    for kind in (int, float):
        try:
            return kind(word)
        except ValueError:
            pass
    return None


def array_file(word: str) -> np.ndarray:
    try:
        array = np.load(word, mmap_mode="r", allow_pickle=False)
    except (OSError, ValueError, EOFError) as error:
        raise InvalidArgument(f"{word!r} is neither a shape such as 8x3x224x224 nor a .npy file: {error}") from error
    if not isinstance(array, np.ndarray):
        raise InvalidArgument(f"{word!r} is an archive of arrays; pass one .npy file")
    return dtypes.host_array(array, word)


def parameter(text: str) -> Any:
    """A number, true or false, a name, or several of them between commas, each of which may be a pair such as 0:1."""
    if "," in text or ":" in text:
        return tuple(tuple(map(parameter, x.split(":"))) if ":" in x else parameter(x) for x in text.split(","))
    value = number(text)
    return {"true": True, "false": False}.get(text.lower(), text) if value is None else value


def chain(text: str, operand: Callable[[str, str], Any]) -> list[PostOp]:
    """Stages between commas, their arguments after colons. `operand(word, stage)` makes those that are no numbers."""
    stages = []
    for word in filter(None, (word.strip() for word in text.split(","))):
        name, *arguments = word.split(":")
        checks.choice("a stage of the chain", name, [*DEFAULTS, *BINARY_ALGS, *_WITH_OPERANDS])
        make = post.eltwise if name in DEFAULTS else _WITH_OPERANDS.get(name, post.binary)
        values: list[Any] = [] if name in _WITH_OPERANDS else [name]
        for argument in arguments:
            if (value := number(argument)) is not None:
                values.append(value)
            else:
                values.append(argument if name in DEFAULTS or len(values) == 2 else operand(argument, name))
        try:
            inspect.signature(make).bind(*values)
        except TypeError as error:
            raise InvalidArgument(f"stage {word!r} of the chain does not fit {name}: {error}") from error
        stages.append(make(*values))
    return stages
