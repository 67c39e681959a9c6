"""`read_parquet`."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from urllib.parse import unquote
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from compat import types as t
from compat.errors import TrinoError
from compat.files import FileOptions
from engine.binding.values import trino_type
from engine.catalogs.types import stored_type
from engine.files import failures
from engine.files.addresses import is_web
from engine.files.formats import spellings
from engine.files.formats.rows import (
    BATCH_CHARACTERS,
    Batch,
    Rows,
    arrow_type,
    column_names,
    with_leaves,
)
from engine.files.reach import Reach
from engine.files.stores.base import Entry

_STAND_INS: dict[t.Type, t.Type] = {t.UNKNOWN: t.VARCHAR, t.UUID: t.VARBINARY}
_MOST_BATCH_ROWS = 2**14
_PARTITION = re.compile(r"/([^/=]+)=([^/]*)(?=/)")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def opened(reach: Reach, entry: Entry) -> Iterator[pq.ParquetFile]:
    with reach.open(entry) as file:
        try:
            # The old 96-bit timestamps would overflow as nanoseconds outside the years 1677 to 2262.
            yield pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20, coerce_int96_timestamp_unit="us")
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if getattr(error, "errno", None):
                raise
            raise failures.malformed(entry.address, "it is not Parquet, or it is damaged or cut short") from None


def file_batches(file: pq.ParquetFile) -> Iterator[pa.RecordBatch]:
    metadata = file.metadata
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    # A value that repeats takes next to no room in the file, but its full room in memory.
    row_bytes = max(size // max(metadata.num_rows, 1), 8 * metadata.num_columns, 1)
    batches: Iterator[pa.RecordBatch] = file.iter_batches(
        min(1 + 4 * BATCH_CHARACTERS // row_bytes, _MOST_BATCH_ROWS), use_threads=False
    )
    return batches


def column_of(address: str, batch: pa.RecordBatch, name: str, type_: t.Type, may_truncate: bool = False) -> pa.Array:
    """All NULL if the file lacks it."""
    target = arrow_type(type_)
    if name not in batch.schema.names:
        return pa.nulls(batch.num_rows, target)
    values = batch.column(name)
    if isinstance(values.type, pa.UuidType):
        return pa.array([value and str(UUID(bytes=value)) for value in values.storage.to_pylist()], target)
    if may_truncate and pa.types.is_timestamp(values.type):
        values = pc.floor_temporal(values.cast(pa.timestamp(values.type.unit)), unit="microsecond")
    try:
        return pc.cast(values, options=pc.CastOptions(target, allow_time_truncate=may_truncate))
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError) as error:
        if "would lose data" in str(error):
            reason = f"column {name} has nanoseconds. Drop them with truncate_nanoseconds => true"
            raise failures.ambiguous(address, reason) from None
        raise failures.malformed(address, f"column {name} does not fit the type {type_}") from None


def read_parquet(reach: Reach, entries: Sequence[Entry], options: FileOptions) -> Rows:
    fields: dict[str, pa.Field] = {}
    for entry in entries:
        with opened(reach, entry) as file:
            schema = file.schema_arrow
        if len(set(schema.names)) < len(schema):
            raise failures.unsupported(entry.address, "a file with two columns of one name")
        for field in schema:
            fields[field.name] = _widened(entry.address, fields.get(field.name, field), field)
    types = {name: _column_type(entries[0].address, field) for name, field in fields.items()}
    if not types:
        raise failures.malformed(entries[0].address, "it has no columns")
    partitions = _partitions(entries, {name.lower() for name in types})

    def batches() -> Iterator[Batch]:
        for index, entry in enumerate(entries):
            with opened(reach, entry) as file:
                for batch in file_batches(file):
                    own = (
                        column_of(entry.address, batch, *each, options.truncate_nanoseconds) for each in types.items()
                    )
                    constants = (pa.repeat(values[index], batch.num_rows) for _, values in partitions.values())
                    yield entry.address, [*own, *constants]

    all_types = [*types.values(), *(type_ for type_, _ in partitions.values())]
    return Rows(column_names([*types, *partitions]), all_types, batches())


def _widened(address: str, known: pa.Field, field: pa.Field) -> pa.Field:
    if known.type == field.type:
        return known
    try:
        return pa.unify_schemas([_plain(known), _plain(field)], promote_options="permissive").field(0)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        reason = f"its column {field.name} is of type {field.type}, but of type {known.type} in the files before it"
        raise failures.malformed(address, reason) from None


def _plain(field: pa.Field) -> pa.Schema:
    return pa.schema([field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field])


def _column_type(address: str, field: pa.Field) -> t.Type:
    try:
        type_ = stored_type(trino_type(field.type))
    except TrinoError:
        raise failures.unsupported(address, f"the type {field.type} of column {field.name}") from None
    if t.INTERVAL_DAY in type_.walk():
        raise failures.unsupported(address, f"the duration in column {field.name}")
    # Only a whole column of UUIDs is made text.
    return type_ if type_ == t.UUID else with_leaves(type_, lambda leaf: _STAND_INS.get(leaf, leaf))


def _partitions(entries: Sequence[Entry], taken: set[str]) -> dict[str, tuple[t.Type, pa.Array]]:
    """The columns that every file has as folders named `key=value`, with each file's value."""
    folders = [{} if is_web(entry.address) else dict(_PARTITION.findall(entry.address)) for entry in entries]
    partitions = {}
    for key in folders[0]:
        if unquote(key).lower() not in taken and all(key in each for each in folders):
            texts = [None if each[key] == _NULL_PARTITION else unquote(each[key]) for each in folders]
            partitions[unquote(key)] = _typed(pa.array(texts, pa.large_string()))
    return partitions


def _typed(texts: pa.Array) -> tuple[t.Type, pa.Array]:
    for spelling in (spellings.WHOLE_NUMBERS[0], spellings.BOOLEAN, *spellings.ISO_MOMENTS):
        if spelling.fits(texts):
            return spelling.type, spelling.convert(texts)
    return t.VARCHAR, texts
