"""Results in the Arrow types that clients expect for Trino's."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from compat import types as t
from compat.types import Type
from engine.binding.nesting import converted
from engine.request import ResultColumn
from gateway.trino.encoding.text import layout
from gateway.trino.encoding.values import ValueEncoder

# Many gRPC clients refuse a message over 4 MiB.
_MESSAGE_BYTES = 2 * 2**20
_PICOS = {"us": 10**6, "ns": 10**3}
_MONTH_DAY_NANO = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanos", "<i8")])
_SIMPLE_TYPES: dict[Type, pa.DataType] = {
    t.UNKNOWN: pa.null(),
    t.BOOLEAN: pa.bool_(),
    t.TINYINT: pa.int8(),
    t.SMALLINT: pa.int16(),
    t.INTEGER: pa.int32(),
    t.BIGINT: pa.int64(),
    t.REAL: pa.float32(),
    t.DOUBLE: pa.float64(),
    t.VARBINARY: pa.binary(),
    t.DATE: pa.date32(),
    t.UUID: pa.uuid(),
    t.INTERVAL_DAY: pa.duration("ms"),
    t.INTERVAL_YEAR: pa.month_day_nano_interval(),
}


@lru_cache(maxsize=1024)
def arrow_type(type_: Type) -> pa.DataType:
    """What Arrow has no exact type for is sent as Trino's text."""
    match type_:
        case t.Decimal(precision, scale):
            return pa.decimal128(precision, scale)
        case t.Time(precision) if precision <= 9:
            return pa.time64("us" if precision <= 6 else "ns")
        case t.Timestamp():
            return pa.timestamp("us")
        case t.ZonedTimestamp():
            # Even if all values have one zone: Arrow's JDBC driver reads other zones' instants wrongly.
            return pa.timestamp("us", "UTC")
        case t.Array(element):
            return pa.list_(arrow_type(element))
        case t.Map(key, value):
            # A key cannot have Arrow's null type.
            return pa.map_(pa.string() if key == t.UNKNOWN else arrow_type(key), arrow_type(value))
        case t.Row(fields):
            return pa.struct([(each.name or f"field{at}", arrow_type(each.type)) for at, each in enumerate(fields)])
    return _SIMPLE_TYPES.get(type_, pa.string())


def result_schema(columns: Sequence[ResultColumn]) -> pa.Schema:
    return pa.schema([described_field(column.name, column.type) for column in columns])


def described_field(name: str, type_: Type, nullable: bool = True) -> pa.Field:
    facts: dict[str, object] = {"TYPE_NAME": type_}
    match type_:
        case t.Decimal(precision, scale):
            facts |= {"PRECISION": precision, "SCALE": scale}
        case t.Varchar(length) | t.Char(length):
            facts |= {"PRECISION": length}
    metadata = {f"ARROW:FLIGHT:SQL:{key}": str(value) for key, value in facts.items()}
    return pa.field(name, arrow_type(type_), nullable, metadata)


def parameter_schema(types: Sequence[Type]) -> pa.Schema:
    """JDBC sends each value in the type given here. It has only text for most others, and only milliseconds."""

    def bound_type(type_: Type) -> pa.DataType:
        match type_:
            case t.Time():
                return pa.time32("ms")
            case t.Timestamp():
                return pa.timestamp("ms")
            case t.ZonedTimestamp():
                return pa.timestamp("ms", "UTC")
            case t.UNKNOWN | t.UUID:
                return pa.string()
        return arrow_type(type_)

    return pa.schema([(f"parameter_{number}", bound_type(type_)) for number, type_ in enumerate(types, 1)])


def encode_batch(columns: Sequence[ResultColumn], batch: pa.RecordBatch) -> Iterator[bytes]:
    """Each piece is an IPC message, to be read with `result_schema`."""
    if not batch.num_rows or not columns:
        return
    pairs = zip(columns, batch.columns, strict=True)
    arrays = [converted(column.type, values, arrow_type(column.type), _leaf) for column, values in pairs]
    yield from _messages(pa.record_batch(arrays, names=[column.name for column in columns]))


def _messages(batch: pa.RecordBatch) -> Iterator[bytes]:
    if batch.num_rows == 1 or pa.ipc.get_record_batch_size(batch) <= _MESSAGE_BYTES:
        yield batch.serialize()
    else:
        yield from _messages(batch.slice(0, batch.num_rows // 2))
        yield from _messages(batch.slice(batch.num_rows // 2))


def _leaf(type_: Type, values: pa.Array, target: pa.DataType) -> pa.Array:
    if type_ == t.UUID:
        digits = pc.replace_substring(values.fill_null("0" * 32), "-", "").cast(pa.large_string())
        return _fixed_width(target, bytes.fromhex(str(layout(digits)[1], "ascii")), values)
    if type_ == t.INTERVAL_YEAR:
        intervals = np.zeros(len(values), _MONTH_DAY_NANO)
        intervals["months"] = values.fill_null(0).to_numpy()
        return _fixed_width(target, intervals.tobytes(), values)
    if pa.types.is_time(target):
        values = pc.divide(values, _PICOS[target.unit])
    elif isinstance(type_, t.ZonedTimestamp) and type_.zone is None:
        values = values.flatten()[0]
    elif target == pa.string():
        values = _valid_text(type_, values)
    elif type_ == t.INTERVAL_DAY:
        values = values.cast(pa.int64())
    return values if values.type == target else values.cast(target)


def _fixed_width(target: pa.DataType, data: bytes, like: pa.Array) -> pa.Array:
    validity = pa.py_buffer(np.packbits(like.is_valid().to_numpy(zero_copy_only=False), bitorder="little"))
    return pa.Array.from_buffers(target, len(like), [validity, pa.py_buffer(data)])


def _valid_text(type_: Type, values: pa.Array) -> pa.Array:
    if not isinstance(type_, t.Varchar):
        values = ValueEncoder(with_precision=True).text(type_, values)
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        # A file may hold text that is not UTF-8, and clients would refuse the whole batch for it.
        held = values.cast(pa.large_binary()).to_pylist()
        return pa.array([None if text is None else text.decode(errors="replace") for text in held], pa.string())
    return values
