"""Which snapshot and schema a query reads, and how many rows that is."""

from dataclasses import dataclass
from datetime import UTC, timedelta

from pyiceberg.schema import Schema
from pyiceberg.table.refs import SnapshotRef, SnapshotRefType
from pyiceberg.table.snapshots import Snapshot

from compat.context import Version
from compat.errors import ErrorCode, TrinoError
from compat.zones import EPOCH
from engine.catalogs.stored import StoredTable


@dataclass(frozen=True, slots=True)
class TableVersion:
    table: StoredTable
    snapshot: Snapshot | None
    schema: Schema
    earlier: tuple[Snapshot, ...] = ()  # Only a changelog looks further back.

    @property
    def snapshots(self) -> list[Snapshot]:
        return [*self.earlier, self.snapshot] if self.snapshot else []

    @property
    def label(self) -> str | None:
        """Names these rows, unless loading the table did not prove that the user may read them."""
        table = self.table
        # A catalog that signs decides at each request for a file.
        if table.keys.is_signed:
            return None
        snapshots = [] if table.is_constant else [snapshot.snapshot_id for snapshot in self.snapshots]
        # One that withdraws the right to read may go on giving the metadata, without keys.
        access = sorted(table.keys.first)
        return f"{table.metadata.table_uuid} {table.metadata_location} {self.schema.schema_id} {snapshots} {access}"

    def total(self, what: str) -> int | None:
        """One of the snapshot's totals, such as `records`, which counts deleted rows too."""
        return summary_number(self.snapshot, f"total-{what}") if self.snapshot else None


def summary_number(snapshot: Snapshot, key: str) -> int | None:
    text = snapshot.summary.additional_properties.get(key, "") if snapshot.summary else ""
    return int(text) if text.isdecimal() else None


def choose_version(table: StoredTable, version: Version | None) -> TableVersion:
    metadata = table.metadata
    if version is None:
        return TableVersion(table, metadata.current_snapshot(), metadata.schema())
    snapshot_id = _snapshot_id(table, version)
    snapshot = metadata.snapshot_by_id(snapshot_id)
    if snapshot is None:
        raise TrinoError(ErrorCode.INVALID_ARGUMENTS, f"Iceberg snapshot ID does not exists: {snapshot_id}")
    # A branch goes on being written, so it has the table's current schema. The past has its own.
    if isinstance(version, str) and metadata.refs[version].snapshot_ref_type == SnapshotRefType.BRANCH:
        return TableVersion(table, snapshot, metadata.schema())
    schema = None if snapshot.schema_id is None else metadata.schema_by_id(snapshot.schema_id)
    return TableVersion(table, snapshot, schema or metadata.schema())


def branch_of(table: StoredTable, name: str) -> SnapshotRef:
    ref = table.metadata.refs.get(name)
    if ref is None or ref.snapshot_ref_type != SnapshotRefType.BRANCH:
        raise TrinoError(ErrorCode.NOT_FOUND, f"Branch '{name}' does not exist")
    return ref


def _snapshot_id(table: StoredTable, version: Version) -> int:
    if isinstance(version, int):
        return version
    if isinstance(version, str):
        if version not in table.metadata.refs:
            raise TrinoError(ErrorCode.INVALID_ARGUMENTS, f"Cannot find snapshot with reference name: {version}")
        return table.metadata.refs[version].snapshot_id
    millis = (version - EPOCH) // timedelta(milliseconds=1)
    earlier = [entry for entry in table.metadata.snapshot_log if entry.timestamp_ms <= millis]
    if not earlier:
        instant = version.astimezone(UTC).isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
        reason = f"No version history table {table.name.schema}.{table.name.name} at or before {instant}"
        raise TrinoError(ErrorCode.INVALID_ARGUMENTS, reason)
    return max(reversed(earlier), key=lambda entry: entry.timestamp_ms).snapshot_id
