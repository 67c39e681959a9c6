"""A client's rows as a table that lasts for one statement, so that Spark reads them as it reads any other."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq

from compat.context import Column, Table, TableName
from compat.errors import not_supported
from engine.binding.kinds import ClientRows
from engine.binding.values import held_batches, trino_type
from engine.catalogs import changes, failures
from engine.catalogs.access import TableAccess
from engine.catalogs.stored import StoredTable, TableDefinition
from engine.catalogs.types import schema_of
from engine.files.formats.rows import held_as, in_groups, with_leaves
from engine.request import Control
from engine.system.listing import SYSTEM

_NAME = TableName(SYSTEM, "uploads", "rows")


@dataclass(frozen=True, eq=False, kw_only=True)
class _AwaitedTable(StoredTable):
    """Takes in its rows only when Spark is about to read them, and so after every check of names and rights."""

    receive: Callable[[StoredTable], StoredTable]

    def with_rows(self, control: Control) -> StoredTable:
        return self.receive(self)


@contextmanager
def uploaded(rows: ClientRows, tables: TableAccess) -> Iterator[Table]:
    """Has a column for each of the client's, by position, under a name that no statement is likely to hold."""
    types = [trino_type(field.type) for field in rows.schema]
    if not types:
        raise not_supported("Loading rows that have no columns")
    schema = schema_of(Column(f"c{index}", with_leaves(type_, held_as)) for index, type_ in enumerate(types))
    rows.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=rows.folder) as folder:
        metadata = changes.new_metadata(TableDefinition(schema), f"file://{folder}", uuid4())
        location = f"file://{folder}/metadata.json"
        awaited = _AwaitedTable(
            _NAME, _NAME[1:], metadata, location, receive=lambda table: _receive(table, rows, Path(folder))
        )
        columns = (Column(f"?{index}", type_, stored_name=f"c{index}") for index, type_ in enumerate(types))
        yield Table(_NAME, tuple(columns), tables.read(awaited).source)


def _receive(table: StoredTable, rows: ClientRows, folder: Path) -> StoredTable:
    file, schema = folder / "rows.parquet", table.metadata.schema().as_arrow()
    with failures.storage_errors("keep the uploaded rows"):
        with pq.ParquetWriter(file, schema, store_schema=False) as writer:
            for group in in_groups(_batches(rows, schema)):
                writer.write_table(group)
        alteration = changes.Alteration(table)
        alteration.add_files([f"file://{file}"], check_duplicate_files=False)
    return StoredTable(table.name, table.identifier, alteration.table_metadata, table.metadata_location)


def _batches(rows: ClientRows, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    for columns in held_batches(rows):
        yield pa.record_batch(list(map(pa.Array.cast, columns, schema.types)), schema=schema)
