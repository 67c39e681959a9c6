"""The catalog that needs no server: SQLite and local files in the data directory."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

from compat.errors import not_supported
from engine.catalogs import failures
from engine.catalogs.base import Backend
from engine.catalogs.locations import unique_location
from engine.catalogs.pointed import PointedBackend, PointedCatalog, delete_files
from engine.catalogs.shared_keys import SharedKeys
from engine.catalogs.sql_pointers import LAYOUT, SqlPointers
from engine.catalogs.storage import canonical, is_within
from engine.catalogs.stored import Identifier, StoredTable, StoredView
from engine.catalogs.stores import local_path
from engine.request import Identity
from engine.settings import SharedSettings

EMBEDDED = "iceberg"

_BUSY_SECONDS = 30
# The tables created here, as opposed to registered: only their files may be deleted.
_CREATED_TABLES = """CREATE TABLE IF NOT EXISTS floegate_created_tables (
    table_uuid TEXT NOT NULL, location TEXT NOT NULL, PRIMARY KEY (table_uuid, location))"""


class _Sqlite:
    """One connection serves all threads in turn: each call takes microseconds, and none finds the file locked."""

    has_kinds = True

    def __init__(self, catalog: str, path: Path) -> None:
        self._catalog = catalog
        self._lock = threading.RLock()
        self._connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self.select("PRAGMA journal_mode = WAL")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._lock:
            if self._connection.in_transaction:
                yield
                return
            self.select("BEGIN IMMEDIATE")
            try:
                yield
                self.select("COMMIT")
            finally:
                self._connection.rollback()

    def select(self, statement: str, *parameters: str) -> list[Any]:
        try:
            with self._lock:
                return self._connection.execute(statement, parameters).fetchall()
        except sqlite3.Error as error:
            raise failures.catalog_error(self._catalog, "go on", f"failed in its database: {error}") from error

    def change(self, statement: str, *parameters: str) -> bool:
        with self._lock:
            before = self._connection.total_changes
            self.select(statement, *parameters)
            return self._connection.total_changes > before


class Warehouse(PointedCatalog):
    """`name` differs from `iceberg` when the folder is that of another data directory."""

    def __init__(self, name: str, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.database = _Sqlite(name, folder / "catalog.db")
        pointers = SqlPointers(EMBEDDED, self.database)
        super().__init__(name, pointers, f"file://{folder.resolve()}", SharedKeys(SharedSettings()))
        with self.database.transaction():
            is_new = not self.database.select("SELECT 1 FROM sqlite_master WHERE name = 'iceberg_tables'")
            for statement in (*LAYOUT, _CREATED_TABLES):
                self.database.change(statement)
            if is_new:
                pointers.add_schema("default", {})

    def open(self, identity: Identity) -> Backend:
        return EmbeddedBackend(self, identity)


class EmbeddedBackend(PointedBackend):
    def __init__(self, warehouse: Warehouse, identity: Identity) -> None:
        super().__init__(warehouse, identity)
        self._database = warehouse.database

    def register_table(self, identifier: Identifier, metadata_location: str) -> StoredTable:
        table = self._read_table(identifier, metadata_location)
        super()._add(identifier, table, metadata_location)
        return table

    def drop_table(self, table: StoredTable, purge: bool) -> None:
        location, table_uuid = table.metadata.location, str(table.metadata.table_uuid)
        with self._database.transaction():
            current = self._remove(table)
            if not purge or not current.may_delete_files or self._tables_within(location):
                return
            forget = "DELETE FROM floegate_created_tables WHERE table_uuid = ? AND location = ?"
            if not self._database.change(forget, table_uuid, location):
                return
        if current.is_in_own_folder:
            current.storage.delete_folder(location)
        else:
            delete_files(current)

    def shares_location(self, table: StoredTable) -> bool:
        return self._tables_within(table.metadata.location) > 1

    @property
    def _has_views(self) -> bool:
        """Those of another data directory say `iceberg` for its tables, and would read this one's."""
        return self.name == EMBEDDED

    def _check_location(self, location: str) -> None:
        if local_path(location) is None:
            raise not_supported("In the embedded catalog, a location other than an absolute local path")

    def _new_location(self, identifier: Identifier, table_uuid: UUID) -> str:
        return unique_location(self._schema_location(identifier[0]), identifier[1], table_uuid)

    def _delete_view_files(self, view: StoredView) -> None:
        folder = view.metadata.location
        if is_within(folder, str(self._warehouse)) and not self._tables_within(folder):
            self._files.storage(folder).delete_folder(folder)

    def _add(self, identifier: Identifier, table: StoredTable | None, location: str) -> str:
        with self._database.transaction():
            super()._add(identifier, table, location)
            if table:
                created = str(table.metadata.table_uuid), table.metadata.location
                self._database.change("INSERT INTO floegate_created_tables VALUES (?, ?)", *created)
        return location

    def _tables_within(self, folder: str) -> int:
        last_segment = canonical(folder).rpartition("/")[2]
        locations = (
            location or "" for (location,) in self._database.select("SELECT metadata_location FROM iceberg_tables")
        )
        return sum(last_segment in other and is_within(other, folder) for other in locations)
