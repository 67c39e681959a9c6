"""Taking apart and putting together the values of `compat.types` that tell time."""

from collections.abc import Callable
from functools import wraps

from compat import ir
from compat import types as t
from compat.errors import ErrorCode
from compat.functions.temporal import gregorian, moments
from compat.functions.temporal.gregorian import DAY, MILLISECOND, MINUTE, PICOS_PER_MICRO, SECOND
from compat.functions.temporal.moments import MOMENT, long, step
from compat.spark.literals import fail_as, value_of
from compat.spark.sql import Sql, Value, balanced, environment, let, sql
from compat.types import Type

PICOS_PER_SECOND = SECOND * PICOS_PER_MICRO
PICOS_PER_MINUTE = MINUTE * PICOS_PER_MICRO
PICOS_PER_DAY = DAY * PICOS_PER_MICRO
ZONED_MILLIS_BITS = 52  # Trino packs a zone and the milliseconds into one bigint.

# As signatures spell them.
TIME = "time(p)"
ZONED_TIME = "time(p) with time zone"
TIMESTAMP = "timestamp(p)"
ZONED_TIMESTAMP = "timestamp(p) with time zone"
DAYS = "interval day to second"
MONTHS = "interval year to month"


def precision_of(type_: Type) -> int:
    return type_.precision if isinstance(type_, t.Temporal) else 0


def _is_struct(type_: Type) -> bool:
    return isinstance(type_, t.ZonedTime) or (isinstance(type_, t.ZonedTimestamp) and type_.zone is None)


def reads_parts(rule: Callable[..., Sql]) -> Callable[..., Sql]:
    """For a rule that takes values apart: one that is held as a struct is still evaluated only once."""

    @wraps(rule)
    def bind(result: Type, *values: Value) -> Sql:
        if any(_is_struct(value.type) for value in values):
            return let(lambda *bound: rule(result, *bound), *values)
        return rule(result, *values)

    return bind


def unless_null(expression: Sql, *operands: Value) -> Sql:
    """NULL if any operand is, without evaluating the expression. The operands are written again."""
    tests = [sql("{0} IS NULL", operand) for operand in operands if operand.constant is None]
    return sql("IF({0}, NULL, {1})", balanced("OR", tests), expression) if tests else expression


def session_zone() -> Value:
    return value_of(environment().zone, t.VARCHAR)


def zone_of(value: Value) -> Value:
    """The name of a zoned timestamp's zone. Where the type knows it, it is there for NULL too."""
    assert isinstance(value.type, t.ZonedTimestamp)
    if known := value.type.zone or (value.constant and value.constant[1]):
        return value_of(known, t.VARCHAR)
    return Value(sql("{0}.zone", value), t.VARCHAR)


def instant(value: Value) -> Value:
    """The moment of a zoned timestamp. It sees through coercions, so that filters push down."""
    assert isinstance(value.type, t.ZonedTimestamp)
    if value.type.zone:
        return value
    if value.node is not None and ir.is_call(value.node, "$cast"):
        (source,) = value.operands
        if source.type == t.DATE or isinstance(source.type, t.Timestamp | t.ZonedTimestamp):
            return cast_to_instant(source, value.type.precision)
    return step(MOMENT, "{0}.instant", int, value)


def as_wall_clocks(left: Value, right: Value) -> tuple[Value, Value]:
    """Operands that compare as these do, and let a filter on a column without a zone push down.

    Away from a change of the offset, a constant instant can be moved to the session's zone instead of the column.
    """
    for column, bound in ((left, right), (right, left)):
        if column.node is None or not ir.is_call(column.node, "$cast") or bound.constant is None:
            continue
        (source,) = column.operands
        if not isinstance(bound.type, t.ZonedTimestamp) or source.type.base not in ("date", "timestamp"):
            continue
        offsets = {gregorian.offset_at(bound.constant[0] + days * DAY, environment().zone) for days in range(-2, 3)}
        if len(offsets) == 1 and precision_of(source.type) <= precision_of(column.type):
            clocks = wall_clock(source), moments.clock_at(instant(bound), session_zone())
            return clocks if column is left else (clocks[1], clocks[0])
    return left, right


def cast_to_instant(value: Value, precision: int) -> Value:
    """The instant of a date or timestamp that is cast to a zoned timestamp."""
    if isinstance(value.type, t.ZonedTimestamp):
        return moments.rounded(instant(value), value.type.precision, precision)
    clock, digits = wall_clock(value), precision_of(value.type)
    if precision < 3 < digits <= moments.MICRO_PRECISION:
        clock = moments.rounded(clock, digits, 3)  # Trino rounds twice here.
    clock = moments.rounded(clock, digits, precision)
    if value.type == t.DATE:
        # Trino takes the offset at midnight in UTC, not at the local midnight.
        return moments.as_moment(let(lambda day: moments.keeping_offset(day, session_zone(), day), clock))
    return moments.converted_instant_at(clock, session_zone())


def wall_clock(value: Value) -> Value:
    """The moment that shows the local date and time of a date or timestamp."""
    if isinstance(value.type, t.ZonedTimestamp):
        return moments.clock_at(instant(value), zone_of(value))
    unit = DAY if value.type == t.DATE else 1
    return step(MOMENT, "CAST({0} AS timestamp)", lambda number: number * unit, value)


def local_date(value: Value) -> Value:
    if value.type == t.DATE:
        return value
    return moments.date_of(wall_clock(value) if isinstance(value.type, t.ZonedTimestamp) else value)


def timestamp(result: Type, clock: Sql) -> Value:
    return step(result, "CAST({0} AS timestamp_ntz)", int, clock)


def zoned_timestamp(
    result: Type, moment: Value, zone: Value, code: ErrorCode = ErrorCode.INVALID_FUNCTION_ARGUMENT
) -> Sql:
    """`moment` must be NULL wherever `zone` is. A constant beyond Trino's range fails with `code`."""
    assert isinstance(result, t.ZonedTimestamp)
    if moment.constant is not None and zone.constant is not None:
        if not gregorian.fits(millis := moment.constant[0] // MILLISECOND, ZONED_MILLIS_BITS):
            return fail_as(result, code, f"Out of range for timestamp with time zone: {millis}")
        return value_of((moment.constant[0], result.zone or zone.constant), result)
    if result.zone:
        return moment
    return sql("IF({0} IS NULL, NULL, named_struct('instant', {0}, 'zone', {1}))", moment, zone)


def within_range(moment: Value) -> Value:
    """Overflows beyond the range of a zoned timestamp. Sums cost Comet less than a condition would."""
    if moment.constant is not None:
        return moment
    room = long(2**63 - 2 ** (ZONED_MILLIS_BITS - 1) * MILLISECOND)
    return moments.from_micros(sql("{0} + {1} - {1} - {1} + {1}", moments.micros(moment), room))


def time_of_day(value: Value) -> Sql:
    """The local picoseconds since midnight of a time or timestamp."""
    if isinstance(value.type, t.Time):
        return value
    if isinstance(value.type, t.ZonedTime):
        return sql("{0}.picos", value)
    return sql("pmod({0}, {1}) * {2}", moments.micros(wall_clock(value)), long(DAY), PICOS_PER_MICRO)


def utc_time_of_day(value: Value) -> Sql:
    """What times are compared by."""
    if isinstance(value.type, t.Time):
        return value
    return within_day(sql("{0}.picos - {0}.offset * {1}", value, long(PICOS_PER_MINUTE)))


def within_day(picos: Sql) -> Sql:
    return sql("pmod({0}, {1})", picos, long(PICOS_PER_DAY))


def rounded_time(picos: Sql, precision: int) -> Sql:
    return within_day(moments.round_to(picos, 10 ** (t.MAX_TIME_PRECISION - precision)))


def whole_minutes(offset: Sql) -> Sql:
    return sql("CAST({0} div {1} AS int)", offset, MINUTE)


def offset_minutes(value: Value) -> Sql:
    """The offset of a zoned time or timestamp."""
    if isinstance(value.type, t.ZonedTime):
        return sql("{0}.offset", value)
    return whole_minutes(moments.offset(instant(value), zone_of(value)))


def zoned_time(picos: Sql, offset: Sql) -> Sql:
    """`picos` must be NULL wherever `offset` is."""
    return sql("IF({0} IS NULL, NULL, named_struct('picos', {0}, 'offset', {1}))", picos, offset)


def with_time(value: Value, picos: Sql) -> Sql:
    """A time like `value`, at another time of day."""
    return zoned_time(picos, offset_minutes(value)) if isinstance(value.type, t.ZonedTime) else picos


def with_moment(result: Type, value: Value, change: Callable[[Value, Value], Value]) -> Sql:
    """A timestamp like `value`. `change` gets its instant and zone; one without a zone counts as in UTC."""
    if isinstance(value.type, t.ZonedTimestamp):
        return zoned_timestamp(result, change(instant(value), zone_of(value)), zone_of(value))
    return timestamp(result, change(wall_clock(value), value_of("UTC", t.VARCHAR)))


def moved(result: Type, value: Value, change: Callable[[Value, Value], Value]) -> Sql:
    """As `with_moment`, for a change that may lead beyond the type's range."""
    is_zoned = isinstance(value.type, t.ZonedTimestamp)
    return with_moment(result, value, (lambda *parts: within_range(change(*parts))) if is_zoned else change)
