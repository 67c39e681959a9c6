"""What every format gives: named and typed columns, and their values as Arrow."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from compat import types as t
from compat.errors import not_supported
from engine.files import failures

MOST_COLUMNS = 5000
# A batch ends at about this much text, which bounds the memory that reading takes.
BATCH_CHARACTERS = 4 * 2**20
_GROUP_BYTES = 32 * 2**20

_ARROW: dict[t.Type, pa.DataType] = {
    t.BOOLEAN: pa.bool_(),
    t.INTEGER: pa.int32(),
    t.BIGINT: pa.int64(),
    t.REAL: pa.float32(),
    t.DOUBLE: pa.float64(),
    t.VARCHAR: pa.large_string(),
    t.UUID: pa.large_string(),
    t.JSON: pa.large_string(),
    t.VARBINARY: pa.large_binary(),
    t.DATE: pa.date32(),
    t.Time(6): pa.time64("us"),
    t.Timestamp(6): pa.timestamp("us"),
    t.ZonedTimestamp(6, "UTC"): pa.timestamp("us", "UTC"),
}
TIMESTAMP, INSTANT = t.Timestamp(6), t.ZonedTimestamp(6, "UTC")

# The address of a file, and some of its rows: for each column, an array laid out as `arrow_type` has it.
Batch = tuple[str, Sequence[pa.Array]]


@dataclass(frozen=True, slots=True)
class Rows:
    names: Sequence[str]
    types: Sequence[t.Type]
    batches: Iterator[Batch]


def arrow_type(type_: t.Type) -> pa.DataType:
    match type_:
        case t.Decimal(precision, scale):
            return pa.decimal128(precision, scale)
        case t.Array(element):
            return pa.large_list(arrow_type(element))
        case t.Map(key, value):
            return pa.map_(arrow_type(key), arrow_type(value))
        case t.Row(fields):
            return pa.struct([(field.name, arrow_type(field.type)) for field in fields])
    if type_ not in _ARROW:
        raise not_supported(f"A file's column of type {type_}")
    return _ARROW[type_]


def in_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Each is of a good size for one of Parquet's row groups."""
    group, size = [], 0
    for batch in filter(len, batches):
        group.append(batch)
        if (size := size + batch.nbytes) >= _GROUP_BYTES:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def column_names(written: Iterable[str]) -> list[str]:
    """In lower case and all different: a nameless third column is `column3`, and a second `a` is `a_2`."""
    names = [name.strip().lower() or f"column{number}" for number, name in enumerate(written, 1)]
    check_width(len(names))
    own, uses = set(names), dict.fromkeys(names, 0)
    unique = []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name}_{uses[name]}" in own:
            uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name}_{uses[name]}")
    return unique


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise failures.too_large(f"A file may have {MOST_COLUMNS} columns")
