"""The built-in policy as a source: its rules, and how it keeps up with the catalog."""

from collections.abc import Callable
from dataclasses import replace

from compat.context import TableName
from engine.catalogs.access import TableAccess
from engine.policy.built_in.layout import Layout, layout_of
from engine.policy.built_in.records import OWNERSHIP, Effect, Grant, KnownColumn, TablePolicy, user
from engine.policy.built_in.rules import BuiltInRules
from engine.policy.built_in.store import Edit, Store
from engine.policy.privileges import Place
from engine.policy.source import Move
from engine.request import Request

_SCHEMA, _TABLE, _COLUMN = 2, 3, 4  # The lengths of their names.


class BuiltInSource:
    follows_renames = True

    def __init__(self, store: Store) -> None:
        self._store = store

    def rules(self, request: Request, tables: TableAccess) -> BuiltInRules:
        return BuiltInRules(self._store, request, tables)

    def follow(self, request: Request, tables: TableAccess, move: Move) -> None:
        """Whatever restricts a table goes by its id, and so holds in the moment before this is done."""
        before, after = move.before, move.after
        layout = _layout(tables, move)
        with self._store.editing() as edit:
            if before and len(before) == _COLUMN:
                _follow_column(edit, before[:_TABLE], before[-1], after[-1] if after else None)
            elif before:
                _follow_place(edit, before, after, layout)
            elif after and len(after) < _COLUMN:
                _forget_grants(edit, after)
                owner, table_id = user(request.identity.name), layout.table_id if layout else None
                edit.added.append(Grant(owner, OWNERSHIP, Effect.GRANT, owner.name, after, table_id))

    def close(self) -> None:
        self._store.close()


def _layout(tables: TableAccess, move: Move) -> Layout | None:
    """The statement still holds a renamed or dropped table as it loaded it, and has not loaded a new one."""
    place = move.before or move.after or ()
    if len(place) != _TABLE:
        return None
    catalog = tables.catalog(place[0])
    stored = tables.load(TableName(*place)) if move.before else catalog.load(place[1], place[2])
    return layout_of(stored, catalog) if stored else None


def _restricts(record: Grant | TablePolicy) -> bool:
    return isinstance(record, TablePolicy) or record.effect == Effect.DENY


def _forget_grants(edit: Edit, place: Place) -> None:
    """Those left by something of this name that was removed from outside."""
    edit.removed += [grant for grant in edit.before.grants_on(place) if not _restricts(grant)]


def _follow_place(edit: Edit, before: Place, after: Place | None, layout: Layout | None) -> None:
    def moved(place: Place) -> Place:
        return (*after, *place[len(before) :]) if after and place[: len(before)] == before else place

    if after and len(after) == _SCHEMA:
        _forget_grants(edit, after)
    records: list[Grant | TablePolicy] = [*edit.before.grants, *edit.before.policies]
    for record in records:
        changed = record
        # What was made for an earlier table of this name may still protect that table under another.
        if record.place[: len(before)] == before and (layout is None or layout.table_id == record.table_id):
            if after is None:
                edit.removed.append(record)
                continue
            changed = replace(record, place=moved(record.place), former_place=before if layout else None)
        elif after and layout and record.former_place == after and _restricts(record):
            _inherit(edit, record, after, layout)
        # A mapping table goes by its name, so that a tool may rebuild it and swap the new one in.
        if isinstance(changed, TablePolicy) and len(before) == _SCHEMA:
            lookups = tuple((moved(place), columns) for place, columns in changed.lookups)
            changed = replace(changed, home=moved(changed.home), lookups=lookups)
        if changed is not record and changed != record:
            edit.replace(record, changed)


def _inherit(edit: Edit, record: Grant | TablePolicy, place: Place, layout: Layout) -> None:
    """dbt rebuilds a table by renaming it away, and a new one into its place. That must not lift what protects it."""
    own = {policy.name for policy in edit.before.policies_on(place, layout.table_id)}
    if record.table_id != layout.table_id and not (isinstance(record, TablePolicy) and record.name in own):
        copy = _with_columns(record, lambda column: layout.column(column.name))
        edit.added.append(replace(copy, place=place, table_id=layout.table_id, former_place=None))
        edit.replace(record, replace(record, former_place=None))


def _follow_column(edit: Edit, table: Place, before: str, after: str | None) -> None:
    """What restricts a dropped column stays, since old snapshots still hold its values."""
    for record in edit.before.on(table):
        if after is not None:
            changed = _with_columns(record, lambda each: KnownColumn(after, each.id) if each.name == before else each)
            if changed != record:
                edit.replace(record, changed)
        elif record.column and record.column.name == before and not _restricts(record):
            edit.removed.append(record)


def _with_columns(record: Grant | TablePolicy, change: Callable[[KnownColumn], KnownColumn]) -> Grant | TablePolicy:
    if isinstance(record, TablePolicy):
        record = replace(record, columns={written: change(column) for written, column in record.columns.items()})
    return replace(record, column=change(record.column)) if record.column else record
