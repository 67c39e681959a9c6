"""A small SQLite file of the gateway's own, which several processes may share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engine.settings import SetupError

_FORMAT = 1


class Database:
    """Safe to use from any thread. With no file, it is in memory."""

    def __init__(self, file: Path | None, schema: str) -> None:
        """Raises SetupError."""
        self._lock = threading.Lock()
        try:
            if file:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.touch(0o600)
            self._connection = sqlite3.connect(file or ":memory:", check_same_thread=False)
            if self._connection.execute("PRAGMA user_version").fetchone()[0] > _FORMAT:
                raise SetupError(f"A later Floegate wrote {file}: upgrade, or delete the file.")
            self._connection.executescript(
                f"PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; {schema}; PRAGMA user_version = {_FORMAT}"
            )
        except (OSError, sqlite3.Error) as error:
            raise SetupError(f"Cannot open {file} ({error}): mend the data directory, or delete the file.") from None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Raises OSError."""
        try:
            with self._lock, self._connection:
                yield self._connection
        except sqlite3.DatabaseError as error:
            raise OSError(str(error)) from None

    def close(self) -> None:
        with self._lock:
            self._connection.close()
