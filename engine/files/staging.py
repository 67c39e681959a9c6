"""Rows made into a throwaway Iceberg table, which Spark then reads like any other."""

import shutil
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from compat import types as t
from compat.context import Column, TableName
from engine.catalogs import changes
from engine.catalogs.stored import StoredTable, TableDefinition
from engine.catalogs.types import schema_of
from engine.files import failures
from engine.files.addresses import shown
from engine.files.formats.rows import Rows, held_as, in_groups, with_leaves

_PATH = "$path"
# A file is one task's work.
_GROUPS_PER_FILE = 4


@dataclass(frozen=True, eq=False)
class Staged:
    """Its files are deleted once nothing refers to `table`, so they outlast every statement that reads it."""

    table: StoredTable
    columns: tuple[Column, ...]
    size: int


def stage(name: TableName, rows: Rows, work: Path, check_size: Callable[[int], None]) -> Staged:
    # Stored under plain names, since a file's own may hold anything.
    pairs = [*zip(rows.names, rows.types, strict=True), (_PATH, t.VARCHAR)]
    columns = [Column(own, type_, stored_name=f"c{index}") for index, (own, type_) in enumerate(pairs)]
    try:
        schema = schema_of(Column(column.stored_name or "", _stored(column.type)) for column in columns)
    except ValueError:
        raise failures.unsupported(name.name, 'a nested field "a.b" beside a field "a" that holds "b"') from None
    table_uuid = uuid4()
    folder = work / table_uuid.hex
    folder.mkdir()
    try:
        metadata = changes.new_metadata(TableDefinition(schema), f"file://{folder}", table_uuid)
        table = StoredTable(name, name[1:], metadata, f"file://{folder}/metadata.json")
        files = _write(rows, metadata.schema().as_arrow(), folder, check_size)
        alteration = changes.Alteration(table)
        with alteration.update_snapshot().fast_append() as append:
            for file in files:
                append.append_data_file(file)
        table = replace(table, metadata=alteration.table_metadata)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    weakref.finalize(table, shutil.rmtree, folder, ignore_errors=True)
    hidden = () if _PATH in rows.names else (replace(columns[-1], hidden=True),)
    return Staged(table, (*columns[:-1], *hidden), sum(file.file_size_in_bytes for file in files))


def _stored(type_: t.Type) -> t.Type:
    """The type under which Spark reads the values as the translator expects them."""
    return with_leaves(type_, held_as, spark_names=True)


def _write(rows: Rows, schema: pa.Schema, folder: Path, check_size: Callable[[int], None]) -> list[DataFile]:
    schema = schema.set(len(schema) - 1, schema.field(-1).with_type(pa.dictionary(pa.int8(), pa.string())))
    paths: list[Path] = []
    size = 0
    with ExitStack() as stack:
        for number, group in enumerate(in_groups(_batches(rows, schema))):
            if number % _GROUPS_PER_FILE == 0:
                stack.close()
                paths.append(folder / f"{len(paths):05}.parquet")
                writer = stack.enter_context(pq.ParquetWriter(paths[-1], schema, store_schema=False))
            check_size(size := size + group.nbytes)
            writer.write_table(group)
    return list(map(_data_file, paths))


def _batches(rows: Rows, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for address, arrays in rows.batches:
        paths = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(0, pa.int8()), len(arrays[0])), [shown(address)])
        # A view changes only the names of nested fields, and gives them their ids.
        viewed = [array.view(type_) for array, type_ in zip(arrays, schema.types[:-1], strict=True)]
        yield pa.record_batch([*viewed, paths], schema=schema)


def _data_file(path: Path) -> DataFile:
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=f"file://{path}",
        file_format=FileFormat.PARQUET,
        partition=Record(),
        record_count=pq.read_metadata(path).num_rows,
        file_size_in_bytes=path.stat().st_size,
    )
    file.spec_id = 0
    return file
