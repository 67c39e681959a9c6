"""What can go wrong with a file, as a client is told it."""

from collections.abc import Iterator
from contextlib import contextmanager

from compat.errors import ErrorCode, TrinoError
from engine.files.addresses import shown

_MOST_QUOTED_CHARACTERS = 60


def _place(address: str, line: int | None) -> str:
    return f"Cannot read '{shown(address)}'" + (f", line {line}" if line else "")


def malformed(address: str, reason: str, line: int | None = None) -> TrinoError:
    return TrinoError(ErrorCode.MALFORMED_FILE, f"{_place(address, line)}: {reason}")


def ambiguous(address: str, reason: str, line: int | None = None) -> TrinoError:
    """`reason` names the option that settles it."""
    return TrinoError(ErrorCode.AMBIGUOUS_FILE, f"{_place(address, line)}: {reason}")


def unsupported(address: str, what: str) -> TrinoError:
    return TrinoError(ErrorCode.NOT_SUPPORTED, f"{_place(address, None)}: {what} is not supported")


def missing(address: str) -> TrinoError:
    return TrinoError(ErrorCode.NOT_FOUND, f"No file is at '{shown(address)}'")


def unavailable(address: str, reason: str) -> TrinoError:
    return TrinoError(ErrorCode.FILE_UNAVAILABLE, f"Cannot reach '{shown(address)}': {reason}")


def changed(address: str) -> TrinoError:
    return unavailable(address, "it changed while it was being read; run the statement again")


def refused(address: str, reason: str) -> TrinoError:
    return TrinoError(ErrorCode.PERMISSION_DENIED, f"Access Denied: Cannot reach '{shown(address)}': {reason}")


def too_large(reason: str) -> TrinoError:
    return TrinoError(ErrorCode.GENERIC_INSUFFICIENT_RESOURCES, reason)


def quoted(value: str) -> str:
    return repr(value if len(value) <= _MOST_QUOTED_CHARACTERS else f"{value[:_MOST_QUOTED_CHARACTERS]}...")


@contextmanager
def disk_errors(address: str) -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise refused(address, "the operating system does not allow it") from None
    except OSError as error:
        raise unavailable(address, error.strerror or "the disk failed") from None
