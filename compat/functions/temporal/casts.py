"""Casts among dates, times and timestamps."""

from compat import types as t
from compat.errors import ErrorCode
from compat.functions.casts import cast_rule
from compat.functions.table import rule
from compat.functions.temporal import held, moments, zoning
from compat.functions.temporal.gregorian import DAY, PICOS_PER_MICRO, SECOND, micros_of
from compat.functions.temporal.held import TIMESTAMP, ZONED_TIMESTAMP
from compat.functions.temporal.literals import clock_reading
from compat.functions.temporal.moments import MICRO_PRECISION, long
from compat.spark.sql import Sql, Value, sql, timed_environment
from compat.types import Type

_TIMES = "time, time with time zone"
_TIMESTAMPS = "timestamp, timestamp with time zone"


@rule("date", [f"{type_} -> date" for type_ in (TIMESTAMP, ZONED_TIMESTAMP)], "Casts to a date", can_fail=False)
@cast_rule(_TIMESTAMPS, "date")
@held.reads_parts
def _to_date(target: Type, value: Value) -> Sql:
    return held.local_date(value)


@cast_rule(f"date, {_TIMESTAMPS}", "timestamp")
@held.reads_parts
def _to_timestamp(target: t.Timestamp, value: Value) -> Sql:
    precision = held.precision_of(value.type)
    if isinstance(value.type, t.ZonedTimestamp) or target.precision < min(precision, MICRO_PRECISION):
        return held.timestamp(target, moments.rounded(held.wall_clock(value), precision, target.precision))
    if value.type == t.DATE:
        return moments.step(target, "CAST({0} AS timestamp_ntz)", lambda days: days * DAY, value)
    return moments.step(target, "{0}", int, value)


@cast_rule(f"date, {_TIMESTAMPS}", "timestamp with time zone")
@held.reads_parts
def _to_zoned_timestamp(target: t.ZonedTimestamp, value: Value) -> Sql:
    moment, code = held.cast_to_instant(value, target.precision), ErrorCode.INVALID_CAST_ARGUMENT
    if isinstance(value.type, t.ZonedTimestamp):
        return held.zoned_timestamp(target, moment, held.zone_of(value), code)
    return held.zoned_timestamp(target, held.within_range(moment), held.session_zone(), code)


@cast_rule(f"{_TIMES}, {_TIMESTAMPS}", "time")
@held.reads_parts
def _to_time(target: t.Time, value: Value) -> Sql:
    picos = held.time_of_day(value)
    if isinstance(value.type, t.Timestamp):
        # Before 1970, Trino's result is a second early unless it is a whole second.
        early = sql(
            "IF({0} % {1} < 0, {2}, 0)", moments.micros(held.wall_clock(value)), SECOND, long(held.PICOS_PER_SECOND)
        )
        picos = sql("{0} - {1}", picos, early)
    elif held.precision_of(value.type) <= target.precision:
        return picos
    return held.rounded_time(picos, target.precision)


@cast_rule(f"{_TIMES}, {_TIMESTAMPS}", "time with time zone")
@held.reads_parts
def _to_zoned_time(target: t.ZonedTime, value: Value) -> Sql:
    if isinstance(value.type, t.ZonedTime):
        offset = held.offset_minutes(value)
    elif isinstance(value.type, t.ZonedTimestamp):
        # Trino reads the wall clock as an instant to find the offset.
        offset = held.whole_minutes(moments.offset(held.wall_clock(value), held.zone_of(value)))
    else:
        offset = zoning.present_offset(held.session_zone())
    return held.zoned_time(held.rounded_time(held.time_of_day(value), target.precision), offset)


def _today_at(picos: Sql, value: Value, precision: int) -> Value:
    """The moment at a time of the session's present day."""
    picos = moments.round_to(picos, 10 ** (t.MAX_TIME_PRECISION - precision))
    if min(precision, held.precision_of(value.type)) > MICRO_PRECISION:
        picos = sql("IF({0} % {1} != 0, {2}, {0})", picos, PICOS_PER_MICRO, zoning.refuse_finer_digits())
    midnight = moments.moment_at(clock_reading(t.DATE, timed_environment()) * DAY)
    return moments.add_micros(midnight, sql("{0} div {1}", picos, PICOS_PER_MICRO))


@cast_rule(_TIMES, "timestamp")
def _time_to_timestamp(target: t.Timestamp, value: Value) -> Sql:
    return held.timestamp(target, _today_at(held.time_of_day(value), value, target.precision))


@cast_rule(_TIMES, "timestamp with time zone")
@held.reads_parts
def _time_to_zoned_timestamp(target: t.ZonedTimestamp, value: Value) -> Sql:
    if isinstance(value.type, t.ZonedTime):
        moment = _today_at(held.rounded_time(held.utc_time_of_day(value), target.precision), value, target.precision)
        return held.zoned_timestamp(target, moment, zoning.offset_zone(held.offset_minutes(value)))
    zone, now = held.session_zone(), moments.moment_at(micros_of(timed_environment().start))
    return held.zoned_timestamp(
        target, moments.keeping_offset(_today_at(value, value, target.precision), zone, now), zone
    )
