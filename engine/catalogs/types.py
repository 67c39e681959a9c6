"""Iceberg's types as Trino's connector shows them, and the other way round."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, Literal
from uuid import UUID

from pyiceberg import types as iceberg
from pyiceberg.conversions import from_bytes, to_bytes
from pyiceberg.schema import Schema, assign_fresh_schema_ids

from compat import types as trino
from compat.context import Column
from compat.errors import ErrorCode, TrinoError, not_supported

_PICOS_PER_MICRO = 1_000_000


class VariantType(iceberg.PrimitiveType):
    """Format version 3 has it, and pyiceberg does not."""

    root: Literal["variant"] = "variant"


_TO_ICEBERG: dict[trino.Type, iceberg.IcebergType] = {
    trino.BOOLEAN: iceberg.BooleanType(),
    trino.INTEGER: iceberg.IntegerType(),
    trino.BIGINT: iceberg.LongType(),
    trino.REAL: iceberg.FloatType(),
    trino.DOUBLE: iceberg.DoubleType(),
    trino.VARCHAR: iceberg.StringType(),
    trino.VARBINARY: iceberg.BinaryType(),
    trino.DATE: iceberg.DateType(),
    trino.UUID: iceberg.UUIDType(),
    trino.JSON: VariantType(),
    trino.Time(6): iceberg.TimeType(),
    trino.Timestamp(6): iceberg.TimestampType(),
    trino.ZonedTimestamp(6, "UTC"): iceberg.TimestamptzType(),
}
_TO_TRINO = {type(stored): shown for shown, stored in _TO_ICEBERG.items()} | {iceberg.FixedType: trino.VARBINARY}


def trino_type(type_: iceberg.IcebergType) -> trino.Type:
    if shown := _TO_TRINO.get(type(type_)):
        return shown
    match type_:
        case iceberg.DecimalType():
            return trino.Decimal(type_.precision, type_.scale)
        case iceberg.ListType():
            return trino.Array(trino_type(type_.element_type))
        case iceberg.MapType():
            return trino.Map(trino_type(type_.key_type), trino_type(type_.value_type))
        case iceberg.StructType():
            return trino.Row(tuple(trino.Field(field.name, trino_type(field.field_type)) for field in type_.fields))
    raise TrinoError(ErrorCode.NOT_SUPPORTED, f"Cannot convert from Iceberg type '{type_}' to Trino type")


def stored_type(type_: trino.Type) -> trino.Type:
    """The type of a new column that was declared with, or selected as, `type_`."""
    match type_:
        case trino.TINYINT | trino.SMALLINT:
            return trino.INTEGER
        case trino.Varchar() | trino.Char():
            return trino.VARCHAR
        case trino.Time() | trino.Timestamp():
            return type(type_)(6)
        case trino.ZonedTimestamp():
            return trino.ZonedTimestamp(6, "UTC")
        case trino.Array(element):
            return trino.Array(stored_type(element))
        case trino.Map(key, value):
            return trino.Map(stored_type(key), stored_type(value))
        case trino.Row(fields):
            return trino.Row(tuple(trino.Field(field.name, stored_type(field.type)) for field in fields))
    return type_


def iceberg_type(type_: trino.Type) -> iceberg.IcebergType:
    """Its nested fields are numbered from 1, for a schema or an update of one to number anew."""
    return _iceberg_type(stored_type(type_), itertools.count(1))


def schema_of(columns: Iterable[Column]) -> Schema:
    ids = itertools.count(1)
    fields = [
        iceberg.NestedField(
            next(ids),
            column.name,
            _iceberg_type(stored_type(column.type), ids),
            required=not column.nullable,
            doc=column.comment,
            write_default=iceberg_value(column.type, column.default),
        )
        for column in columns
    ]
    return renumbered(Schema(*fields), 1)


def renumbered(schema: Schema, first_id: int) -> Schema:
    """Numbered as a catalog does it. pyiceberg's own function forgets the defaults."""
    pairs = zip(assign_fresh_schema_ids(schema, itertools.count(first_id).__next__).fields, schema.fields, strict=True)
    return Schema(*(fresh.model_copy(update={"write_default": field.write_default}) for fresh, field in pairs))


def field_ids(schema: Schema, kind: type[iceberg.IcebergType]) -> list[int]:
    """Of the fields of that type, at any depth."""
    return [field_id for field_id in schema.field_ids if isinstance(schema.find_type(field_id), kind)]


def has_escaped_row_field(schema: Schema) -> bool:
    """Whether a row has a field that data files may name otherwise, as `zip_x20code` for `zip code`."""
    rows = (row for row in map(schema.find_type, schema.field_ids) if isinstance(row, iceberg.StructType))
    return any(not (field.name.isascii() and field.name.isidentifier()) for row in rows for field in row.fields)


def check_format_version(schema: Schema, version: int) -> None:
    if version >= 3:
        return
    for field in map(schema.find_field, schema.field_ids):
        if isinstance(field.field_type, VariantType):
            raise TrinoError(ErrorCode.NOT_SUPPORTED, "Type not supported for Iceberg: json")
        if field.write_default is not None or field.initial_default is not None:
            raise TrinoError(ErrorCode.NOT_SUPPORTED, "A column default needs format_version 3")


def held_value(type_: iceberg.IcebergType, value: Any) -> Any:
    """One of pyiceberg's plain values, as `compat.spark.literals.literal` takes it."""
    if value is None:
        return None
    match type_:
        case iceberg.TimeType():
            return value * _PICOS_PER_MICRO
        case iceberg.TimestamptzType():
            return value, "UTC"
        case iceberg.UUIDType():
            return str(UUID(bytes=value) if isinstance(value, bytes) else value)
    return value


def iceberg_value(type_: trino.Type, value: Any) -> Any:
    """The reverse of `held_value`, for a column's default."""
    if value is None:
        return None
    if type_.children or type_ == trino.JSON:
        raise not_supported(f"A default for a column of type {type_}")
    if isinstance(type_, trino.Time):
        return value // _PICOS_PER_MICRO
    if isinstance(type_, trino.ZonedTimestamp):
        return value[0]
    return UUID(value) if type_ == trino.UUID else value


def plain_value(type_: iceberg.IcebergType, value: Any) -> Any:
    """pyiceberg holds a default as a date or a time where a manifest has a number."""
    if value is None or not isinstance(type_, iceberg.PrimitiveType):
        return None
    return from_bytes(type_, to_bytes(type_, value))


def columns_of(schema: Schema) -> tuple[Column, ...]:
    return tuple(
        Column(
            field.name.lower(),
            trino_type(field.field_type),
            nullable=field.optional,
            comment=field.doc,
            stored_name=None if field.name == field.name.lower() else field.name,
            default=held_value(field.field_type, plain_value(field.field_type, field.write_default)),
            field_id=field.field_id,
        )
        for field in schema.fields
    )


def _iceberg_type(type_: trino.Type, ids: Iterator[int]) -> iceberg.IcebergType:
    if stored := _TO_ICEBERG.get(type_):
        return stored
    match type_:
        case trino.Decimal(precision, scale):
            return iceberg.DecimalType(precision, scale)
        case trino.Array(element):
            return iceberg.ListType(next(ids), _iceberg_type(element, ids), element_required=False)
        case trino.Map(key, value):
            return iceberg.MapType(next(ids), _iceberg_type(key, ids), next(ids), _iceberg_type(value, ids), False)
        case trino.Row():
            return _struct(type_, ids)
    raise TrinoError(ErrorCode.NOT_SUPPORTED, f"Type not supported for Iceberg: {type_}")


def _struct(row: trino.Row, ids: Iterator[int]) -> iceberg.StructType:
    fields: dict[str, iceberg.NestedField] = {}
    for field in row.fields:
        if field.name is None:
            raise TrinoError(ErrorCode.NOT_SUPPORTED, f"Row type field does not have a name: {row}")
        key = field.name.lower()
        if key in fields:
            raise TrinoError(ErrorCode.DUPLICATE_COLUMN_NAME, f"Field name '{key}' specified more than once")
        fields[key] = iceberg.NestedField(next(ids), field.name, _iceberg_type(field.type, ids))
    return iceberg.StructType(*fields.values())
