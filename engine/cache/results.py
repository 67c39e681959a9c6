"""Finished results in memory, and the queries that are making them."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import pyarrow as pa
from cachetools import LRUCache

from engine.request import Batches, Control, Progress

_LEAST_ENTRIES = 16
# What Python and Arrow spend on an entry or a column beyond its buffers.
_OBJECT_BYTES = 512
# A query that has waited this long for its own client keeps no other waiting.
_STALLED_SECONDS = 0.5
_WATCH_SECONDS = 0.05


@dataclass(slots=True)
class _Entry:
    batches: list[pa.RecordBatch] = field(default_factory=list)
    size: int = 0


@dataclass(slots=True, eq=False)
class _Run:
    """A query at work, for which identical ones wait."""

    entry: _Entry | None = field(default_factory=_Entry)  # None once it is given up.
    ended: threading.Event = field(default_factory=threading.Event)
    # Whether another run would end the same way: too large, or failed.
    is_futile: bool = False
    idle_since: float | None = None

    @property
    def is_stalled(self) -> bool:
        since = self.idle_since
        return since is not None and time.monotonic() - since > _STALLED_SECONDS


class ResultCache:
    """Safe to use from any thread. It holds `capacity` bytes of results, and at most as much of unfinished ones."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self._lock = threading.Lock()
        self._entries: LRUCache[bytes, _Entry] = LRUCache(capacity, lambda entry: entry.size)
        self._runs: dict[bytes, _Run] = {}
        self._unfinished_bytes = 0

    @property
    def size(self) -> int:
        return int(self._entries.currsize)

    def batches(self, key: bytes, compute: Callable[[], Batches], control: Control) -> Batches:
        """The rows that `compute` gives, or gave another query with the same key."""
        own = _Run()
        while isinstance(found := self._find_or_begin(key, own), _Run):
            if found is own:
                yield from self._record(key, own, compute, control)
                return
            _wait_for(found, control)
            if found.is_futile:
                yield from compute()
                return
        control.progress = lambda: Progress(is_cache_hit=True)
        yield from found.batches

    def _find_or_begin(self, key: bytes, own: _Run) -> _Entry | _Run:
        with self._lock:
            if entry := self._entries.get(key):
                return entry
            if key not in self._runs or self._runs[key].is_stalled:
                self._runs[key] = own
            return self._runs[key]

    def _record(self, key: bytes, run: _Run, compute: Callable[[], Batches], control: Control) -> Batches:
        try:
            self._reserve(key, run, _OBJECT_BYTES)
            with closing(compute()) as batches:
                for batch in batches:
                    self._reserve(key, run, batch.get_total_buffer_size() + _OBJECT_BYTES * (1 + batch.num_columns))
                    if run.entry:
                        run.entry.batches.append(batch)
                    run.idle_since = time.monotonic()
                    yield batch
                    run.idle_since = None
        except BaseException as error:
            run.is_futile |= not (control.is_cancelled or isinstance(error, GeneratorExit))
            self._end(key, run, is_whole=False)
            raise
        self._end(key, run, is_whole=True)

    def _reserve(self, key: bytes, run: _Run, size: int) -> None:
        if run.entry is None:
            return
        with self._lock:
            run.entry.size += size
            self._unfinished_bytes += size
            run.is_futile = run.entry.size > self.capacity // _LEAST_ENTRIES or self._unfinished_bytes > self.capacity
        if run.is_futile:
            self._end(key, run, is_whole=False)

    def _end(self, key: bytes, run: _Run, is_whole: bool) -> None:
        if run.entry is None:
            return
        with self._lock:
            self._unfinished_bytes -= run.entry.size
            if self._runs.get(key) is run:
                del self._runs[key]
            if is_whole:
                self._entries[key] = run.entry
            else:
                run.entry = None
        run.ended.set()


def _wait_for(run: _Run, control: Control) -> None:
    with Control.waiting_outside():
        while not run.ended.wait(_WATCH_SECONDS) and not run.is_stalled:
            control.raise_if_cancelled()
