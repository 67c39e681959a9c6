"""Truncating, adding and counting in units of the calendar and the clock."""

from collections.abc import Callable

from compat import ir
from compat import types as t
from compat.errors import ErrorCode
from compat.functions.table import rule
from compat.functions.temporal import gregorian, held, moments
from compat.functions.temporal.gregorian import DAY, MICROS_IN, MILLISECOND, MONTHS_IN, PICOS_PER_MICRO
from compat.functions.temporal.held import TIME, TIMESTAMP, ZONED_TIME, ZONED_TIMESTAMP
from compat.functions.temporal.moments import long, step, times
from compat.spark.literals import fail, fail_as, string
from compat.spark.sql import Sql, Value, clause, join, let, sql
from compat.types import Type

_TYPES = ("date", TIME, ZONED_TIME, TIMESTAMP, ZONED_TIMESTAMP)
_CLOCK_UNITS = ("millisecond", "second", "minute", "hour")
_CALENDAR_UNITS = ("day", "week", *MONTHS_IN)
_UNITS = {"DATE": _CALENDAR_UNITS, "TIME": _CLOCK_UNITS, "TIMESTAMP": _CLOCK_UNITS + _CALENDAR_UNITS}


def is_time(value: Value) -> bool:
    return isinstance(value.type, t.Time | t.ZonedTime)


def _by_unit(unit: Value, build: Callable[..., Sql], *operands: Value) -> Sql:
    """`build(unit, *operands)` for whichever unit is named. The last operand's type says which there are."""
    noun = operands[-1].type.base.split()[0].upper()
    if unit.constant is not None and unit.constant.lower() in _UNITS[noun]:
        return build(unit.constant.lower(), *operands)

    def choose(name: Value, *bound: Value) -> Sql:
        branches = [clause("WHEN {0} THEN {1}", string(one), build(one, *bound)) for one in _UNITS[noun]]
        refusal = fail(ErrorCode.INVALID_FUNCTION_ARGUMENT, "'", name, f"' is not a valid {noun} field")
        return sql(
            "CASE lower({0}) {1} ELSE {2} END", name, join(branches, " "), held.unless_null(refusal, name, *bound)
        )

    return let(choose, unit, *operands)


@rule("date_trunc", [f"varchar(x), {type_} -> {type_}" for type_ in _TYPES], "The start of the unit that holds a time")
@held.reads_parts
def _date_trunc(result: Type, unit: Value, value: Value) -> Sql:
    return _by_unit(unit, _truncate, value)


def _truncate(unit: str, value: Value) -> Sql:
    if value.type == t.DATE:
        if unit == "day":
            return value
        return step(t.DATE, f"trunc({{0}}, '{unit}')", lambda days: gregorian.truncate(days * DAY, unit) // DAY, value)
    if is_time(value):
        return held.with_time(value, moments.floor_to(held.time_of_day(value), MICROS_IN[unit] * PICOS_PER_MICRO))

    def change(instant: Value, zone: Value) -> Value:
        if unit in _CALENDAR_UNITS:
            return moments.change_clock(instant, zone, lambda clock: moments.truncate(clock, unit))
        if zone.constant == "UTC" or unit in ("millisecond", "second"):
            return moments.truncate(instant, unit)

        def within_offset(origin: Value, name: Value) -> Sql:
            return moments.keeping_offset(moments.truncate(moments.clock_at(origin, name), unit), name, origin)

        return moments.as_moment(let(within_offset, instant, zone))

    return held.with_moment(value.type, value, change)


@rule("date_add", [f"varchar(x), bigint, {type_} -> {type_}" for type_ in _TYPES], "Adds a number of units")
@held.reads_parts
def _date_add(result: Type, unit: Value, count: Value, value: Value) -> Sql:
    def checked(name: str, number: Value, start: Value) -> Sql:
        if is_time(start) or start.type == t.DATE or _is_integer(number):
            return add(name, number, start)
        template = "IF({0} BETWEEN -2147483648 AND 2147483647, {0}, {1})"

        def within_integer(amount: Value, origin: Value) -> Sql:
            overflow = held.unless_null(
                fail_as(t.BIGINT, ErrorCode.INVALID_FUNCTION_ARGUMENT, "integer overflow"), amount, origin
            )
            return add(name, Value(sql(template, amount, overflow), t.BIGINT), origin)

        return let(within_integer, number, start)

    return _by_unit(unit, checked, count, value)


def _is_integer(number: Value) -> bool:
    if number.constant is not None:
        return gregorian.fits(number.constant, 32)
    is_widened = number.node is not None and ir.is_call(number.node, "$cast")
    return is_widened and t.INTEGER_BITS.get(number.operands[0].type, 64) < 64


def add(unit: str, count: Sql, value: Value) -> Sql:
    """A value of the same type, a number of units later."""
    precision = held.precision_of(value.type)
    if value.type == t.DATE:
        if unit in MONTHS_IN:
            template, months = "add_months({0}, CAST({1} AS int))", times(count, MONTHS_IN[unit])
            return step(
                t.DATE, template, lambda days, more: gregorian.add_months(days * DAY, more) // DAY, value, months
            )
        # Spark's own date_add wraps around where this overflows.
        template = "date_from_unix_date(CAST(unix_date({0}) + {1} AS int))"
        return step(t.DATE, template, int.__add__, value, times(count, MICROS_IN[unit] // DAY))
    if is_time(value):
        picos = times(sql("{0} % {1}", count, long(DAY // MICROS_IN[unit])), MICROS_IN[unit] * PICOS_PER_MICRO)
        return held.with_time(value, held.rounded_time(sql("{0} + {1}", held.time_of_day(value), picos), precision))

    def move_clock(clock: Value) -> Value:
        if unit in MONTHS_IN:
            return moments.add_months(clock, times(count, MONTHS_IN[unit]))
        return moments.add_micros(clock, times(count, MICROS_IN[unit]))

    def change(instant: Value, zone: Value) -> Value:
        if unit in _CALENDAR_UNITS:
            return moments.change_clock(instant, zone, move_clock)
        return moments.rounded(move_clock(instant), 3 if unit == "millisecond" else 0, precision)

    return held.moved(value.type, value, change)


@rule(
    "date_diff",
    [f"varchar(x), {type_}, {type_} -> bigint" for type_ in _TYPES],
    "The whole units from the first time to the second",
)
@held.reads_parts
def _date_diff(result: Type, unit: Value, start: Value, end: Value) -> Sql:
    return _by_unit(unit, difference, start, end)


def difference(unit: str, start: Value, end: Value) -> Sql:
    if is_time(start):
        size = long(MICROS_IN[unit] * PICOS_PER_MICRO)
        return sql("({1} - {0}) div {2}", held.utc_time_of_day(start), held.utc_time_of_day(end), size)
    if start.type == t.DATE:
        if unit in MICROS_IN:
            days = "(CAST(unix_date({1}) AS bigint) - unix_date({0}))"
            return sql(days if unit == "day" else f"{days} div 7", start, end)
        return let(lambda *dates: _calendar_difference(unit, *dates, long(0), long(0)), start, end)
    clocks = [
        held.instant(one) if isinstance(one.type, t.ZonedTimestamp) else held.wall_clock(one) for one in (start, end)
    ]
    # Trino counts days in the zone of the first value, but only up to the precision of milliseconds.
    if isinstance(start.type, t.ZonedTimestamp) and start.type.precision <= 3 and unit in _CALENDAR_UNITS:
        clocks = [moments.clock_at(clock, held.zone_of(start)) for clock in clocks]
    smallest = MILLISECOND if held.precision_of(start.type) > 3 else 1

    def micros(clock: Value) -> Sql:
        return moments.floor_to(moments.micros(clock), smallest)

    if unit in MICROS_IN:
        return sql("({1} - {0}) div {2}", *map(micros, clocks), long(MICROS_IN[unit]))

    def between(*bound: Value) -> Sql:
        times_of_day = (sql("pmod({0}, {1})", micros(clock), long(DAY)) for clock in bound)
        return _calendar_difference(unit, *map(moments.date_of, bound), *times_of_day)

    return let(between, *clocks)


def _calendar_difference(unit: str, *dates_and_times: Sql) -> Sql:
    """Takes two dates, then their microseconds since midnight."""
    forwards, backwards = (0, 1, 2, 3), (1, 0, 3, 2)
    if unit == "year":
        count = "year({1}) - year({0})"
        short = f"{_into_year(1, 0)} + {{3}} < {_into_year(0, 1)} + {{2}}"
    else:
        count = "(year({1}) - year({0})) * 12 + month({1}) - month({0})"
        # A month's last day stands for the days that it lacks.
        first_day = "least(dayofmonth({0}), dayofmonth(last_day({1})))"
        short = f"dayofmonth({{1}}) * {DAY}L + {{3}} < {first_day} * {DAY}L + {{2}}"
    later, earlier = (short.format(*(f"{{{slot}}}" for slot in order)) for order in (forwards, backwards))
    is_forwards = "{0} < {1} OR ({0} = {1} AND {2} <= {3})"
    whole = f"CAST({count} + IF({is_forwards}, IF({later}, -1, 0), IF({earlier}, 1, 0)) AS bigint)"
    return sql(f"{whole} div 3" if unit == "quarter" else whole, *dates_and_times)


def _into_year(own: int, other: int) -> str:
    """A template for the microseconds into its year of one date, without a leap day that the other's year lacks.

    Trino leaves the leap day in while the earlier date, `{0}`, is not past the 28th of February.
    """
    day, is_leap = f"dayofyear({{{own}}})", "dayofyear(make_date(year({{{}}}), 3, 1)) = 61".format
    has_extra_day = f"{day} > 59 AND dayofyear({{0}}) > 59 AND {is_leap(own)} AND NOT {is_leap(other)}"
    return f"({day} - IF({has_extra_day}, 1, 0)) * {DAY}L"
