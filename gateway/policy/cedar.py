"""Cedar policies from a file, judged in this process."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cedarpy
import structlog

from compat.context import Column, TableName
from compat.errors import ErrorCode, TrinoError
from engine.catalogs.access import TableAccess
from engine.policy.privileges import FREE_OPERATIONS, NEEDED, Place, fold, is_open, one_mask, place_of
from engine.policy.source import Move, Operation, Resource, Rule, Rules
from engine.request import Identity, Request
from engine.settings import SetupError
from gateway.policy.cedar_file import FILTER, MASK, RESOURCE_TYPES, SHOW, CedarFile, Document, read_policies

_LONGS = range(-(2**63), 2**63)
_MAX_CLAIM_DEPTH = 8
_log = structlog.get_logger()


class CedarSource:
    follows_renames = False
    mirrors_trino = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._latest: tuple[bytes, CedarFile] | None = None
        try:
            self._current()
        except OSError as error:
            raise SetupError(f"Cannot read {path} ({error.strerror}): check policy.cedar.policies.") from None
        except ValueError as error:
            raise SetupError(f"Correct the Cedar policies in {path}: {error}.") from None

    def rules(self, request: Request, tables: TableAccess) -> "_CedarRules":
        try:
            return _CedarRules(self._current(), request.identity)
        except (OSError, ValueError) as error:
            raise _unusable(str(error)) from None

    def follow(self, request: Request, tables: TableAccess, move: Move) -> None:
        """The file names what it protects, and only its authors can change it."""

    def close(self) -> None:
        """The file is open only while it is read."""

    def _current(self) -> CedarFile:
        """Compares contents, since a file's times can miss a quick change."""
        contents, latest = self._path.read_bytes(), self._latest
        if latest is None or latest[0] != contents:
            latest = self._latest = contents, read_policies(contents.decode("utf-8-sig"))
        return latest[1]


class _CedarRules(Rules):
    def __init__(self, file: CedarFile, identity: Identity) -> None:
        self.roles = identity.roles
        self._file = file
        self._user = {
            "uid": _uid("User", fold(identity.name)),
            "attrs": {"name": identity.name, "is_admin": identity.is_admin, "claims": _value(dict(identity.claims))},
            "parents": [_uid("Role", fold(role)) for role in identity.roles],
        }

    def allows(self, operation: Operation, resource: Resource, target: Resource | None = None) -> bool:
        if operation in FREE_OPERATIONS:
            return True
        place = place_of(resource)
        if resource.columns is None:
            return all(self._permitted(operation, [place, *([place_of(target)] if target else [])]))
        table, *columns = self._decide(operation, [place, *((*place, column) for column in resource.columns)])
        if any(map(_is_forbidden, [table, *columns])):
            return False
        return table.allowed or is_open(place) or (bool(columns) and all(column.allowed for column in columns))

    def visible(self, operation: Operation, resources: Sequence[Resource]) -> Sequence[Resource]:
        permitted = self._permitted(operation, [place_of(resource) for resource in resources])
        return [resource for resource, is_permitted in zip(resources, permitted, strict=True) if is_permitted]

    def visible_columns(self, table: TableName, columns: Sequence[str]) -> Sequence[str]:
        """Leaves out those that a policy forbids the user to select."""
        results = self._decide(Operation.SELECT_FROM_COLUMNS, [(*table, column) for column in columns])
        return [column for column, result in zip(columns, results, strict=True) if not _is_forbidden(result)]

    def row_filters(self, table: TableName) -> Sequence[Rule]:
        return self._restrictions(FILTER, [table])[0]

    def masks(self, table: TableName, columns: Sequence[Column]) -> Mapping[str, Rule]:
        found = self._restrictions(MASK, [(*table, column.name) for column in columns])
        return {column.name: one_mask(masks) for column, masks in zip(columns, found, strict=True) if masks}

    def _permitted(self, operation: Operation, places: Sequence[Place]) -> list[bool]:
        results = zip(places, self._decide(operation, places), strict=True)
        return [result.allowed or (is_open(place) and not _is_forbidden(result)) for place, result in results]

    def _decide(self, operation: Operation, places: Sequence[Place]) -> list[cedarpy.AuthzResult]:
        group = _uid("Action", (NEEDED[operation] or SHOW).lower())
        action = {"uid": _uid("Action", operation), "attrs": {}, "parents": [group]}
        return self._ask(self._file.access, action, places)

    def _restrictions(self, kind: str, places: Sequence[Place]) -> list[list[Rule]]:
        results = self._ask(self._file.restrictions, {"uid": _uid("Action", kind), "attrs": {}, "parents": []}, places)
        return [[self._file.rules[key] for key in sorted(result.diagnostics.reasons)] for result in results]

    def _ask(self, policies: cedarpy.PolicySet, action: Document, places: Sequence[Place]) -> list[cedarpy.AuthzResult]:
        common = {"principal": self._user["uid"], "action": action["uid"], "context": {}}
        requests = [{**common, "resource": _resource_uid(place)} for place in places]
        family = {place[:length] for place in places for length in range(1, len(place) + 1)}
        results = cedarpy.is_authorized_batch(requests, policies, [self._user, action, *map(_resource, family)])
        # Cedar passes over a policy that fails, which would lift a forbid, a filter or a mask.
        if errors := [error for result in results for error in result.diagnostics.errors]:
            raise _unusable(errors[0])
        return results


def _is_forbidden(result: cedarpy.AuthzResult) -> bool:
    return not result.allowed and bool(result.diagnostics.reasons)


def _uid(kind: str, name: str) -> Document:
    return {"type": kind, "id": name}


def _resource_uid(place: Place) -> Document:
    """The schema may hold dots, as a nested namespace does. They are escaped elsewhere, so that no two names meet."""
    parts = [part if index == 1 else part.replace("%", "%25").replace(".", "%2e") for index, part in enumerate(place)]
    return _uid(RESOURCE_TYPES[len(place) - 1], ".".join(parts))


def _resource(place: Place) -> Document:
    attributes = dict(zip(map(str.lower, RESOURCE_TYPES), place, strict=False))
    parents = [_resource_uid(place[:-1])] if len(place) > 1 else []
    return {"uid": _resource_uid(place), "attrs": attributes, "parents": parents}


def _value(claim: object, depth: int = 0) -> object:
    """Leaves out what Cedar has no type for, and the keys by which its JSON would make an entity of a claim."""
    if isinstance(claim, dict) and depth < _MAX_CLAIM_DEPTH:
        values = {name: _value(item, depth + 1) for name, item in claim.items() if not name.startswith("__")}
        return {name: value for name, value in values.items() if value is not None}
    if isinstance(claim, list) and depth < _MAX_CLAIM_DEPTH:
        return [value for item in claim if (value := _value(item, depth + 1)) is not None]
    return claim if isinstance(claim, str) or (isinstance(claim, int) and claim in _LONGS) else None


def _unusable(cause: str) -> TrinoError:
    _log.error("the Cedar policies cannot be used", cause=cause)
    return TrinoError(ErrorCode.PERMISSION_DENIED, "Access Denied: The Cedar policies cannot be used")
