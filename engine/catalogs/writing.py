"""One statement's write to one table: Spark's commits pass through here on their way to the catalog."""

import secrets
import threading

from pyiceberg.table import update
from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.types import TimeType

from compat.context import Table
from compat.errors import ErrorCode, TrinoError, not_supported
from engine.catalogs import changes, failures, served
from engine.catalogs.base import Catalog
from engine.catalogs.documents import Document
from engine.catalogs.relay import SPARK_CATALOG
from engine.catalogs.stored import Change, StoredTable
from engine.catalogs.types import field_ids
from engine.catalogs.versions import summary_number
from engine.request import Control

WRITE = "write"

# Spark is shown an adapted schema and properties, which must never find their way back.
_SPARK_MAY_COMMIT = (update.AddSnapshotUpdate, update.SetSnapshotRefUpdate, update.SetStatisticsUpdate)


class Write:
    """Spark sees the version that the statement was analysed with, until a commit shows it to be out of date.

    So all that the statement reads is of one version, and Iceberg checks for conflicts from there on.
    """

    def __init__(self, catalog: Catalog, table: StoredTable, branch: str, control: Control) -> None:
        # Spark stores a `time` as a plain long, and other engines refuse such a file.
        if field_ids(table.metadata.schema(), TimeType) and not table.is_in_own_folder:
            raise not_supported("Writing a time column to a table that other engines may read")
        self.handle = f"t{secrets.token_hex(16)}"
        self.source = (WRITE, self.handle)  # Its name in Spark's catalog.
        self.table = Table(table.name, table.columns, (SPARK_CATALOG, *self.source))
        self.stored = table  # The newest version known.
        self.snapshots: list[Snapshot] = []
        self.refusal: TrinoError | None = None  # Why the last commit failed, which Spark's error would garble.
        self._catalog = catalog
        self._branch = branch
        self._control = control
        self._lock = threading.Lock()
        self._is_over = False
        self._is_stale = False

    @property
    def added_rows(self) -> int:
        """Rows in new data files."""
        return self._sum("added-records")

    @property
    def deleted_rows(self) -> int:
        """Rows in removed data files, and rows newly marked in delete files."""
        return (
            self._sum("deleted-records") + self._sum("added-position-deletes") - self._sum("removed-position-deletes")
        )

    def load(self) -> Document:
        with self._lock:
            try:
                if self._is_stale:
                    self.stored, self._is_stale = self._catalog.reload(self.stored), False
                return served.for_writing(self.stored, self._branch)
            except TrinoError as error:
                self.refusal = error
                raise

    def commit(self, change: Change) -> Document:
        with self._lock:
            if self._is_over or not all(isinstance(step, _SPARK_MAY_COMMIT) for step in change.updates):
                raise failures.denied(f"commit this change to {self.stored.name}")
            self._commit(self._on_branch(change))
            return served.for_writing(self.stored, self._branch)

    def finish(self) -> None:
        """Commits a staged table that Spark wrote nothing to."""
        with self._lock:
            self._is_over = True
            if self.stored.staged:
                self._commit(changes.empty_snapshot(self.stored))

    def abort(self) -> None:
        with self._lock:
            self._is_over = True
            self.stored.discard(self.refusal)

    def _on_branch(self, change: Change) -> Change:
        if self._branch == MAIN_BRANCH:
            return change
        moves = [step for step in change.updates if isinstance(step, update.SetSnapshotRefUpdate)]
        others = tuple(step for step in change.updates if step not in moves)
        move = changes.move_branch(moves[-1].snapshot_id, self.stored.metadata, self._branch) if moves else Change()
        requirements = (
            requirement.model_copy(update={"ref": self._branch})
            if isinstance(requirement, update.AssertRefSnapshotId)
            else requirement
            for requirement in change.requirements
        )
        return Change(tuple(requirements), others + move.updates)

    def _commit(self, change: Change) -> None:
        if isinstance(self.refusal, failures.CommitUnknown):
            raise self.refusal
        try:
            self._control.raise_if_cancelled()
            with self._control.footprint.step("catalog", f"commit {self.stored.name}"):
                self.stored = self._catalog.commit(self.stored, change)
        except TrinoError as error:
            self.refusal = error
            if error.code != ErrorCode.TRANSACTION_CONFLICT:
                raise
            if self.stored.staged:
                # Loading it again would lose the staged definition, so Spark must not retry.
                raise failures.denied(f"replace {self.stored.name}, which has changed") from error
            self._is_stale = True
            raise
        self.refusal = None
        self.snapshots += changes.added_snapshots(change)

    def _sum(self, key: str) -> int:
        return sum(summary_number(snapshot, key) or 0 for snapshot in self.snapshots)
