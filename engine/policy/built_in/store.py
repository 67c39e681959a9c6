"""The policy's database. Each gateway holds all of it in memory, and asks only whether its version has changed."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import sqlalchemy as sql
import structlog
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic import TypeAdapter, ValidationError
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from compat.errors import ErrorCode, TrinoError
from engine.policy.built_in.records import Grant, Membership, Record, Role, Snapshot, TablePolicy
from engine.settings import SetupError

_TIMEOUT_SECONDS = 10
_MIGRATION_LOCK = 0x0F10_E6A7
# Alembic keeps its context in a module's globals.
_ALEMBIC = threading.Lock()
_log = structlog.get_logger()

_VERSION = sql.table("policy_version", sql.column("version"))
_READ_VERSION = sql.select(_VERSION.c.version)
_RECORDS = sql.table("policy_records", sql.column("id"), sql.column("kind"), sql.column("document"))
_KINDS: dict[type, str] = {Role: "role", Membership: "membership", Grant: "grant", TablePolicy: "policy"}
_FORMATS: dict[str, TypeAdapter[Any]] = {kind: TypeAdapter(record_type) for record_type, kind in _KINDS.items()}


@dataclass(slots=True)
class Edit:
    """Changes to `before`, which nobody else can change meanwhile."""

    before: Snapshot
    added: list[Record] = field(default_factory=list)
    removed: list[Record] = field(default_factory=list)

    def replace(self, old: Record, new: Record) -> None:
        self.removed.append(old)
        self.added.append(new)


class Store:
    """Safe to use from any thread. While the database is out of reach, everything raises PERMISSION_DENIED."""

    def __init__(self, database: Path | str) -> None:
        """`database` is an SQLite file, or the address of a PostgreSQL database. Raises SetupError."""
        self._snapshot = Snapshot("", {})
        self._lock = threading.Lock()
        try:
            self._engine = _sqlite(database) if isinstance(database, Path) else _postgres(database)
            self._migrate()
        except CommandError:
            raise SetupError("Upgrade Floegate: a later version has written the policy store.") from None
        except (SQLAlchemyError, OSError, ValueError) as error:
            raise SetupError(f"Cannot open the policy store ({_cause(error)}): check [policy.built_in].") from None
        self._without_transactions = self._engine.execution_options(isolation_level="AUTOCOMMIT")

    def close(self) -> None:
        self._engine.dispose()

    def current(self) -> Snapshot:
        snapshot = self._snapshot
        with _failing_closed(), self._without_transactions.connect() as connection:
            if connection.execute(_READ_VERSION).scalar_one() == snapshot.version:
                return snapshot
        with self.editing() as edit:
            return edit.before

    @contextmanager
    def editing(self) -> Iterator[Edit]:
        """Stores all of the block's changes, or none. Edits on all gateways take turns."""
        with _failing_closed(), self._lock:
            with self._engine.begin() as connection:
                # Writing the one row takes the lock, in either database.
                connection.execute(sql.update(_VERSION).values(version=_VERSION.c.version))
                version = connection.execute(_READ_VERSION).scalar_one()
                if version != self._snapshot.version:
                    self._snapshot = _load(connection, version)
                edit = Edit(self._snapshot)
                yield edit
                after = _save(connection, edit)
            self._snapshot = after

    def _migrate(self) -> None:
        with self._engine.begin() as connection:
            # Gateways that start together take turns.
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            configuration = Config(attributes={"connection": connection})
            configuration.set_main_option("script_location", f"{__package__}:migrations")
            with _ALEMBIC:
                command.upgrade(configuration, "head")


def _sqlite(file: Path) -> sql.Engine:
    file.parent.mkdir(parents=True, exist_ok=True)
    return sql.create_engine(sql.URL.create("sqlite", database=str(file)), connect_args={"timeout": _TIMEOUT_SECONDS})


def _postgres(address: str) -> sql.Engine:
    millis = _TIMEOUT_SECONDS * 1000
    engine = sql.create_engine(
        sql.make_url(address).set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": _TIMEOUT_SECONDS, "tcp_user_timeout": millis},
        pool_pre_ping=True,
        pool_timeout=_TIMEOUT_SECONDS,
    )
    # A gateway that stalls in an edit must not hold up the others for ever.
    limits = f"SET statement_timeout = {millis}; SET idle_in_transaction_session_timeout = {millis}; COMMIT"
    sql.event.listen(engine, "connect", lambda connection, record: connection.execute(limits))
    return engine


def _load(connection: sql.Connection, version: str) -> Snapshot:
    rows = connection.execute(sql.select(_RECORDS).order_by(_RECORDS.c.id))
    return Snapshot(version, {_FORMATS[kind].validate_json(document): row_id for row_id, kind, document in rows})


def _save(connection: sql.Connection, edit: Edit) -> Snapshot:
    if not edit.added and not edit.removed:
        return edit.before
    row_ids = dict(edit.before.row_ids)
    if gone := [{"gone": row_ids.pop(record)} for record in set(edit.removed)]:
        connection.execute(sql.delete(_RECORDS).where(_RECORDS.c.id == sql.bindparam("gone")), gone)
    for record in edit.added:
        if record not in row_ids:
            kind = _KINDS[type(record)]
            insert = sql.insert(_RECORDS).values(kind=kind, document=_FORMATS[kind].dump_json(record).decode())
            row_ids[record] = connection.execute(insert.returning(_RECORDS.c.id)).scalar_one()
    # Unlike a counter, this never comes round again after a backup is restored.
    version = secrets.token_hex(16)
    connection.execute(sql.update(_VERSION).values(version=version))
    return Snapshot(version, row_ids)


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except (SQLAlchemyError, ValidationError) as error:
        _log.error("the policy store failed", cause=_cause(error))
        raise TrinoError(ErrorCode.PERMISSION_DENIED, "Access Denied: The policy store is unavailable") from None


def _cause(error: Exception) -> str:
    """Only the driver's and the system's own words are sure to hold no password."""
    if isinstance(error, DBAPIError):
        return str(error.orig).partition("\n")[0]
    return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
