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
# The `table_id` of what outlived its table. No table has it, so those whom it binds are denied until one inherits it.
_DROPPED = ""
# The `former_place` of what a successor has inherited.
_HANDED_ON: Place = ()


class BuiltInSource:
    follows_renames = True
    mirrors_trino = False

    def __init__(self, store: Store) -> None:
        self._store = store

    def rules(self, request: Request, tables: TableAccess) -> BuiltInRules:
        return BuiltInRules(self._store, request, tables)

    def follow(self, request: Request, tables: TableAccess, move: Move) -> None:
        """Whatever restricts a table goes by its id, and so holds in the moment before this is done."""
        before, after = move.before, move.after
        layout, is_admin = _layout(tables, move), request.identity.is_admin
        with self._store.editing() as edit:
            if before and len(before) == _COLUMN:
                _follow_column(edit, before[:_TABLE], before[-1], after[-1] if after else None)
            elif before and after:
                _follow_rename(edit, before, after, layout)
            elif before:
                _follow_drop(edit, before, layout, may_lift=is_admin)
            elif after and len(after) < _COLUMN:
                _forget_grants(edit, after)
                for record in _records(edit):
                    if layout and _is_left_at(record, after) and (record.table_id == _DROPPED or not is_admin):
                        _inherit(edit, record, after, layout)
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


def _records(edit: Edit) -> list[Grant | TablePolicy]:
    return [*edit.before.grants, *edit.before.policies]


def _is_within(record: Grant | TablePolicy, place: Place, layout: Layout | None) -> bool:
    """What was made for an earlier table of this name may still protect that table under another."""
    return record.place[: len(place)] == place and (layout is None or layout.table_id == record.table_id)


def _is_left_at(record: Grant | TablePolicy, place: Place) -> bool:
    """Whether it restricted a table that has been dropped here or renamed away."""
    return _restricts(record) and (record.former_place == place or (record.place, record.table_id) == (place, _DROPPED))


def _follow_drop(edit: Edit, place: Place, layout: Layout | None, *, may_lift: bool) -> None:
    """Whoever may not drop a policy must not shed it by dropping its table and making another."""
    for record in (each for each in _records(edit) if _is_within(each, place, layout)):
        if may_lift or not _restricts(record) or record.former_place == _HANDED_ON:
            edit.removed.append(record)
        elif record.table_id:
            edit.replace(record, replace(record, table_id=_DROPPED))


def _follow_rename(edit: Edit, before: Place, after: Place, layout: Layout | None) -> None:
    def moved(place: Place) -> Place:
        return (*after, *place[len(before) :]) if place[: len(before)] == before else place

    if len(after) == _SCHEMA:
        _forget_grants(edit, after)
    for record in _records(edit):
        changed = record
        if _is_within(record, before, layout):
            changed = replace(record, place=moved(record.place), former_place=before if layout else None)
        elif layout and _is_left_at(record, after):
            _inherit(edit, record, after, layout)
        # A mapping table goes by its name, so that a tool may rebuild it and swap the new one in.
        if isinstance(changed, TablePolicy) and len(before) == _SCHEMA:
            lookups = tuple((moved(place), columns) for place, columns in changed.lookups)
            changed = replace(changed, home=moved(changed.home), lookups=lookups)
        if changed is not record and changed != record:
            edit.replace(record, changed)


def _inherit(edit: Edit, record: Grant | TablePolicy, place: Place, layout: Layout) -> None:
    """dbt rebuilds a table by dropping it or renaming it away, and putting a new one in its place."""
    own = {policy.name for policy in edit.before.policies if policy.table_id == layout.table_id}
    if record.table_id == layout.table_id:
        return
    if not (isinstance(record, TablePolicy) and record.name in own):
        copy = _with_columns(record, lambda column: layout.column(column.name))
        edit.added.append(replace(copy, place=place, table_id=layout.table_id, former_place=None))
    if record.table_id == _DROPPED:
        edit.removed.append(record)
    else:
        edit.replace(record, replace(record, former_place=_HANDED_ON))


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
