"""Rounding, signs and magnitudes."""

from collections.abc import Callable

from compat import ir
from compat import types as t
from compat.errors import ErrorCode
from compat.functions.numeric.arithmetic import FLOATS, INFINITY, INTEGERS, divide_doubles, each
from compat.functions.numeric.casts import SHORT_DECIMAL_DIGITS, nearest_integer
from compat.functions.numeric.decimals import (
    NEGATABLE_DIGITS,
    as_type,
    decimal_type,
    negate_decimal,
    power_of_ten,
    whole_digits,
)
from compat.functions.table import Topic, rule
from compat.spark.literals import fail_as, value_of
from compat.spark.sql import Sql, Value, clause, join, let, sql
from compat.types import Type

scalar = Topic(__name__).scalar

_DECIMAL = "decimal(p,s) -> decimal(rp,0)"
_ALL_WHOLE = "4503599627370496D"  # From here on, no double has a fraction.
_MOST_BIGINT_ZEROS = 18
_ROUND = "The nearest number with that many decimal places, halves going away from zero"
_TRUNCATE = "The number without its further decimal places"


def _rounded_type(value: ir.Expression) -> t.Decimal:
    source = decimal_type(value)
    return t.Decimal(whole_digits(source) + min(source.scale, 1), 0)


def _truncated_type(value: ir.Expression) -> t.Decimal:
    return t.Decimal(max(1, whole_digits(decimal_type(value))), 0)


def _carried_type(value: ir.Expression, places: ir.Expression) -> t.Decimal:
    source = decimal_type(value)
    return t.Decimal(min(t.MAX_DECIMAL_PRECISION, source.precision + 1), source.scale)


def _whole(integer: str) -> str:
    """Spark rounds a double to a bigint, which has neither its range nor a negative zero."""
    return f"CAST(IF(abs({{0}}) < {_ALL_WHOLE}, abs(CAST({integer} AS double)) * signum({{0}}), {{0}}) AS {{type}})"


for _names, _function, _description in (
    ("ceiling ceil", "ceil", "The least whole number that is not smaller"),
    ("floor", "floor", "The greatest whole number that is not larger"),
):
    scalar(_names, each("N -> N", INTEGERS), "{0}", _description)
    scalar(_names, each("N -> N", FLOATS), _whole(f"{_function}({{0}})"), _description)
    scalar(_names, _DECIMAL, f"CAST({_function}({{0}}) AS {{type}})", _description, returns=_rounded_type)

scalar("abs", each("N -> N", INTEGERS), "abs({0})", "Absolute value", can_fail=True)
scalar("abs", each("N -> N", FLOATS), "abs({0})", "Absolute value")
scalar("sign", each("N -> N", (*INTEGERS, *FLOATS)), "CAST(signum({0}) AS {type})", "-1, 0 or 1, by the sign")
scalar("sign", "decimal(p,s) -> decimal(1,0)", "CAST(CAST(signum({0}) AS int) AS {type})", "-1, 0 or 1, by the sign")
scalar("truncate", each("N -> N", FLOATS), _whole("CAST({0} AS bigint)"), _TRUNCATE)
scalar("truncate", _DECIMAL, "CAST({0} - {0} % 1BD AS {type})", _TRUNCATE, returns=_truncated_type)
scalar("round", each("N -> N", INTEGERS), "{0}", _ROUND)
scalar("round", _DECIMAL, "CAST(round({0}) AS {type})", _ROUND, returns=_rounded_type)


@rule("abs", "decimal(p,s) -> decimal(p,s)", "Absolute value", can_fail=False)
def _abs_decimal(result: t.Decimal, value: Value) -> Sql:
    if result.precision <= NEGATABLE_DIGITS:
        return sql("abs({0})", value)
    return let(lambda number: sql("greatest({0}, {1})", number, negate_decimal(result, number)), value)


def _by_places(value: Value, places: Value, effective: range, convert: Callable[[Value, int], Sql]) -> Sql:
    """Spark takes only a constant for the places. All beyond an end of `effective` act as that end does."""
    if places.constant is not None:
        return convert(value, min(max(places.constant, effective[0]), effective[-1]))

    def choose(number: Value, count: Value) -> Sql:
        branches = [clause("WHEN {0} <= {1} THEN {2}", count, one, convert(number, one)) for one in effective[:-1]]
        last = clause("WHEN {0} IS NOT NULL THEN {1}", count, convert(number, effective[-1]))
        return clause("CASE {0} END", join([*branches, last], " "))

    return let(choose, value, places)


@rule("round", each("N, integer -> N", INTEGERS), _ROUND)
def _round_integer(result: Type, value: Value, places: Value) -> Sql:
    def convert(number: Value, count: int) -> Sql:
        wide = as_type(number, t.BIGINT)
        if count < -_MOST_BIGINT_ZEROS:
            failure = fail_as(t.BIGINT, ErrorCode.NUMERIC_VALUE_OUT_OF_RANGE, "numerical overflow: ", number)
            return sql("IF({0} IS NULL, {0}, {1})", wide, failure)
        return sql("round({0}, {1})", wide, count) if count else wide

    return as_type(_by_places(value, places, range(-_MOST_BIGINT_ZEROS - 1, 1), convert), result)


@rule("round", "decimal(p,s), integer -> decimal(rp,s)", _ROUND, returns=_carried_type)
def _round_decimal(result: t.Decimal, value: Value, places: Value) -> Sql:
    source = decimal_type(value)
    # Trino cannot drop more than 38 digits from a long decimal.
    is_long, too_far = result.precision > SHORT_DECIMAL_DIGITS, source.scale - t.MAX_DECIMAL_PRECISION - 1

    def convert(number: Value, count: int) -> Sql:
        if is_long and count == too_far:
            failure = fail_as(result, ErrorCode.NUMERIC_VALUE_OUT_OF_RANGE, "decimal overflow: ", number)
            return sql("IF({0} IS NULL, NULL, {1})", number, failure)
        if count < -whole_digits(source):
            return as_type(sql("{0} * 0BD", number), result)
        return as_type(sql("round({0}, {1})", number, count), result)

    return _by_places(
        value, places, range(too_far if is_long else -whole_digits(source) - 1, source.scale + 1), convert
    )


@rule("truncate", "decimal(p,s), integer -> decimal(p,s)", _TRUNCATE, can_fail=False)
def _truncate_decimal(result: t.Decimal, value: Value, places: Value) -> Sql:
    def convert(number: Value, count: int) -> Sql:
        if count == -whole_digits(result):
            return as_type(sql("{0} * 0BD", number), result)
        return as_type(sql("{0} - {0} % {1}", number, power_of_ten(-count)), result)

    return _by_places(value, places, range(-whole_digits(result), result.scale + 1), convert)


@rule("round", each("N -> N", FLOATS) + each("N, integer -> N", FLOATS), _ROUND, can_fail=False)
def _round_floating(result: Type, value: Value, places: Value | None = None) -> Sql:
    """Trino scales, rounds and scales back in binary, where Spark would round the printed digits."""

    def convert(number: Value, factor: Value) -> Sql:
        nearest = nearest_integer(sql("abs({0}) * {1}", number, factor))
        return clause(
            f"CASE WHEN abs({{0}}) * {{1}} < {_ALL_WHOLE} THEN IF({{0}} < 0D, -1D, 1D) * {{2}} "
            f"WHEN abs({{0}}) * {{1}} < {INFINITY} THEN {{0}} * {{1}} / {{1}} WHEN {{1}} IS NOT NULL THEN {{0}} END",
            number,
            factor,
            divide_doubles(as_type(nearest, t.DOUBLE), factor),
        )

    if places is None or places.constant is not None:
        factor = value_of(float(f"1e{places.constant if places else 0}"), t.DOUBLE)
    else:
        factor = as_type(sql("concat('1E', CAST({0} AS string))", places), t.DOUBLE)
    return as_type(Value(let(convert, as_type(value, t.DOUBLE), factor), t.DOUBLE), result)
