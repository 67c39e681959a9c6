"""What every kind of store does. Each checks the permissions itself, at the moment of access."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO, Protocol

CHUNK_BYTES = 2**20


@dataclass(frozen=True, slots=True)
class Entry:
    address: str
    is_folder: bool = False
    stamp: str | None = None  # Differs whenever the contents do. None if the store cannot promise that.

    @property
    def name(self) -> str:
        return self.address.rpartition("/")[2]


class Store(Protocol):
    def find(self, address: str) -> Entry | None: ...

    def children(self, folder: str) -> list[Entry]:
        """Empty if there is no such folder. A child may be a link to somewhere that is not allowed."""
        ...

    def create(self, address: str) -> AbstractContextManager[IO[bytes]]:
        """The file appears, whole, if the block succeeds. Otherwise whatever was there stays."""
        ...


class RemoteStore(Store, Protocol):
    def download(self, entry: Entry) -> Iterator[bytes]: ...
