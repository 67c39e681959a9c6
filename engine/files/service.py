"""Files as the rest of the engine sees them: read as tables, and created by COPY."""

import shutil
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from cachetools import LRUCache
from filelock import FileLock

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.files import FileOptions, FileRead
from engine.catalogs.credentials import Secret
from engine.files import failures
from engine.files.addresses import child, is_web, shown
from engine.files.credentials import Credentials
from engine.files.formats.csv_files import read_csv
from engine.files.formats.delta_log import LOG_FOLDER, replay
from engine.files.formats.delta_tables import data_entries, read_delta
from engine.files.formats.json_files import read_json
from engine.files.formats.parquet_files import read_parquet
from engine.files.formats.rows import Rows
from engine.files.names import ending_of
from engine.files.permissions import Permissions
from engine.files.reach import Reach
from engine.files.settings import FileSettings
from engine.files.staging import Staged, stage
from engine.files.stores.base import Entry
from engine.request import Control
from engine.scratch import claim_scratch

_READERS: dict[str | None, Callable[[Reach, Sequence[Entry], FileOptions], Rows]] = {
    "csv": read_csv,
    "tsv": read_csv,
    "json": read_json,
    "jsonl": read_json,
    "parquet": read_parquet,
}
# What a cached table counts for beside its files, so that tiny ones cannot fill the memory.
_LEAST_CACHED_BYTES = 4 * 2**20


def table_name(*paths: str) -> TableName:
    """For plans, the audit log and lineage."""
    return TableName("system", "files", ", ".join(map(shown, paths)))


class Files:
    """Safe to use from any thread."""

    def __init__(
        self, settings: FileSettings, data_dir: Path, is_spark_local: bool, secrets: Callable[[], Mapping[str, Secret]]
    ) -> None:
        self._settings = settings
        self._secrets = secrets
        self._staging_dir = (settings.staging_dir or data_dir / "files").expanduser().resolve()
        self._is_in_sight_of_spark = is_spark_local or settings.staging_dir is not None
        self._permissions = Permissions(settings, (data_dir, self._staging_dir))
        self._lock = threading.Lock()
        self._scratch: tuple[Path, FileLock] | None = None
        self._cache = LRUCache[Hashable, Staged](settings.cache_bytes, lambda each: each.size + _LEAST_CACHED_BYTES)

    def close(self) -> None:
        with self._lock:
            if self._scratch:
                shutil.rmtree(self._scratch[0], ignore_errors=True)
                self._scratch[1].release()

    def read(self, read: FileRead, control: Control) -> Staged:
        """Permissions and stamps are checked every time. Only the conversion of unchanged files is saved."""
        name = table_name(*read.paths)
        with self._reach(control) as reach:
            addresses = [reach.address(path) for path in read.paths]
            entries, rows = self._source(reach, read, addresses)
            if not self._is_in_sight_of_spark:
                reason = (
                    "Reading files on a Spark cluster needs files.staging_dir: a folder that its executors mount too"
                )
                raise TrinoError(ErrorCode.NOT_SUPPORTED, reason)
            key = read, tuple(entries)
            with self._lock:
                if known := self._cache.get(key):
                    return known
            staged = stage(name, rows(), self._work(), reach.check_size)
        if all(entry.stamp for entry in entries) and self._cache.getsizeof(staged) <= self._cache.maxsize:
            with self._lock:
                self._cache[key] = staged
        return staged

    def check_write(self, path: str, control: Control) -> None:
        with self._reach(control) as reach:
            self._permissions.check("write", reach.address(path))

    @contextmanager
    def create(self, path: str, control: Control) -> Iterator[IO[bytes]]:
        with self._reach(control) as reach, reach.create(reach.address(path)) as file:
            yield file
            control.raise_if_cancelled()

    @staticmethod
    def _source(reach: Reach, read: FileRead, addresses: Sequence[str]) -> tuple[list[Entry], Callable[[], Rows]]:
        """All the files that the rows depend on, and how to read them."""
        first = addresses[0]
        if read.format == "delta" or (read.format is None and _is_delta(reach, first)):
            if len(addresses) > 1:
                raise TrinoError(ErrorCode.INVALID_FUNCTION_ARGUMENT, "read_delta reads one table")
            snapshot = replay(reach, first, read.options.version)
            data = data_entries(reach, first, snapshot)
            return [*snapshot.log, *data], partial(read_delta, reach, first, snapshot, data)
        entries = list({entry.address: entry for address in addresses for entry in reach.matches(address)}.values())
        readers = {_READERS.get(read.format or ending_of(entry.address).format) for entry in entries}
        if len(readers) > 1 or (reader := readers.pop()) is None:
            reason = "its name does not tell one format. Use read_csv, read_json, read_parquet or read_delta"
            raise failures.ambiguous(first, reason)
        return entries, partial(reader, reach, entries, read.options)

    @contextmanager
    def _reach(self, control: Control) -> Iterator[Reach]:
        try:
            with Reach(self._settings, self._permissions, Credentials(self._secrets), self._work, control) as reach:
                yield reach
        except OSError as error:
            reason = f"The gateway's disk failed while files were being read or written: {error.strerror}"
            raise TrinoError(ErrorCode.FILE_UNAVAILABLE, reason) from error

    def _work(self) -> Path:
        with self._lock:
            if self._scratch is None:
                self._scratch = claim_scratch(self._staging_dir, "files")
                if self._settings.staging_dir:
                    # Executors may run as another user. Who can get this far is up to the folder above.
                    self._scratch[0].chmod(0o755)
            return self._scratch[0]


def _is_delta(reach: Reach, address: str) -> bool:
    is_named = ending_of(address).format or is_web(address) or "*" in address
    return not is_named and bool(reach.children(child(address, LOG_FOLDER)))
