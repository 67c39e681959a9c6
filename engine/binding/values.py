"""A client's Arrow columns as Trino's types and values."""

from collections.abc import Iterator
from typing import Any
from uuid import UUID

import pyarrow as pa

from compat import ir
from compat import types as t
from compat.errors import ErrorCode, TrinoError, not_supported
from compat.functions.temporal.gregorian import PICOS_PER_MICRO
from compat.types import Type
from compat.zones import find_zone
from engine.binding.kinds import ClientRows
from engine.binding.nesting import converted

_MOST_NESTING = 32
# The first Arrow type of each is the one that its values are brought to.
_ARROW_TYPES: dict[Type, tuple[pa.DataType, ...]] = {
    t.UNKNOWN: (pa.null(),),
    t.BOOLEAN: (pa.bool_(), pa.bool8()),
    t.TINYINT: (pa.int8(),),
    t.SMALLINT: (pa.int16(), pa.uint8()),
    t.INTEGER: (pa.int32(), pa.uint16()),
    t.BIGINT: (pa.int64(), pa.uint32()),
    t.Decimal(20, 0): (pa.decimal128(20, 0), pa.uint64()),
    t.REAL: (pa.float32(), pa.float16()),
    t.DOUBLE: (pa.float64(),),
    t.VARCHAR: (pa.large_string(), pa.string(), pa.string_view()),
    t.VARBINARY: (pa.large_binary(), pa.binary(), pa.binary_view()),
    t.UUID: (pa.large_string(), pa.uuid()),
    t.DATE: (pa.date32(), pa.date64()),
}
_TRINO_TYPES = [(arrow, type_) for type_, arrows in _ARROW_TYPES.items() for arrow in arrows]
_PRECISIONS = {"s": 0, "ms": 3, "us": 6, "ns": 6}


def trino_type(arrow: pa.DataType, depth: int = 0) -> Type:
    """Raises NOT_SUPPORTED."""
    is_a = pa.types
    if depth > _MOST_NESTING:
        raise not_supported(f"An Arrow type nested more than {_MOST_NESTING} deep")
    if known := next((type_ for each, type_ in _TRINO_TYPES if each == arrow), None):
        return known
    if isinstance(arrow, pa.BaseExtensionType):
        return trino_type(arrow.storage_type, depth)
    if is_a.is_dictionary(arrow):
        return trino_type(arrow.value_type, depth)
    if is_a.is_fixed_size_binary(arrow):
        return t.VARBINARY
    if is_a.is_decimal(arrow) and 0 <= arrow.scale <= arrow.precision <= t.MAX_DECIMAL_PRECISION:
        return t.Decimal(arrow.precision, arrow.scale)
    if is_a.is_time(arrow):
        return t.Time(_PRECISIONS[arrow.unit])
    if is_a.is_duration(arrow):
        return t.INTERVAL_DAY
    if is_a.is_timestamp(arrow):
        precision = _PRECISIONS[arrow.unit]
        return t.ZonedTimestamp(precision, find_zone(arrow.tz) or "UTC") if arrow.tz else t.Timestamp(precision)
    if is_a.is_map(arrow):
        return t.Map(trino_type(arrow.key_type, depth + 1), trino_type(arrow.item_type, depth + 1))
    if is_a.is_list(arrow) or is_a.is_large_list(arrow) or is_a.is_fixed_size_list(arrow):
        return t.Array(trino_type(arrow.value_type, depth + 1))
    if is_a.is_struct(arrow) and arrow.num_fields:
        return t.Row(tuple(t.Field(field.name or None, trino_type(field.type, depth + 1)) for field in arrow))
    raise not_supported(f"The Arrow type {arrow}")


def _held_type(type_: Type) -> pa.DataType:
    """A time is held in microseconds, as a table stores it, and an interval in milliseconds."""
    match type_:
        case t.Array(element):
            return pa.list_(_held_type(element))
        case t.Map(key, value):
            return pa.map_(_held_type(key), _held_type(value))
        case t.Row(fields):
            return pa.struct([(field.name or "", _held_type(field.type)) for field in fields])
        case t.Decimal(precision, scale):
            return pa.decimal128(precision, scale)
        case t.Timestamp():
            return pa.timestamp("us")
        case t.ZonedTimestamp():
            return pa.timestamp("us", "UTC")
        case t.Time() | t.INTERVAL_DAY:
            return pa.int64()
    return _ARROW_TYPES[type_][0]


def _held_leaf(type_: Type, values: pa.Array, target: pa.DataType) -> pa.Array:
    """Arrow's casts fail where they would lose digits."""
    if type_ == t.UUID:
        return pa.array([held and str(UUID(bytes=held)) for held in values.to_pylist()], target)
    if isinstance(type_, t.Time):
        values = values.cast(pa.time64("us"))
    elif type_ == t.INTERVAL_DAY:
        values = values.cast(pa.duration("ms"))
    return values.cast(target)


def held_batches(rows: ClientRows) -> Iterator[list[pa.Array]]:
    """The columns of each batch, checked and in the Arrow type that goes with their Trino type."""
    types = [trino_type(field.type) for field in rows.schema]
    for batch in rows.batches:
        yield [_held_column(*column) for column in zip(rows.schema.names, types, batch.columns, strict=True)]


def _held_column(name: str, type_: Type, values: pa.Array) -> pa.Array:
    try:
        # Arrow trusts the offsets that it is sent.
        values.validate(full=True)
        return converted(type_, values, _held_type(type_), _held_leaf)
    except pa.ArrowException as error:
        # Not Arrow's own words, which may quote a value.
        problem = "digits that the type cannot keep, so round it" if "lose data" in str(error) else "an invalid value"
        raise TrinoError(ErrorCode.INVALID_CAST_ARGUMENT, f"Column '{name}' of type {type_} has {problem}") from None


def literal_rows(rows: ClientRows) -> Iterator[tuple[ir.Literal, ...]]:
    types = [trino_type(field.type) for field in rows.schema]
    for columns in held_batches(rows):
        for row in zip(*columns, strict=True):
            yield tuple(ir.Literal(type_, _value(type_, scalar)) for type_, scalar in zip(types, row, strict=True))


def _value(type_: Type, scalar: pa.Scalar) -> Any:
    """As `compat.spark.literals.literal` takes it."""
    if not scalar.is_valid:
        return None
    match type_:
        case t.Array(element):
            return tuple(_value(element, item) for item in scalar.values)
        case t.Map():
            return tuple(_value(t.Row.of(*type_.children), entry) for entry in scalar.values)
        case t.Row():
            return tuple(_value(child, scalar[index]) for index, child in enumerate(type_.children))
        case t.Time():
            return scalar.as_py() * PICOS_PER_MICRO
        case t.ZonedTimestamp():
            return scalar.value, type_.zone
        case t.Timestamp() | t.DATE:
            return scalar.value
    return scalar.as_py()
