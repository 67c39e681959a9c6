"""Open transactions: the only state that outlives a statement. They can read, and nothing else."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from engine.request import Identity

MAX_PER_USER = 1_000
MAX_OPEN = 100_000
IDLE_SECONDS = 300


@dataclass(slots=True)
class Transaction:
    owner: tuple[str, str]
    isolation: str
    read_only: bool
    id: str
    created: datetime = field(default_factory=lambda: datetime.now(UTC))
    last_used: float = field(default_factory=time.monotonic)
    running_statements: int = 0
    aborted: bool = False
    # What each table was when first read, so that reads repeat. None is a table that had no snapshot.
    snapshots: dict[TableName, int | None] = field(default_factory=dict)

    @property
    def idle_seconds(self) -> int:
        return 0 if self.running_statements else int(time.monotonic() - self.last_used)


class Transactions:
    """Safe to use from any thread. Another user's transaction looks like one that does not exist."""

    def __init__(self, max_per_user: int = MAX_PER_USER, idle_seconds: int = IDLE_SECONDS, id_suffix: str = "") -> None:
        self._id_suffix = id_suffix
        self._max_per_user = max_per_user
        self._idle_seconds = idle_seconds
        self._lock = threading.Lock()
        self._open: dict[str, Transaction] = {}

    def begin(self, identity: Identity, isolation: str, read_only: bool) -> Transaction:
        transaction = Transaction(identity.key, isolation, read_only, f"{uuid.uuid4()}{self._id_suffix}")
        with self._lock:
            self._open = {key: other for key, other in self._open.items() if not self._has_expired(other)}
            owned = sum(other.owner == identity.key for other in self._open.values())
            if owned >= self._max_per_user or len(self._open) >= MAX_OPEN:
                raise TrinoError(
                    ErrorCode.GENERIC_INSUFFICIENT_RESOURCES, "Too many open transactions: commit or roll back some"
                )
            self._open[transaction.id] = transaction
        return transaction

    @contextmanager
    def statement(self, identity: Identity, transaction_id: str | None) -> Iterator[Transaction | None]:
        """Keeps the transaction, if there is one, from expiring during the block. A failure aborts it."""
        if transaction_id is None:
            yield None
            return
        transaction = self._enter(identity, transaction_id)
        try:
            yield transaction
        except TrinoError as error:
            # A client that stops reading a result has done nothing wrong.
            transaction.aborted |= error.code != ErrorCode.USER_CANCELED
            raise
        finally:
            with self._lock:
                transaction.running_statements -= 1
                transaction.last_used = time.monotonic()

    def _enter(self, identity: Identity, transaction_id: str) -> Transaction:
        with self._lock:
            transaction = self._open.get(transaction_id)
            if transaction is None or transaction.owner != identity.key or self._has_expired(transaction):
                raise TrinoError(
                    ErrorCode.UNKNOWN_TRANSACTION,
                    f"Unknown transaction ID: {transaction_id}. Possibly expired?"
                    " Commands ignored until end of transaction block",
                )
            if transaction.aborted:
                raise TrinoError(
                    ErrorCode.TRANSACTION_ALREADY_ABORTED,
                    "Current transaction is aborted, commands ignored until end of transaction block",
                )
            transaction.running_statements += 1
        return transaction

    def end(self, identity: Identity, transaction_id: str) -> None:
        """Does nothing if it has ended already."""
        with self._lock:
            if (transaction := self._open.get(transaction_id)) and transaction.owner == identity.key:
                del self._open[transaction_id]

    def owned_by(self, identity: Identity) -> list[Transaction]:
        with self._lock:
            return [each for each in self._open.values() if each.owner == identity.key and not self._has_expired(each)]

    def _has_expired(self, transaction: Transaction) -> bool:
        return not transaction.running_statements and transaction.idle_seconds >= self._idle_seconds
