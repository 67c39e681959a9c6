"""Checks that no line of an audit log was changed, removed, added or moved."""

import hmac
from pathlib import Path
from typing import NamedTuple

import orjson

from gateway.watching.audit.chain import FIRST_HASH, Line, Link, digest, files_in, first_sequence, read_line


class BrokenChainError(Exception):
    pass


class Verified(NamedTuple):
    first_sequence: int
    head: Link


def verify(directory: Path, key: bytes | None, noted_hash: str | None = None) -> Verified:
    """`noted_hash` is one that the log must still hold. Raises BrokenChainError or OSError."""
    files = files_in(directory)
    if not files:
        raise BrokenChainError(f"There is no audit log in {directory}.")
    first = kept_from = first_sequence(files[0])
    head: Link | None = Link(0, FIRST_HASH) if first == 1 else None
    for file in files:
        with file.open("rb") as stream:
            for number, text in enumerate(stream, 1):
                # A gateway may be writing the last line just now.
                if file == files[-1] and not text.endswith(b"\n"):
                    break
                line = _checked(text, head, key, f"Line {number} of {file.name}")
                if number == 1:
                    kept_from = _kept_from(text, line, file)
                head = line.link
                noted_hash = None if head.hash == noted_hash else noted_hash
    if head is None or head.sequence == 0:
        raise BrokenChainError(f"The audit log in {directory} has no whole line.")
    if first > kept_from:
        raise BrokenChainError(f"Entries {kept_from} to {first - 1} are missing, and Floegate did not delete them.")
    if noted_hash:
        raise BrokenChainError(f"No entry has the hash {noted_hash}: the log was cut short, rewritten or has expired.")
    return Verified(first, head)


def _checked(text: bytes, head: Link | None, key: bytes | None, place: str) -> Line:
    line = read_line(text)
    if line is None:
        raise BrokenChainError(f"{place} is not an entry as Floegate writes them.")
    if not hmac.compare_digest(digest(line.body, key), line.link.hash):
        raise BrokenChainError(f"{place} does not match its hash: it was changed, or written with another audit.key.")
    if head and Link(line.link.sequence - 1, line.previous) != head:
        raise BrokenChainError(f"{place} does not follow entry {head.sequence}: entries were removed or moved.")
    return line


def _kept_from(text: bytes, line: Line, file: Path) -> int:
    """Each file opens by saying how far back the log reached when it was made."""
    if line.link.sequence != first_sequence(file):
        raise BrokenChainError(f"{file.name} does not start at entry {first_sequence(file)}: entries were removed.")
    try:
        return int(orjson.loads(text)["kept_from"])
    except (KeyError, TypeError, ValueError):
        raise BrokenChainError(f"{file.name} lacks its first line: entries were removed.") from None
