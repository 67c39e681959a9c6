"""Stops a query that writes too much to Spark's scratch disk, before that fails the others."""

import shutil
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from py4j.protocol import Py4JError

from compat.errors import ErrorCode, TrinoError
from engine.spark.progress import JobGroup
from engine.spark.runtime import Runtime

_RESERVED_SHARE = 0.1
_MOST_RESERVED_BYTES = 4 * 2**30
_COLLECTION_SECONDS = 15


class DiskGuard:
    """For one thread. While the disk has room and there is no `limit` for a query, it asks Spark nothing."""

    def __init__(self, runtime: Runtime, scratch: Path, limit: int | None) -> None:
        self._runtime = runtime
        self._scratch = scratch
        self._limit = limit
        self._groups: dict[str, JobGroup] = {}
        self._next_collection = 0.0

    def tend(self) -> None:
        # If the JVM is gone, so are its files.
        with suppress(Py4JError, OSError):
            disk = shutil.disk_usage(self._scratch)
            is_short = disk.free < min(disk.total * _RESERVED_SHARE, _MOST_RESERVED_BYTES)
            written = self._written() if is_short or self._limit is not None else Counter()
            for name, size in written.items():
                if self._limit is not None and size > self._limit:
                    reason = f"Query exceeded its limit of {self._limit} bytes of temporary files"
                    self._stop(name, TrinoError(ErrorCode.EXCEEDED_SPILL_LIMIT, reason))
            if is_short:
                # A query that has written less than is left is not the cause.
                for name, size in written.most_common(1):
                    if size > disk.free and self._runtime.is_local:
                        reason = "The server's disk is full"
                        self._stop(name, TrinoError(ErrorCode.GENERIC_INSUFFICIENT_RESOURCES, reason))
                self._remove_shuffle_files()

    def _written(self) -> Counter[str]:
        """Spark counts shuffles and spills. It counts a block of results only once that is whole."""
        self._groups = {
            name: self._groups.get(name) or JobGroup(self._runtime, name) for name in self._runtime.running.copy()
        }
        blocks: Counter[int] = Counter()
        for file in self._scratch.glob("blockmgr-*/*/rdd_*") if self._groups else ():
            with suppress(FileNotFoundError):
                blocks[int(file.name.split("_")[1])] += file.stat().st_size
        return Counter({name: group.disk_bytes(blocks) for name, group in self._groups.items()})

    def _stop(self, name: str, reason: TrinoError) -> None:
        if control := self._runtime.running.get(name):
            control.cancel(reason)

    def _remove_shuffle_files(self) -> None:
        if time.monotonic() >= self._next_collection and any(self._scratch.glob("blockmgr-*/*/*shuffle_*")):
            self._next_collection = time.monotonic() + _COLLECTION_SECONDS
            self._runtime.collect_garbage()
