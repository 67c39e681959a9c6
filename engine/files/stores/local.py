"""The gateway's own disk."""

import os
import secrets
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import IO

from engine.files import failures
from engine.files.addresses import child
from engine.files.permissions import Permissions
from engine.files.stores.base import Entry

# A file's times move in steps, so one that changed this recently may change again without its stamp doing so.
_SETTLING_NANOSECONDS = 2 * 10**9
_FOLDER = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


class LocalStore:
    def __init__(self, permissions: Permissions) -> None:
        self._permissions = permissions
        self._first_stamps: dict[str, str] = {}

    def find(self, address: str) -> Entry | None:
        self._permissions.check("read", address)
        with failures.disk_errors(address), suppress(FileNotFoundError, NotADirectoryError):
            return _entry(address, os.stat(address))
        return None

    def children(self, folder: str) -> list[Entry]:
        self._permissions.check("read", folder)
        entries = []
        with failures.disk_errors(folder):
            for name in os.listdir(folder) if os.path.isdir(folder) else ():
                address = child(folder, name)
                try:
                    entries.append(_entry(address, os.stat(address)))
                except OSError:
                    # A broken link matters only if the statement goes on to read it.
                    entries.append(Entry(address))
        return entries

    @contextmanager
    def open(self, entry: Entry) -> Iterator[IO[bytes]]:
        _, *folders, name = self._permissions.check("read", entry.address)
        with failures.disk_errors(entry.address), _folder(folders) as folder:
            # Opening a pipe would otherwise wait for its writer.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        if not stat.S_ISREG((before := os.fstat(descriptor)).st_mode):
            os.close(descriptor)
            raise failures.unavailable(entry.address, "it is not a regular file")
        with open(descriptor, "rb") as file:
            # Some formats open a file twice, and must see the same one.
            expected = self._first_stamps.setdefault(entry.address, entry.stamp or _stamp(before))
            if _stamp(before) == expected:
                yield file
            if _stamp(before) != expected or _stamp(os.fstat(descriptor)) != expected:
                raise failures.changed(entry.address)

    @contextmanager
    def create(self, address: str) -> Iterator[IO[bytes]]:
        _, *folders, name = self._permissions.check("write", address)
        draft = f".floegate-{secrets.token_hex(8)}.tmp"
        with failures.disk_errors(address), _folder(folders, create=True) as folder:
            existing = None
            with suppress(FileNotFoundError):
                existing = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if existing and not stat.S_ISREG(existing.st_mode):
                raise failures.unavailable(address, "it is not a regular file")
            # Renaming would replace even a file that was made read-only to keep it.
            if existing and not os.access(name, os.W_OK, dir_fd=folder):
                raise PermissionError
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as file:
                    if existing:
                        os.fchmod(file.fileno(), existing.st_mode & 0o777)
                    yield file
                    file.flush()
                    os.fsync(file.fileno())
                os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)


@contextmanager
def _folder(names: Sequence[str], create: bool = False) -> Iterator[int]:
    """Follows no link, so one that was put in after the path was checked leads nowhere."""
    descriptor = os.open("/", _FOLDER)
    try:
        for name in names:
            if create and not os.access(name, os.F_OK, dir_fd=descriptor):
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            parent, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_dev} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _entry(address: str, status: os.stat_result) -> Entry:
    is_settled = time.time_ns() - status.st_ctime_ns > _SETTLING_NANOSECONDS
    return Entry(address, stat.S_ISDIR(status.st_mode), _stamp(status) if is_settled else None)
