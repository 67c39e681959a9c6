"""Casts from text to dates, times and timestamps.

A pattern checks Trino's grammar, and Spark's more lenient cast then reads what has passed.
"""

from contextlib import suppress
from typing import Any

from compat import types as t
from compat import zones
from compat.errors import ErrorCode, TrinoError
from compat.functions.casts import cast_folder, cast_rule
from compat.functions.table import rule
from compat.functions.temporal import held, moments, zoning
from compat.functions.temporal.gregorian import PICOS_PER_MICRO
from compat.functions.temporal.literals import temporal_literal
from compat.functions.temporal.moments import MICRO_PRECISION, MOMENT, long
from compat.functions.temporal.zoning import whole
from compat.spark.literals import fail_as, string, value_of
from compat.spark.sql import Sql, Value, let, sql
from compat.types import Type

_SPACE = r"\p{javaWhitespace}*+"
_DATE = r"-\d\d?-\d\d?"
_CLOCK = r"\d\d?:\d\d?(?::\d\d?(?:\.\d+)?)?"
_PLAIN_TIMESTAMP = rf"\d{{4}}{_DATE}(?: \d\d?:\d\d?(?::\d\d?(?:\.\d{{1,6}})?)?)?"
# The groups are the date, the clock and the zone.
_TIMESTAMP = rf"{_SPACE}([-+]?\d{{4,}}{_DATE})(?: ({_CLOCK})?+\s*+(\S*+))?{_SPACE}"
_TIME = r"((?:[01]?\d|2[0-3]):[0-5]?\d)(?:(:[0-5]?\d)(?:\.(\d{1,12}))?)?\s*"
_OFFSET = r"(?:([+-])(0\d:[0-5]\d|1[0-3]:[0-5]\d|14:00))?"


def _group(text: Sql, pattern: str, number: int) -> Sql:
    """Empty if the text does not match."""
    return sql("regexp_extract({0}, {1}, {2})", text, whole(pattern), number)


def with_long_year(text: Sql) -> Sql:
    """Spark reads no year of under four digits."""
    return sql("regexp_replace({0}, {1}, '$1000$2-')", text, string(r"^([+-]?)(\d{1,3})-"))


def read_date(text: Sql, space: str = "") -> Sql:
    """NULL if it is no date."""
    return sql("try_cast({0} AS date)", with_long_year(_group(text, rf"{space}([-+]?\d{{1,7}}{_DATE}){space}", 1)))


def _or_refusal(parsed: Sql, type_: Type, text: Value, noun: str) -> Sql:
    refusal = fail_as(type_, ErrorCode.INVALID_CAST_ARGUMENT, f"Value cannot be cast to {noun}: ", text)
    return sql("coalesce({0}, {1})", parsed, held.unless_null(refusal, text))


@cast_folder("varchar", "date, time, timestamp, timestamp with time zone")
def _fold(text: str, source: Type, target: Type) -> Any:
    """What is also a literal of the target type means the same."""
    with suppress(TrinoError):
        found = temporal_literal(target.base.split()[0], text)
        if found.type.base == target.base and held.precision_of(found.type) <= held.precision_of(target):
            return found.value
    return None


@rule("date", "varchar(x) -> date", "Casts to a date")
@cast_rule("varchar", "date")
def _to_date(target: Type, value: Value) -> Sql:
    if value.constant is not None and (days := _fold(value.constant, value.type, target)) is not None:
        return value_of(days, target)
    return let(lambda text: _or_refusal(read_date(text, _SPACE), target, text, "date"), value)


def _plain_clock(text: Value, precision: int) -> Value:
    """The moment of a timestamp in the commonest form, which needs no lambda; else NULL."""
    parsed = sql("IF({0} RLIKE {1}, try_cast({0} AS timestamp), NULL)", text, whole(_PLAIN_TIMESTAMP))
    return moments.rounded(Value(parsed, MOMENT), MICRO_PRECISION, precision)


def _clock(text: Value, precision: int) -> Value:
    """The moment that a timestamp's text shows, whatever its zone; NULL if it is no timestamp."""
    parsed = sql("try_cast(concat({0}, ' ', {1}) AS timestamp)", *(_group(text, _TIMESTAMP, group) for group in (1, 2)))
    clock = moments.rounded(Value(parsed, MOMENT), MICRO_PRECISION, precision)
    if precision == MICRO_PRECISION:
        return moments.add_micros(clock, sql("IF({0} RLIKE {1}, 1, 0)", text, string(r"\.\d{6}[5-9]")))
    if precision > MICRO_PRECISION:
        template = "IF({0} RLIKE {1}, {2}, {3})"
        return Value(sql(template, text, string(r"\.\d{6}0*[1-9]"), zoning.refuse_finer_digits(), clock), MOMENT)
    return clock


def _zone(text: Value, default: Value) -> Value:
    """NULL if the text ends in something else."""

    def find(name: Sql) -> Sql:
        return sql("IF({0} = '', {1}, {2})", name, default, zoning.find_zone(name, zones.TRAILING_OFFSET))

    return Value(let(find, _group(text, _TIMESTAMP, 3)), t.VARCHAR)


@cast_rule("varchar", "timestamp")
def _to_timestamp(target: t.Timestamp, value: Value) -> Sql:
    def past_gap(clock: Value, zone: Value) -> Sql:
        return moments.clock_at(moments.instant_at(clock, zone), zone)

    def read(text: Value) -> Sql:
        general = let(past_gap, _clock(text, target.precision), _zone(text, value_of("UTC", t.VARCHAR)))
        parsed = sql("coalesce({0}, {1})", _plain_clock(text, target.precision), general)
        return held.timestamp(target, _or_refusal(parsed, MOMENT, text, "timestamp"))

    return let(read, value)


@cast_rule("varchar", "timestamp with time zone")
def _to_zoned_timestamp(target: t.ZonedTimestamp, value: Value) -> Sql:
    def place(clock: Value, zone: Value) -> Sql:
        return held.zoned_timestamp(target, held.within_range(moments.instant_at(clock, zone)), zone)

    def read(text: Value) -> Sql:
        return _or_refusal(
            let(place, _clock(text, target.precision), _zone(text, held.session_zone())), target, text, "timestamp"
        )

    if (
        value.constant is not None
        and (local := _fold(value.constant, value.type, t.Timestamp(target.precision))) is not None
    ):
        return place(moments.moment_at(local), held.session_zone())
    return let(read, value)


def _picos(text: Value, pattern: str, precision: int) -> Sql:
    """NULL if the text does not match."""
    clock, seconds, fraction = (_group(text, pattern, group) for group in (1, 2, 3))
    moment = sql("try_cast(concat('1970-01-01 ', nullif({0}, ''), {1}) AS timestamp)", clock, seconds)
    picos = sql(
        "{0} * {1} + CAST(rpad({2}, 12, '0') AS bigint)", moments.micros(moment), long(PICOS_PER_MICRO), fraction
    )
    return held.rounded_time(picos, precision)


@cast_rule("varchar", "time")
def _to_time(target: t.Time, value: Value) -> Sql:
    return let(lambda text: _or_refusal(_picos(text, _TIME, target.precision), target, text, "time"), value)


@cast_rule("varchar", "time with time zone")
def _to_zoned_time(target: t.ZonedTime, value: Value) -> Sql:
    pattern = _SPACE + _TIME + _OFFSET + _SPACE

    def read(text: Value) -> Sql:
        minutes = "CAST(left({1}, 2) AS int) * 60 + CAST(right({1}, 2) AS int)"
        template = f"CASE {{0}} WHEN '+' THEN {minutes} WHEN '-' THEN -({minutes}) ELSE {{2}} END"
        offset = sql(
            template, _group(text, pattern, 4), _group(text, pattern, 5), zoning.present_offset(held.session_zone())
        )
        return _or_refusal(held.zoned_time(_picos(text, pattern, target.precision), offset), target, text, target.base)

    return let(read, value)
