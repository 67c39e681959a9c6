"""Files of JSON lines, each of which holds the hash of the one before."""

import hashlib
import hmac
import mmap
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import orjson
from filelock import FileLock

FORMAT = 1
FIRST_HASH = "0" * 64
_FILES = 16
_LOCK_SECONDS = 2
_LINE = re.compile(
    rb'(?P<body>\{"sequence":(?P<sequence>\d{1,18}),.*,"previous":"(?P<previous>[0-9a-f]{64})")'
    rb',"hash":"(?P<hash>[0-9a-f]{64})"\}\r?\n'
)

Record = Mapping[str, object]


class Link(NamedTuple):
    sequence: int
    hash: str


class Line(NamedTuple):
    link: Link
    previous: str
    body: bytes  # What the hash is of.


def read_line(text: bytes) -> Line | None:
    parts = _LINE.fullmatch(text)
    if parts is None:
        return None
    return Line(Link(int(parts["sequence"]), parts["hash"].decode()), parts["previous"].decode(), parts["body"])


def digest(body: bytes, key: bytes | None) -> str:
    return (hmac.new(key, body, "sha256") if key else hashlib.sha256(body)).hexdigest()


def files_in(directory: Path) -> list[Path]:
    """The oldest first."""
    return sorted(directory.glob(f"audit-{'[0-9]' * 12}.jsonl"))


def first_sequence(file: Path) -> int:
    return int(file.stem.removeprefix("audit-"))


class Chain:
    """Keeps nothing in memory, so any number of processes may take turns at one directory."""

    def __init__(self, directory: Path, max_bytes: int, key: bytes | None) -> None:
        directory.mkdir(0o700, parents=True, exist_ok=True)
        self._directory = directory
        self._max_bytes = max_bytes
        self._key = key
        self._lock = FileLock(directory / "lock", _LOCK_SECONDS)

    def append(self, records: Sequence[Record]) -> None:
        """Writes all of them, or raises OSError and leaves none."""
        with self._lock:
            files = files_in(self._directory)
            head, size, torn_bytes = _end_of(files) if files else (Link(0, FIRST_HASH), 0, 0)
            if torn_bytes:
                records = [notice("repair", bytes_removed=torn_bytes), *records]
            expired: Sequence[Path] = ()
            if size == 0 or size >= self._max_bytes // _FILES:
                file, size = self._directory / f"audit-{head.sequence + 1:012}.jsonl", 0
                older = [each for each in files if each != file]
                expired = self._expired(older)
                kept_from = first_sequence([*older, file][len(expired)])
                records = [notice("file", format=FORMAT, kept_from=kept_from), *records]
            else:
                file = files[-1]
            _write_at(file, size, b"".join(self._lines(head, records)))
            for each in expired:
                each.unlink(missing_ok=True)

    def _lines(self, head: Link, records: Iterable[Record]) -> Iterable[bytes]:
        for record in records:
            document = {"sequence": head.sequence + 1, **record, "previous": head.hash}
            body = orjson.dumps(document, option=orjson.OPT_UTC_Z).removesuffix(b"}")
            head = Link(head.sequence + 1, digest(body, self._key))
            yield b'%b,"hash":"%b"}\n' % (body, head.hash.encode())

    def _expired(self, files: Sequence[Path]) -> Sequence[Path]:
        """The oldest files that must go to make room for a new one. The newest always stays."""
        sizes = [file.stat().st_size for file in files]
        room = self._max_bytes - self._max_bytes // _FILES
        return [file for index, file in enumerate(files[:-1]) if sum(sizes[index:]) > room]


def notice(event: str, **facts: object) -> Record:
    """A line about the log itself."""
    return {"time": datetime.now(UTC), "event": event, **facts}


def _end_of(files: Sequence[Path]) -> tuple[Link, int, int]:
    """The last line's link, the bytes of whole lines in the last file, and those that a crash left after them."""
    last, size, torn_bytes = b"", 0, 0
    with files[-1].open("rb") as stream:
        if os.fstat(stream.fileno()).st_size:
            with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as contents:
                size = contents.rfind(b"\n") + 1
                last, torn_bytes = contents[contents.rfind(b"\n", 0, max(size - 1, 0)) + 1 : size], len(contents) - size
    if line := read_line(last):
        return line.link, size, torn_bytes
    if size == 0 and len(files) > 1:
        return _end_of(files[:-1])[0], 0, torn_bytes
    # A damaged line stays for `verify` to find, and must not stop the log.
    lines = files[-1].read_bytes().count(b"\n")
    return Link(first_sequence(files[-1]) + lines - 1, FIRST_HASH), size, torn_bytes


def _write_at(file: Path, offset: int, text: bytes) -> None:
    descriptor = os.open(file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        os.ftruncate(descriptor, offset)
        while text:
            text = text[os.write(descriptor, text) :]
        os.fsync(descriptor)
    except OSError:
        os.ftruncate(descriptor, offset)
        raise
    finally:
        os.close(descriptor)
