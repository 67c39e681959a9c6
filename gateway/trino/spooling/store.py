"""Segments that wait for their clients."""

import os
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import structlog

BLOCK_BYTES = 2**16
_LEAST_QUERIES = 16
_SWEEP_SECONDS = 1.0

_log = structlog.get_logger()


@dataclass(frozen=True, slots=True)
class _Segment:
    blocks: list[int]
    size: int


@dataclass(slots=True)
class _Holding:
    segments: dict[int, _Segment] = field(default_factory=dict)
    last_used: float = field(default_factory=time.monotonic)


class SegmentStore:
    """Safe to use from any thread. Its methods wait for the disk.

    All segments share one file that has no name, so nobody else can open it and not even a crash leaves it behind.
    `is_wanted` is asked now and then about each query, with the seconds since its segments were last used.
    """

    def __init__(self, directory: Path, capacity: int, is_wanted: Callable[[str, float], bool]) -> None:
        self._directory = directory
        self._most_blocks = capacity // BLOCK_BYTES
        self._is_wanted = is_wanted
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._file_blocks = 0
        self._free: list[int] = []
        self._holdings: dict[str, _Holding] = {}

    def put(self, query_id: str, number: int, payload: bytes) -> bool:
        """False if there is no room, in the store or in this query's share of it."""
        count = -(-len(payload) // BLOCK_BYTES)
        with self._lock:
            holding = self._holdings.get(query_id) or _Holding()
            held = sum(len(segment.blocks) for segment in holding.segments.values())
            room = self._most_blocks - self._file_blocks + len(self._free)
            if count > min(room, self._most_blocks // _LEAST_QUERIES - held):
                return False
            blocks = [self._take_block() for _ in range(count)]
            try:
                self._write(blocks, payload)
            except OSError as error:
                _log.warning("cannot spool a segment", reason=error.strerror)
                self._free += blocks
                return False
            holding.segments[number], holding.last_used = _Segment(blocks, len(payload)), time.monotonic()
            self._holdings[query_id] = holding
            return True

    def get(self, query_id: str, number: int) -> bytes | None:
        with self._lock:
            holding = self._holdings.get(query_id)
            if holding is None or self._file is None or (segment := holding.segments.get(number)) is None:
                return None
            holding.last_used = time.monotonic()
            parts = [os.pread(self._file.fileno(), BLOCK_BYTES, block * BLOCK_BYTES) for block in segment.blocks]
        return b"".join(parts)[: segment.size]

    def remove(self, query_id: str, number: int) -> None:
        with self._lock:
            if (holding := self._holdings.get(query_id)) and (segment := holding.segments.pop(number, None)):
                self._free += segment.blocks
                if not holding.segments:
                    del self._holdings[query_id]

    def has_segments(self) -> bool:
        """Does not wait."""
        return bool(self._holdings)

    def _take_block(self) -> int:
        if self._free:
            return self._free.pop()
        self._file_blocks += 1
        return self._file_blocks - 1

    def _write(self, blocks: list[int], payload: bytes) -> None:
        if self._file is None:
            self._directory.mkdir(parents=True, exist_ok=True)
            self._file = TemporaryFile(dir=self._directory, buffering=0)  # noqa: SIM115
            threading.Thread(target=self._sweep_until_empty, args=(self._file,), name="segments", daemon=True).start()
        for index, block in enumerate(blocks):
            part = memoryview(payload)[index * BLOCK_BYTES : (index + 1) * BLOCK_BYTES]
            if os.pwrite(self._file.fileno(), part, block * BLOCK_BYTES) < len(part):
                raise OSError(0, "The disk is full")

    def _sweep_until_empty(self, file: IO[bytes]) -> None:
        """Closing the file gives its space back."""
        with file:
            while True:
                time.sleep(_SWEEP_SECONDS)
                with self._lock:
                    for query_id, holding in list(self._holdings.items()):
                        if not self._is_wanted(query_id, time.monotonic() - holding.last_used):
                            self._free += (block for segment in holding.segments.values() for block in segment.blocks)
                            del self._holdings[query_id]
                    if not self._holdings:
                        self._file, self._file_blocks, self._free = None, 0, []
                        return
