"""Functions of time zones, the present and Unix time."""

from collections.abc import Callable
from functools import cache

from compat import ir, zones
from compat import types as t
from compat.errors import ErrorCode, not_supported
from compat.functions.table import rule
from compat.functions.temporal import gregorian, held, moments
from compat.functions.temporal.gregorian import MILLISECOND, MINUTE
from compat.functions.temporal.held import (
    DAYS,
    PICOS_PER_MINUTE,
    TIMESTAMP,
    ZONED_MILLIS_BITS,
    ZONED_TIME,
    ZONED_TIMESTAMP,
)
from compat.functions.temporal.literals import FINER_THAN_MICROS, clock_reading
from compat.functions.temporal.moments import long
from compat.spark.literals import fail, fail_as, string, value_of
from compat.spark.sql import COMPILATION, Sql, Value, let, sql, timed_environment
from compat.types import Type

_BAD_ARGUMENT = ErrorCode.INVALID_FUNCTION_ARGUMENT
_MILLIS_PER_MINUTE = MINUTE // MILLISECOND
_INSTANT = "timestamp(3) with time zone"


def whole(pattern: str) -> Sql:
    """A pattern that must match all of a text."""
    return string(rf"\A(?:{pattern})\z")


def offset_text(minutes: Sql, separator: str = ":") -> Sql:
    hours, rest = "CAST(abs({0}) div 60 AS string)", "CAST(abs({0}) % 60 AS string)"
    return sql(f"concat(IF({{0}} < 0, '-', '+'), lpad({hours}, 2, '0'), '{separator}', lpad({rest}, 2, '0'))", minutes)


def offset_zone(minutes: Sql) -> Value:
    """NULL if Trino has no zone with that offset."""

    def name(bound: Sql) -> Sql:
        template = "CASE WHEN {0} = 0 THEN 'UTC' WHEN {0} BETWEEN -{1} AND {1} THEN {2} END"
        return sql(template, bound, zones.MAX_OFFSET_MINUTES, offset_text(bound))

    return Value(let(name, minutes), t.VARCHAR)


@cache
def _region_list() -> Sql:
    return string(f" {' '.join(sorted(zones.regions()))} ")


def find_zone(name: Sql, offsets: str = zones.NAMED_OFFSET) -> Sql:
    """What `zones.find_zone` gives. `name` is written several times."""
    hours, minutes = (
        sql("CAST('0' || regexp_extract({0}, {1}, {2}) AS int)", name, string(zones.OFFSET_DIGITS), group)
        for group in (1, 2)
    )
    total = sql("IF({0} RLIKE {1}, -1, 1) * ({2} * 60 + {3})", name, string(zones.WESTWARD), hours, minutes)
    is_region = sql("contains({1}, concat(' ', {0}, ' ')) AND NOT contains({0}, ' ')", name, _region_list())
    return sql(
        "CASE WHEN {0} RLIKE {1} THEN 'UTC' WHEN {0} RLIKE {2} THEN {3} WHEN {4} THEN {0} END",
        *(name, whole(zones.UTC_NAMES), whole(offsets), offset_zone(total), is_region),
    )


def _known_zone(zone: ir.Expression | None) -> str | None:
    """The zone of a constant name or interval, if there is one."""
    if not isinstance(zone, ir.Literal) or zone.value is None:
        return None
    if zone.type != t.INTERVAL_DAY:
        return zones.find_zone(zone.value)
    minutes, rest = divmod(zone.value, _MILLIS_PER_MINUTE)
    return None if rest else zones.find_zone(zones.offset_text(minutes))


def _interval_minutes(interval: Value) -> Sql:
    refusal = fail(_BAD_ARGUMENT, "Invalid time zone offset interval: interval contains seconds")
    return sql("IF({0} % {1} != 0, {2}, {0} div {1})", interval, _MILLIS_PER_MINUTE, refusal)


def _zone_at_offset(minutes: Sql) -> Sql:
    return let(
        lambda bound: sql(
            "coalesce({0}, {1})", offset_zone(bound), fail(_BAD_ARGUMENT, "Invalid offset minutes ", bound)
        ),
        minutes,
    )


def _invalid_zone(name: Value) -> Sql:
    return fail(_BAD_ARGUMENT, "'", name, "' is not a valid time zone")


def _in_zone(
    build: Callable[[Value, Value], Sql], value: Value, zone: Value, refuse: Callable[[Value], Sql] = _invalid_zone
) -> Sql:
    """`build(value, name)` with the checked name of the zone that a varchar or an interval stands for."""
    if known := _known_zone(zone.node):
        return build(value, value_of(known, t.VARCHAR))

    def checked(bound: Value, given: Value) -> Sql:
        if given.type == t.INTERVAL_DAY:
            name = _zone_at_offset(_interval_minutes(given))
        else:
            name = sql("coalesce({0}, {1})", find_zone(given), refuse(given))
        return held.unless_null(let(lambda one: build(bound, one), Value(name, t.VARCHAR)), bound, given)

    return let(checked, value, zone)


def _rezoned_type(value: ir.Expression, zone: ir.Expression) -> Type:
    return t.ZonedTimestamp(held.precision_of(value.type), _known_zone(zone))


@rule(
    "at_timezone $at_time_zone",
    [f"{ZONED_TIMESTAMP}, {zone} -> {ZONED_TIMESTAMP}" for zone in ("varchar(x)", DAYS)],
    "The same instant in another zone",
    returns=_rezoned_type,
)
def _at_timezone(result: Type, value: Value, zone: Value) -> Sql:
    return _in_zone(lambda instant, name: held.zoned_timestamp(result, instant, name), held.instant(value), zone)


def present_offset(zone: Value) -> Sql:
    """In minutes, at the start of the query."""
    return held.whole_minutes(moments.offset(moments.moment_at(gregorian.micros_of(timed_environment().start)), zone))


@rule(
    "$at_time_zone",
    [f"{ZONED_TIME}, {zone} -> {ZONED_TIME}" for zone in ("varchar(x)", DAYS)],
    volatility=ir.Volatility.CLOCK,
)
def _time_at_zone(result: Type, value: Value, zone: Value) -> Sql:
    def shift(time: Value, name: Value) -> Sql:
        offset = present_offset(name)
        picos = sql("{0} + {1} * {2}", held.utc_time_of_day(time), offset, long(PICOS_PER_MINUTE))
        return held.zoned_time(held.within_day(picos), offset)

    return _in_zone(shift, value, zone)


@rule(
    "with_timezone",
    f"{TIMESTAMP}, varchar(x) -> {ZONED_TIMESTAMP}",
    "The instant at which a zone's clocks show a timestamp",
    returns=_rezoned_type,
)
def _with_timezone(result: Type, value: Value, zone: Value) -> Sql:
    def place(clock: Value, name: Value) -> Sql:
        return held.zoned_timestamp(result, held.within_range(moments.converted_instant_at(clock, name)), name)

    return _in_zone(place, held.wall_clock(value), zone)


@rule(
    "timezone",
    [f"{type_} -> varchar" for type_ in (ZONED_TIME, ZONED_TIMESTAMP)],
    "The name of the zone",
    can_fail=False,
)
def _timezone(result: Type, value: Value) -> Sql:
    if isinstance(value.type, t.ZonedTime):
        return offset_text(held.offset_minutes(value))
    zone = held.zone_of(value)
    return zone if zone.constant is None else held.unless_null(zone, value)


@rule("current_timezone", "-> varchar", "The session's time zone", can_fail=False)
def _current_timezone(result: Type) -> Sql:
    return held.session_zone()


@rule("now", f"-> {_INSTANT}", "The start of the query", can_fail=False, volatility=ir.Volatility.CLOCK)
@rule("current_date", "-> date", "The date at the start of the query", can_fail=False, volatility=ir.Volatility.CLOCK)
def _now(result: Type) -> Sql:
    return value_of(clock_reading(result, timed_environment()), result)


def _unix_instant(seconds: Value) -> Value:
    millis = sql("nanvl({0}, 0D) * 1000 + 0.5D", seconds)
    refusal = fail_as(t.BIGINT, _BAD_ARGUMENT, "Millis overflow")
    limit = long(2 ** (ZONED_MILLIS_BITS - 1))
    return moments.from_micros(sql("IF(abs({0}) >= {1}, {2}, floor({0}) * 1000)", millis, limit, refusal))


_FROM_UNIXTIME = "The instant a number of seconds after 1970 began"


@rule("from_unixtime", f"double -> {_INSTANT}", _FROM_UNIXTIME)
def _from_unixtime(result: Type, seconds: Value) -> Sql:
    return _unix_instant(seconds)


@rule(
    "from_unixtime",
    f"double, varchar(x) -> {_INSTANT}",
    _FROM_UNIXTIME,
    returns=lambda seconds, zone: t.ZonedTimestamp(3, _known_zone(zone)),
)
def _from_unixtime_in_zone(result: Type, seconds: Value, zone: Value) -> Sql:
    def refuse(name: Value) -> Sql:
        unknown = fail(ErrorCode.NOT_SUPPORTED, "Time zone not supported: ", name)
        return sql("IF({0} = '', {1}, {2})", name, fail(_BAD_ARGUMENT, "Zone id is an empty string"), unknown)

    return _in_zone(lambda bound, name: held.zoned_timestamp(result, _unix_instant(bound), name), seconds, zone, refuse)


@rule("from_unixtime", f"double, bigint, bigint -> {_INSTANT}", _FROM_UNIXTIME, returns=lambda *_: t.ZonedTimestamp(3))
def _from_unixtime_at_offset(result: Type, seconds: Value, hours: Value, minutes: Value) -> Sql:
    offset = Value(sql("({0} * 60 + {1}) * {2}", hours, minutes, _MILLIS_PER_MINUTE), t.INTERVAL_DAY)
    return _from_unixtime_in_zone(result, seconds, offset)


def refuse_finer_digits() -> Sql:
    """Fails at run time, or now where a TRY could take the refusal for a bad value."""
    refusal = not_supported(FINER_THAN_MICROS)
    if COMPILATION.get().is_guarded:
        raise refusal
    return fail(refusal.code, refusal.reason)


@rule(
    "from_unixtime_nanos",
    [f"{type_} -> timestamp(9) with time zone" for type_ in ("bigint", "decimal(p,s)")],
    "The instant a number of nanoseconds after 1970 began",
)
def _from_unixtime_nanos(result: Type, nanos: Value) -> Sql:
    limit = 2 ** (ZONED_MILLIS_BITS - 1) * 10**6
    template = f"CASE WHEN abs({{0}}) >= {limit}BD THEN {{1}} WHEN {{0}} % 1000 != 0 THEN {{2}} ELSE {{0}} div 1000 END"
    number = sql("CAST({0} AS decimal(38, 0))", nanos)
    return moments.from_micros(sql(template, number, fail(_BAD_ARGUMENT, "long overflow"), refuse_finer_digits()))


@rule("to_unixtime", f"{ZONED_TIMESTAMP} -> double", "The seconds since 1970 began", can_fail=False)
def _to_unixtime(result: Type, value: Value) -> Sql:
    micros = moments.micros(held.instant(value))
    if held.precision_of(value.type) <= 3:
        return sql("({0} div 1000) / 1000D", micros)
    return sql("(({0} - pmod({0}, 1000)) div 1000) / 1000D + pmod({0}, 1000) / 1000000D", micros)
