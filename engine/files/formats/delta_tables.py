"""`read_delta`."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from compat import types as t
from engine.files import failures
from engine.files.addresses import child, normalized, scheme_of
from engine.files.formats.delta_log import DataFile, Metadata, Snapshot
from engine.files.formats.parquet_files import column_of, file_batches, opened
from engine.files.formats.rows import INSTANT, TIMESTAMP, Batch, Rows, arrow_type, column_names
from engine.files.reach import Reach
from engine.files.stores.base import Entry

_TYPES: dict[str, t.Type] = {
    "string": t.VARCHAR,
    "void": t.VARCHAR,
    "long": t.BIGINT,
    **dict.fromkeys(("integer", "short", "byte"), t.INTEGER),
    "float": t.REAL,
    "double": t.DOUBLE,
    "boolean": t.BOOLEAN,
    "binary": t.VARBINARY,
    "date": t.DATE,
    "timestamp": INSTANT,
    "timestamp_ntz": TIMESTAMP,
}
_DECIMAL = re.compile(r"decimal\((\d+), ?(\d+)\)")
_ABSOLUTE = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:/|/")


def data_entries(reach: Reach, table: str, snapshot: Snapshot) -> list[Entry]:
    """One for each of the snapshot's files. The log may name any path, so each is checked."""
    entries = []
    for path in snapshot.files:
        path = re.sub("^file:/+", "/", unquote(path))
        address = normalized(path if _ABSOLUTE.match(path) else child(table, path))
        reach.check(Entry(address), f"a file that the log of '{table}' names")
        if scheme_of(address) != scheme_of(table):
            raise failures.unsupported(table, "a Delta table with files in another kind of storage")
        if (entry := reach.find(address)) is None:
            raise failures.missing(address)
        entries.append(entry)
    return entries


def read_delta(reach: Reach, table: str, snapshot: Snapshot, entries: list[Entry]) -> Rows:
    if (metadata := snapshot.metadata) is None:
        raise failures.malformed(table, "its log has no schema")
    shown, stored = _schemas(table, metadata)

    def column(entry: Entry, file: DataFile, batch: pa.RecordBatch, name: str | None, field: t.Field) -> pa.Array:
        if name not in metadata.partition_columns:
            return column_of(entry.address, batch, field.name or "", field.type)
        text = (file.partition_values or {}).get(field.name or "")
        return pa.repeat(_partition_value(table, text, field.type), batch.num_rows)

    def batches() -> Iterator[Batch]:
        pairs = list(zip((field.name for field in shown.fields), stored.fields, strict=True))
        for entry, file in zip(entries, snapshot.files.values(), strict=True):
            with opened(reach, entry) as parquet:
                for batch in file_batches(parquet):
                    yield entry.address, [column(entry, file, batch, *pair) for pair in pairs]

    return Rows(column_names(field.name or "" for field in shown.fields), shown.children, batches())


def _schemas(table: str, metadata: Metadata) -> tuple[t.Row, t.Row]:
    """The columns under the names that users know, and under those in the files."""
    mode = (metadata.configuration or {}).get("delta.columnMapping.mode") or "none"
    if mode not in ("none", "name"):
        raise failures.unsupported(table, f"column mapping by {mode}")
    try:
        schema = json.loads(metadata.schema_string)
        return _row(table, schema, is_mapped=False), _row(table, schema, is_mapped=mode == "name")
    except (ValueError, KeyError, TypeError):
        raise failures.malformed(table, "its schema is not valid") from None


def _row(table: str, schema: Any, is_mapped: bool) -> t.Row:
    return t.Row(
        tuple(
            t.Field(
                str(field["metadata"]["delta.columnMapping.physicalName"] if is_mapped else field["name"]),
                _type(table, field["type"], is_mapped),
            )
            for field in schema["fields"]
        )
    )


def _type(table: str, written: Any, is_mapped: bool) -> t.Type:
    match written:
        case str() if written in _TYPES:
            return _TYPES[written]
        case str() if decimal := _DECIMAL.fullmatch(written):
            return t.Decimal(int(decimal[1]), int(decimal[2]))
        case {"type": "struct"}:
            return _row(table, written, is_mapped)
        case {"type": "array", "elementType": element}:
            return t.Array(_type(table, element, is_mapped))
        case {"type": "map", "keyType": key, "valueType": value}:
            return t.Map(_type(table, key, is_mapped), _type(table, value, is_mapped))
    raise failures.unsupported(table, f"the type {failures.quoted(str(written))}")


def _partition_value(table: str, text: str | None, type_: t.Type) -> pa.Scalar:
    if type_ == t.VARBINARY:
        raise failures.unsupported(table, "partitioning by a binary column")
    # The protocol has an empty string stand for NULL. A time without a zone is taken as UTC, as Trino takes it.
    value = pa.scalar(text or None, pa.string())
    try:
        is_local = type_ == INSTANT and not (text or "").endswith("Z")
        return (value.cast(arrow_type(TIMESTAMP)) if is_local else value).cast(arrow_type(type_))
    except pa.ArrowException:
        raise failures.malformed(table, f"the partition {failures.quoted(text or '')} is not of type {type_}") from None
