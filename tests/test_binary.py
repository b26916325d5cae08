"""The binary operations, on floats at their edges and on integers, exactly."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from support import assert_close, check, random

import ocl_dnn as dnn

UFUNCS = {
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
    "prelu": lambda x, slope: np.where(x > 0, x, np.where((slope == 0) & (x == -np.inf), 0, slope * x)),
}
ON_INTEGERS = {
    "div_trunc": lambda a, b: b and int(Fraction(a, b)),
    "mod": lambda a, b: b and a % b,
    "fmod": lambda a, b: b and a - b * int(Fraction(a, b)),
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}


def all_pairs(values):
    return [side.ravel() for side in np.meshgrid(values, values)]


@pytest.mark.parametrize("alg", UFUNCS)
def test_floats_give_numpys_values(alg):
    a, b = all_pairs(np.float32([np.nan, np.inf, -np.inf, 0, 1, -1, 3, 3e38, *random((24,))]))
    with np.errstate(all="ignore"):
        want = UFUNCS[alg](a, b)
    np.testing.assert_array_equal(dnn.binary(a, b, alg).numpy(), want, strict=True)
    np.testing.assert_array_equal(dnn.reference.binary(a, b, alg), want, strict=True)


@pytest.mark.parametrize(
    ("dtype", "alg"),
    [
        *((np.int32, alg) for alg in UFUNCS if alg != "div"),
        *((dtype, alg) for dtype in (np.int8, np.uint8, np.int64) for alg in ("add", "sub", "mul")),
    ],
)
def test_integers_are_exact_and_saturate(dtype, alg):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    a, b = all_pairs(np.array([low, low + 1, 0, 1, 3, high // 3, high - 1, high], dtype))
    want = UFUNCS[alg](a.astype(object), b.astype(object))
    want = want if want.dtype == bool else np.clip(want, low, high).astype(dtype)
    assert_close(dnn.binary(a, b, alg), want)
    assert_close(dnn.reference.binary(a, b, alg), want)


@pytest.mark.parametrize(("alg", "dtype"), list(zip(ON_INTEGERS, [np.int64, np.int32, np.int8] * 2, strict=True)))
def test_integer_divisions_and_bits(alg, dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    a, b = all_pairs(np.array([low, low + 1, -7, -1, 0, 1, 3, high // 3, high], dtype))
    want = np.array([min(ON_INTEGERS[alg](int(x), int(y)), high) for x, y in zip(a, b, strict=True)], dtype)
    assert_close(dnn.binary(a, b, alg), want)
    assert_close(dnn.reference.binary(a, b, alg), want)


@pytest.mark.parametrize(("alg", "dtype"), [("pow", "f8"), ("div_trunc", "f4"), ("mod", "f4"), ("fmod", "f8")])
def test_powers_and_divisions_of_floats(alg, dtype):
    assert check("binary", *all_pairs(np.array([np.nan, np.inf, -np.inf, 0, 1, -1, 3, *random((12,))], dtype)), alg)


def test_floats_have_no_bits():
    with pytest.raises(dnn.InvalidArgument, match="xor takes integers and bools"):
        dnn.binary(np.int32([1]), 1.5, "xor", dtype=np.int32)


def test_an_exact_quotient_is_exact(engine):
    divisors = np.arange(1, 2049, dtype=np.float32)
    quotients = abs(random(divisors.shape, np.int32)).astype(np.float32)
    np.testing.assert_array_equal(dnn.binary(quotients * divisors, divisors, "div"), quotients)


def test_float16_needs_no_extension(engine):
    assert dnn.binary(np.float16([1, 2]), np.float16([1, 2]), "add").numpy().tolist() == [2, 4]


def test_both_sides_broadcast_over_six_dims(engine):
    assert check("binary", random((2, 1, 3, 1, 5, 1)), random((3, 1, 2, 1, 7), np.int8), "sub")


@pytest.mark.parametrize("operand", [(1, 1), (3, 1), (1, 0), (3, 0)], ids=str)
def test_operands_at_every_place_of_a_row_that_vectors_cross(engine, operand):
    for row in 3, 17, 49:
        assert check("binary", random((2, 3, row), np.float16), random((operand[0], operand[1] or row)), "add")


def test_padding_stays_zero_after_zero_by_zero(engine):
    ones = dnn.asarray(np.ones((1, 3, 1, 1), np.float32), layout="nChw4c")
    assert dnn.binary(ones, ones, "div").raw().view(np.float32).tolist() == [1, 1, 1, 0]
