"""The values in manifests: as the translator holds them, and as Iceberg's Java library prints them."""

import base64
import math
import struct
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import quote_plus
from uuid import UUID

import orjson
from pyiceberg import transforms
from pyiceberg import types as iceberg
from pyiceberg.conversions import from_bytes
from pyiceberg.partitioning import PartitionField

from compat.zones import LOCAL_EPOCH

_TEMPORAL_TRANSFORMS = (transforms.YearTransform, transforms.MonthTransform, transforms.HourTransform)


def bound(type_: iceberg.IcebergType, bounds: dict[int, bytes] | None, field_id: int) -> Any:
    return decoded(type_, (bounds or {}).get(field_id))


def decoded(type_: iceberg.IcebergType, encoded: bytes | None) -> Any:
    return from_bytes(type_, encoded) if encoded is not None and isinstance(type_, iceberg.PrimitiveType) else None


def result_type(field: PartitionField, source: iceberg.IcebergType) -> iceberg.IcebergType:
    is_day = isinstance(field.transform, transforms.DayTransform)
    return iceberg.DateType() if is_day else field.transform.result_type(source)


def text(type_: iceberg.IcebergType, value: Any) -> str:
    if value is None:
        return "null"
    match type_:
        case iceberg.BooleanType():
            return str(value).lower()
        case iceberg.FloatType() | iceberg.DoubleType():
            return floating_text(value, is_single=isinstance(type_, iceberg.FloatType))
        case iceberg.DateType():
            return (date(1970, 1, 1) + timedelta(days=value)).isoformat()
        case iceberg.TimeType():
            precision = "microseconds" if value % 1000 else "milliseconds" if value % 10**6 else "seconds"
            clock = moment(value).time().isoformat(precision)
            return clock.removesuffix(":00") if precision == "seconds" else clock
        case iceberg.TimestampType():
            return _trimmed(moment(value).isoformat())
        case iceberg.TimestamptzType():
            return _trimmed(moment(value).isoformat()) + "+00:00"
        case iceberg.BinaryType() | iceberg.FixedType():
            return base64.b64encode(value).decode()
        case iceberg.UUIDType() if isinstance(value, bytes):
            return str(UUID(bytes=value))
    return str(value)


def json_text(type_: iceberg.IcebergType, value: Any) -> str:
    """As Iceberg's specification writes a single value in JSON."""
    if value is None:
        return "null"
    match type_:
        case iceberg.BooleanType() | iceberg.IntegerType() | iceberg.LongType():
            return text(type_, value)
        case iceberg.FloatType() | iceberg.DoubleType() if math.isfinite(value):
            return text(type_, value)
        case iceberg.BinaryType() | iceberg.FixedType():
            return f'"{value.hex().upper()}"'
        case iceberg.TimeType():
            return f'"{_trimmed(moment(value).time().isoformat())}"'
    return orjson.dumps(text(type_, value)).decode()


def partition_text(field: PartitionField, source: iceberg.IcebergType, value: Any) -> str:
    if value is not None and isinstance(field.transform, _TEMPORAL_TRANSFORMS):
        return field.transform.to_human_string(source, value)
    return text(result_type(field, source), value)


def path_segment(name: str, value: str) -> str:
    """As Java's URLEncoder spells both."""
    return "=".join(quote_plus(part, safe="*").replace("~", "%7E") for part in (name, value))


def moment(micros: int) -> datetime:
    return LOCAL_EPOCH + timedelta(microseconds=micros)


def floating_text(value: float, is_single: bool = False) -> str:
    """Java's `Double.toString` and `Float.toString`."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    shortest = repr(value)
    if is_single:
        candidates = (f"{value:.{digits}g}" for digits in range(1, 10))
        shortest = next(short for short in candidates if _single(float(short)) == _single(value))
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(float(shortest))
    mantissa, exponent = f"{Decimal(shortest).normalize():E}".split("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"


def _single(value: float) -> bytes | None:
    try:
        return struct.pack("<f", value)
    except OverflowError:
        return None


def _trimmed(iso: str) -> str:
    return iso.rstrip("0") if "." in iso else iso
