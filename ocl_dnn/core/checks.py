"""Checks on plain parameters. Each returns the clean value or names the argument."""

import math
import operator
from collections.abc import Collection
from numbers import Real
from typing import Any

import numpy as np

from .errors import InvalidArgument


def choice(name: str, value: Any, allowed: Collection[str]) -> str:
    if isinstance(value, str):
        for candidate in allowed:
            if candidate == value:
                return candidate
    raise InvalidArgument(f"{name} is {value!r}; it must be one of {', '.join(allowed)}")


def finite(name: str, value: Any, *, minimum: float = -math.inf) -> float:
    number = real(name, value)
    if not math.isfinite(number) or number < minimum:
        bound = f" of at least {minimum:g}" if minimum > -math.inf else ""
        raise InvalidArgument(f"{name} is {value!r}; it must be a finite number{bound}")
    return number


def real(name: str, value: Any) -> float:
    """A number, infinities included."""
    if isinstance(value, np.ndarray | np.generic) and value.ndim == 0:
        value = value.item()
    try:
        if isinstance(value, Real) and not math.isnan(value):
            return float(value)
    except OverflowError:
        pass
    raise InvalidArgument(f"{name} is {value!r}; it must be a number")


def integer(name: str, value: Any, minimum: int, maximum: int) -> int:
    try:
        if not isinstance(value, bool) and minimum <= operator.index(value) <= maximum:
            return operator.index(value)
    except TypeError:
        pass
    raise InvalidArgument(f"{name} is {value!r}; it must be an integer from {minimum} to {maximum}")


def axis(name: str, value: Any, rank: int) -> int:
    """A dim's number; a negative one counts from the end."""
    if not rank:
        raise InvalidArgument(f"{name} is {value!r}, but the tensor has no dims")
    return integer(name, value, -rank, rank - 1) % rank


def several(name: str, value: Any, count: int) -> tuple[Any, ...]:
    """`count` items, or one value that stands for all. The items are not checked."""
    items = tuple(value) if np.iterable(value) and not isinstance(value, str) else (value,) * count
    if len(items) != count:
        raise InvalidArgument(f"{name} is {value!r}; it must be one value, or {count} of them")
    return items


def integers(name: str, value: Any, count: int, minimum: int, maximum: int) -> tuple[int, ...]:
    return tuple(integer(name, item, minimum, maximum) for item in several(name, value, count))


def flag(name: str, value: Any) -> bool:
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise InvalidArgument(f"{name} is {value!r}; it must be True or False")
