"""Python values as Spark literals, and the expression that raises one of Trino's errors."""

import math
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

from compat import ir
from compat import types as t
from compat.errors import ErrorCode
from compat.spark.sql import Sql, Twofold, Value, call, clause, sql
from compat.spark.types import field_names, spark_type
from compat.zones import EPOCH

ERROR_MARK = "floegate"
CAUGHT_BY_TRY = (
    ErrorCode.DIVISION_BY_ZERO,
    ErrorCode.INVALID_CAST_ARGUMENT,
    ErrorCode.INVALID_FUNCTION_ARGUMENT,
    ErrorCode.NUMERIC_VALUE_OUT_OF_RANGE,
)
# The condition on raising any other error.
PASSES_TRY = Twofold(Sql(("true",)), Sql(("false",)))

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\0": "\\u0000"})
_SUFFIXES = {"tinyint": "Y", "smallint": "S", "integer": "", "interval year to month": ""}


def string(text: str) -> Sql:
    return Sql((f"'{text.translate(_ESCAPES)}'",))


def null(type_: t.Type) -> Sql:
    return clause("CAST(NULL AS {0})", spark_type(type_))


def value_of(value: Any, type_: t.Type) -> Value:
    """A literal that rules recognise as constant."""
    return Value(literal(value, type_), type_, ir.Literal(type_, value))


def literal(value: Any, type_: t.Type) -> Sql:
    """Takes a value as its type is held (see `compat.types`): a date as days and a timestamp as microseconds
    since 1970, a zoned timestamp as `(microseconds, zone)`, a zoned time as `(picos, offset)`, an array or a
    row as a tuple, a map as a tuple of pairs. A `date`, `datetime`, list or dict will do as well.
    """
    if value is None:
        return null(type_)
    match type_:
        case t.Array() | t.Map() | t.Row():
            return _container(value, type_)
        case t.Decimal(precision, scale):
            return Sql((f"CAST({Decimal(value):f}BD AS decimal({precision:d},{scale:d}))",))
        case t.Timestamp():
            return clause("CAST(timestamp_micros({0}L) AS timestamp_ntz)", _digits(_micros(value)))
        case t.ZonedTimestamp(zone=known_zone):
            micros, zone = (_micros(value), "UTC") if isinstance(value, datetime) else value
            instant = clause("timestamp_micros({0}L)", _digits(micros))
            return instant if known_zone else sql("named_struct('instant', {0}, 'zone', {1})", instant, string(zone))
        case t.ZonedTime():
            return sql("named_struct('picos', {0}L, 'offset', {1})", *value)
        case t.DATE:
            days = (value - EPOCH.date()).days if isinstance(value, date) else value
            return sql("date_from_unix_date({0})", days)
        case t.BOOLEAN:
            return Sql(("true" if value else "false",))
        case t.REAL | t.DOUBLE:
            return _floating(float(value), type_)
        case t.VARBINARY | t.IPADDRESS:
            return Sql((f"X'{value.hex()}'",))
    if isinstance(value, str):
        return string(value)
    number = f"{value:d}{_SUFFIXES.get(type_.base, 'L')}"
    return Sql((f"({number})" if value < 0 else number,))


def _digits(number: int) -> Sql:
    return Sql((f"{number:d}",))


def _micros(value: int | datetime) -> int:
    if isinstance(value, int):
        return value
    return (value.replace(tzinfo=value.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1)


def _floating(value: float, type_: t.Type) -> Sql:
    if type_ == t.DOUBLE and math.isfinite(value) and math.copysign(1, value) > 0:
        return Sql((f"{value!r}D",))
    return clause("CAST({0} AS {1})", string(repr(value)), spark_type(type_))


def _container(value: Sequence[Any] | Mapping[Any, Any], type_: t.Array | t.Map | t.Row) -> Sql:
    if isinstance(type_, t.Row):
        return row(list(map(literal, value, type_.children)), type_)
    if isinstance(type_, t.Array):
        items = [literal(item, type_.element) for item in value]
    else:
        entries = value.items() if isinstance(value, Mapping) else value
        items = [part for entry in entries for part in map(literal, entry, type_.children)]
    built = call(type_.base, *items)
    return built if items else clause("CAST({0} AS {1})", built, spark_type(type_))


def row(fields: Sequence[Sql], type_: t.Row) -> Sql:
    named = zip(field_names(type_), fields, strict=True)
    return call("named_struct", *(part for name, field in named for part in (string(name), field)))


def fail(code: ErrorCode, *message: str | Sql) -> Sql:
    """Raises Trino's error when evaluated. It fits where any type is wanted."""
    return _raising(code, _marked(code, message))


def fail_as(type_: t.Type, code: ErrorCode, *message: str | Sql) -> Sql:
    """As `fail`, but of one type. Comet gives up an operator with a bare `raise_error`, and keeps one with this."""
    raised = clause("CAST({0} AS {1})", _raising(code, clause("message")), spark_type(type_))
    return clause("get(transform(array({0}), message -> {1}), 0)", _marked(code, message), raised)


def _raising(code: ErrorCode, message: Sql) -> Sql:
    raised = call("raise_error", message)
    return raised if code in CAUGHT_BY_TRY else clause("IF({0}, {1}, NULL)", PASSES_TRY, raised)


def _marked(code: ErrorCode, message: Sequence[str | Sql]) -> Sql:
    first, *rest = message
    prefix = f"{ERROR_MARK}:{code.name}:"
    head = [string(prefix + first)] if isinstance(first, str) else [string(prefix), _as_text(first)]
    parts = head + [string(part) if isinstance(part, str) else _as_text(part) for part in rest]
    return parts[0] if len(parts) == 1 else call("concat", *parts)


def _as_text(value: Sql) -> Sql:
    return sql("coalesce(CAST({0} AS string), 'null')", value)
