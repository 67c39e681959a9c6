"""A Delta table's log, replayed up to one version.

Delta's own library would open whatever the log names, with whatever credentials the machine has. Here every file
passes the statement's permissions.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from compat.errors import ErrorCode, TrinoError
from engine.files import failures
from engine.files.addresses import child
from engine.files.formats.json_records import JsonFile
from engine.files.formats.parquet_files import opened
from engine.files.formats.text import Texts
from engine.files.reach import Reach
from engine.files.stores.base import Entry

LOG_FOLDER = "_delta_log"

_COMMIT = re.compile(r"(\d{20})\.json")
_CHECKPOINT = re.compile(r"(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet")
_NEWEST_READER = 3
# Deletion vectors and variants are refused where they are used, since a table may allow them and have none.
_FEATURES = {"columnMapping", "timestampNtz", "vacuumProtocolCheck", "typeWidening", "deletionVectors", "variantType"}


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class DataFile(_Model):
    path: str
    partition_values: dict[str, str | None] | None = None
    deletion_vector: dict[str, Any] | None = None


class Metadata(_Model):
    schema_string: str
    partition_columns: list[str] = []
    configuration: dict[str, str | None] | None = None


class _Protocol(_Model):
    min_reader_version: int
    reader_features: list[str] | None = None


class _Action(_Model):
    add: DataFile | None = None
    remove: DataFile | None = None
    meta_data: Metadata | None = None
    protocol: _Protocol | None = None


@dataclass(slots=True)
class Snapshot:
    log: list[Entry]
    files: dict[str, DataFile] = field(default_factory=dict)
    metadata: Metadata | None = None


def replay(reach: Reach, table: str, version: int | None) -> Snapshot:
    snapshot, protocol = Snapshot(_log_files(table, reach.children(child(table, LOG_FOLDER)), version)), None
    for entry in snapshot.log:
        reach.check(entry, f"the log of '{table}'")
        try:
            actions = [_Action.model_validate(action) for action in _actions(reach, entry)]
        except ValidationError:
            raise failures.malformed(entry.address, "it is not part of a Delta log") from None
        for action in actions:
            # A commit may remove a file and add it again, in any order. A checkpoint's removals are only history.
            if action.remove and _COMMIT.fullmatch(entry.name):
                snapshot.files.pop(action.remove.path, None)
            snapshot.metadata = action.meta_data or snapshot.metadata
            protocol = action.protocol or protocol
        snapshot.files.update((action.add.path, action.add) for action in actions if action.add)
    if protocol is None:
        raise failures.malformed(table, "its log names no protocol")
    if protocol.min_reader_version > _NEWEST_READER:
        raise failures.unsupported(table, f"Delta's reader version {protocol.min_reader_version}")
    if unknown := sorted(set(protocol.reader_features or ()) - _FEATURES):
        raise failures.unsupported(table, f"the Delta feature {unknown[0]}")
    if any(file.deletion_vector for file in snapshot.files.values()):
        raise failures.unsupported(table, "a Delta table with deletion vectors")
    return snapshot


def _log_files(table: str, entries: Sequence[Entry], version: int | None) -> list[Entry]:
    """The last whole checkpoint up to the version, and the commits after it."""
    commits = {int(match[1]): entry for entry in entries if (match := _COMMIT.fullmatch(entry.name))}
    parts: dict[tuple[int, int], list[Entry]] = {}
    for entry in entries:
        if match := _CHECKPOINT.fullmatch(entry.name):
            parts.setdefault((int(match[1]), int(match[2] or 1)), []).append(entry)
    checkpoints = {number: files for (number, count), files in parts.items() if len(files) == count}
    if not commits and not checkpoints:
        raise TrinoError(ErrorCode.NOT_FOUND, f"No Delta table is at '{table}'")
    newest = max([*commits, *checkpoints])
    version = newest if version is None else version
    if version > newest:
        raise TrinoError(
            ErrorCode.NOT_FOUND, f"The Delta table '{table}' has no version {version}: its last is {newest}"
        )
    start = max((number for number in checkpoints if number <= version), default=-1)
    if any(number not in commits for number in range(start + 1, version + 1)):
        raise TrinoError(ErrorCode.NOT_FOUND, f"The log of '{table}' no longer has all that version {version} needs")
    return [*checkpoints.get(start, ()), *(commits[number] for number in range(start + 1, version + 1))]


def _actions(reach: Reach, entry: Entry) -> Iterator[dict[str, Any]]:
    if _COMMIT.fullmatch(entry.name):
        with Texts(reach, None).open(entry) as text:
            yield from (record for record, _ in JsonFile(entry.address, text).records())
        return
    with opened(reach, entry) as file:
        wanted = ["add.path", "add.partitionValues", "add.deletionVector", "metaData", "protocol"]
        for batch in file.iter_batches(columns=wanted):
            yield from batch.to_pylist(maps_as_pydicts="lossy")
