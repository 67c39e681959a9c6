"""Arithmetic on dates, times and intervals."""

from compat import ir
from compat import types as t
from compat.errors import ErrorCode
from compat.functions.table import rule
from compat.functions.temporal import held, moments, units
from compat.functions.temporal.gregorian import DAY, MILLISECOND, PICOS_PER_MICRO
from compat.functions.temporal.held import DAYS, MONTHS, TIME, TIMESTAMP, ZONED_TIME, ZONED_TIMESTAMP
from compat.functions.temporal.moments import long, step, times
from compat.spark.literals import fail_as
from compat.spark.sql import Sql, Value, let, sql
from compat.spark.types import spark_type
from compat.types import Type

MILLIS_PER_DAY = DAY // MILLISECOND
_PICOS_PER_MILLI = MILLISECOND * PICOS_PER_MICRO
_TIMES = (TIME, ZONED_TIME, TIMESTAMP, ZONED_TIMESTAMP)
_MOVES = [(type_, DAYS) for type_ in ("date", *_TIMES)] + [
    (type_, MONTHS) for type_ in ("date", TIMESTAMP, ZONED_TIMESTAMP)
]
_INTERVALS = (DAYS, MONTHS)
_SATURATED = "CASE WHEN isnan({0}) THEN 0L WHEN {0} >= {1} THEN {1} WHEN {0} <= {2} THEN {2} ELSE bigint({0}) END"


def _moved_type(value: ir.Expression, interval: ir.Expression) -> Type:
    """An interval brings its milliseconds."""
    match value.type:
        case t.ZonedTimestamp(precision, zone) if interval.type == t.INTERVAL_DAY:
            return t.ZonedTimestamp(max(precision, 3), zone)
        case t.Temporal(precision) if interval.type == t.INTERVAL_DAY:
            return type(value.type)(max(precision, 3))
    return value.type


def _move(result: Type, value: Value, interval: Value, sign: int) -> Sql:
    amount = times(interval, sign)
    if interval.type == t.INTERVAL_YEAR:
        return units.add("month", amount, value)
    if value.type == t.DATE:
        return let(lambda day, length: _move_date(day, length, sign), value, interval)
    if units.is_time(value):
        picos = sql("{0} + {1} % {2} * {3}", held.time_of_day(value), amount, MILLIS_PER_DAY, _PICOS_PER_MILLI)
        return held.with_time(value, held.within_day(picos))
    return held.moved(result, value, lambda instant, _: moments.add_micros(instant, times(amount, MILLISECOND)))


def _move_date(value: Value, interval: Value, sign: int) -> Sql:
    if interval.constant is not None and interval.constant % MILLIS_PER_DAY == 0:
        return units.add("day", long(sign * interval.constant // MILLIS_PER_DAY), value)
    reason = (
        "Cannot add hour, minutes or seconds to a date"
        if sign > 0
        else "Cannot subtract hour, minutes or seconds from a date"
    )
    refusal = held.unless_null(fail_as(t.BIGINT, ErrorCode.INVALID_FUNCTION_ARGUMENT, reason), value)
    days = sql("IF({0} % {1} != 0, {2}, {0} div {1})", interval, MILLIS_PER_DAY, refusal)
    return units.add("day", times(days, sign), value)


@rule("$add", [f"{type_}, {interval} -> {type_}" for type_, interval in _MOVES], returns=_moved_type)
@held.reads_parts
def _add_interval(result: Type, value: Value, interval: Value) -> Sql:
    return _move(result, value, interval, 1)


@rule(
    "$add",
    [f"{interval}, {type_} -> {type_}" for type_, interval in _MOVES],
    returns=lambda interval, value: _moved_type(value, interval),
)
def _add_to_interval(result: Type, interval: Value, value: Value) -> Sql:
    return _add_interval(result, value, interval)


@rule("$subtract", [f"{type_}, {interval} -> {type_}" for type_, interval in _MOVES], returns=_moved_type)
@held.reads_parts
def _subtract_interval(result: Type, value: Value, interval: Value) -> Sql:
    return _move(result, value, interval, -1)


@rule("$subtract", [f"{type_}, {type_} -> {DAYS}" for type_ in _TIMES])
def _subtract_times(result: Type, left: Value, right: Value) -> Sql:
    def in_millis(difference: Sql, per_milli: int) -> Sql:
        return sql("{0} div {1}", moments.round_to(difference, per_milli), long(per_milli))

    if units.is_time(left):
        return in_millis(sql("{0} - {1}", held.utc_time_of_day(left), held.utc_time_of_day(right)), _PICOS_PER_MILLI)
    read = held.instant if isinstance(left.type, t.ZonedTimestamp) else held.wall_clock
    ends = [moments.micros(read(value)) for value in (left, right)]
    if held.precision_of(left.type) <= 3:
        return sql("({0} - {1}) div 1000", *ends)
    if isinstance(left.type, t.Timestamp):
        return in_millis(sql("{0} - {1}", *ends), MILLISECOND)
    # With zones, Trino rounds the difference of the fractions of a millisecond apart, and away from zero.
    fractions = "(pmod({0}, 1000) - pmod({1}, 1000))"
    return sql(f"({{0}} - {{1}} - {fractions}) div 1000 + {fractions} div 500", *ends)


@rule("$add", [f"{type_}, {type_} -> {type_}" for type_ in _INTERVALS])
def _add_intervals(result: Type, left: Value, right: Value) -> Sql:
    return step(result, "{0} + {1}", int.__add__, left, right)


@rule("$subtract", [f"{type_}, {type_} -> {type_}" for type_ in _INTERVALS])
def _subtract_intervals(result: Type, left: Value, right: Value) -> Sql:
    return step(result, "{0} - {1}", int.__sub__, left, right)


@rule("$negate", [f"{type_} -> {type_}" for type_ in _INTERVALS])
def _negate(result: Type, interval: Value) -> Sql:
    return step(result, "-{0}", int.__neg__, interval)


def _scale(result: Type, interval: Value, operator: str, number: Value, is_invalid: str, *reason: str | Sql) -> Sql:
    refusal = held.unless_null(fail_as(t.DOUBLE, ErrorCode.INVALID_FUNCTION_ARGUMENT, *reason), interval)
    scaled = sql(f"{{0}} {operator} IF({is_invalid}, {{2}}, {{1}})", interval, number, refusal)
    if result == t.INTERVAL_YEAR:
        return sql("CAST({0} AS int)", scaled)
    # Trino stops at the ends of the range.
    return sql(_SATURATED, scaled, long(2**63 - 1), long(-(2**63)))


@rule("$multiply", [f"{type_}, {number} -> {type_}" for type_ in _INTERVALS for number in ("bigint", "double")])
def _multiply(result: Type, interval: Value, number: Value) -> Sql:
    if number.type == t.BIGINT:
        return step(result, f"CAST({{0}} * {{1}} AS {spark_type(result)!s})", int.__mul__, interval, number)
    return let(
        lambda left, right: _scale(result, left, "*", right, "isnan({1})", "Cannot multiply by double NaN"),
        interval,
        number,
    )


@rule("$multiply", [f"{number}, {type_} -> {type_}" for type_ in _INTERVALS for number in ("bigint", "double")])
def _multiply_number(result: Type, number: Value, interval: Value) -> Sql:
    return _multiply(result, interval, number)


@rule("$divide", [f"{type_}, double -> {type_}" for type_ in _INTERVALS])
def _divide(result: Type, interval: Value, number: Value) -> Sql:
    def divide(left: Value, right: Value) -> Sql:
        return _scale(result, left, "/", right, "isnan({1}) OR abs({1}) = 0", "Cannot divide by double ", right)

    return let(divide, interval, number)
