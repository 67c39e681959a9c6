"""What every format gives: named and typed columns, and their values as Arrow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import pyarrow as pa

from compat import types as t
from compat.errors import not_supported
from compat.spark.types import field_names
from engine.files import failures

MOST_COLUMNS = 5000
# A batch ends at about this much text, which bounds the memory that reading takes.
BATCH_CHARACTERS = 4 * 2**20
_GROUP_BYTES = 32 * 2**20
# Rows may come one at a time, and each batch takes memory beyond its values.
_MOST_BATCHES_IN_GROUP = 1024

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


def with_leaves(type_: t.Type, change: Callable[[t.Type], t.Type], spark_names: bool = False) -> t.Type:
    """The type with each of its plain types changed, and perhaps its rows' fields named as in Spark."""
    children = [with_leaves(child, change, spark_names) for child in type_.children]
    match type_:
        case t.Array() | t.Map():
            return type(type_)(*children)
        case t.Row(fields):
            names = field_names(type_) if spark_names else [field.name for field in fields]
            return t.Row(tuple(map(t.Field, names, children)))
    return change(type_)


def held_as(leaf: t.Type) -> t.Type:
    """The type whose Parquet form is how Spark holds a stored `leaf`."""
    if isinstance(leaf, t.Time) or leaf == t.INTERVAL_DAY:
        return t.BIGINT
    return t.VARCHAR if leaf in (t.UUID, t.UNKNOWN) else leaf


def in_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """Each is of a good size for one of Parquet's row groups."""
    group, size = [], 0
    for batch in filter(len, batches):
        group.append(batch)
        if (size := size + batch.nbytes) >= _GROUP_BYTES or len(group) == _MOST_BATCHES_IN_GROUP:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def column_names(written: Iterable[str]) -> list[str]:
    """In lower case and all different: a nameless third column is `column3`, and a second `a` is `a_2`."""
    # JSON can spell half of a character, which no client could be sent.
    written = (name.encode(errors="backslashreplace").decode() for name in written)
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
