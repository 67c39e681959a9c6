"""What the built-in policy means for one statement of one user."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from compat.context import Column, TableName
from compat.errors import ErrorCode, TrinoError
from engine.catalogs.access import TableAccess
from engine.policy.built_in.layout import Layout, layout_of
from engine.policy.built_in.records import (
    OWNERSHIP,
    PUBLIC,
    Effect,
    Grant,
    KnownColumn,
    Principal,
    TablePolicy,
    role,
    user,
)
from engine.policy.privileges import (
    FREE_OPERATIONS,
    NEEDED,
    TABLE_PRIVILEGES,
    Place,
    Privilege,
    is_open,
    one_mask,
    place_of,
)
from engine.policy.source import MaskKind, Operation, Resource, Rule, Rules
from engine.request import Request

if TYPE_CHECKING:
    from engine.policy.built_in.store import Store
    from engine.policy.guard import Guard


class BuiltInRules(Rules):
    """SET ROLE can only take away: grants and exemptions go by `enabled`, and all that restricts by `applicable`."""

    def __init__(self, store: "Store", request: Request, tables: TableAccess) -> None:
        self.store = store
        self.snapshot = snapshot = store.current()
        self.user = user(request.identity.name)
        self.token_roles = frozenset(map(role, request.identity.roles))
        self.applicable = self.enabled = snapshot.with_inherited({self.user, PUBLIC, *self.token_roles})
        if (selected := request.state.roles.get("system", "ALL")) != "ALL":
            chosen = {each for each in self.applicable if each.kind == "ROLE" and selected == f"ROLE{{{each.name}}}"}
            self.enabled = snapshot.with_inherited({PUBLIC, *chosen}) | {self.user}
        self.roles = request.identity.roles | {each.name for each in self.applicable - {self.user, PUBLIC}}
        self.is_admin = request.identity.is_admin
        self._tables = tables

    @property
    def known_roles(self) -> set[Principal]:
        return {*map(role, self.snapshot.roles), *self.token_roles}

    def allows(self, operation: Operation, resource: Resource, target: Resource | None = None) -> bool:
        if operation in FREE_OPERATIONS:
            return True
        place, privilege = place_of(resource), NEEDED[operation]
        if privilege is None:
            return self.sees(place)
        if privilege == Privilege.CREATE:
            return self.holds(privilege, place if resource.function else place[:-1])
        if target is not None:
            return self._may_rename(place, place_of(target))
        return self.holds(privilege, place, resource.columns)

    def visible(self, operation: Operation, resources: Sequence[Resource]) -> Sequence[Resource]:
        return [resource for resource in resources if self.sees(place_of(resource))]

    def visible_columns(self, table: TableName, columns: Sequence[str]) -> Sequence[str]:
        """Leaves out those that are denied, and all but the granted ones for a user who has only such grants."""
        grants = [(each, each.column and each.column.name) for each in self.grants_by_name(table)]
        hidden = {name for each, name in grants if each.effect == Effect.DENY and each.privilege == Privilege.SELECT}
        granted = {name for each, name in grants if each.effect != Effect.DENY}
        is_whole = self.is_admin or is_open(table) or None in granted
        return [column for column in columns if column not in hidden and (is_whole or column in granted)]

    def row_filters(self, table: TableName) -> Sequence[Rule]:
        return [self._rule(policy, layout) for policy, layout in self._policies(table) if policy.column is None]

    def masks(self, table: TableName, columns: Sequence[Column]) -> Mapping[str, Rule]:
        masks = defaultdict(list)
        for policy, layout in self._policies(table):
            if policy.column is not None:
                masks[_column(policy, policy.column, layout)].append(self._rule(policy, layout))
        return {column: one_mask(rules) for column, rules in masks.items()}

    def sees(self, place: Place) -> bool:
        """Goes by names alone, so that a listing loads no table."""
        grants = list(self.grants_by_name(place))
        left = set(Privilege) - {each.privilege for each in grants if each.effect == Effect.DENY and not each.column}
        return bool(left) and (
            self.is_admin
            or is_open(place)
            or any(each.effect != Effect.DENY and each.privilege in (*left, OWNERSHIP) for each in grants)
            or not self.enabled.isdisjoint(self.snapshot.grantees_within.get(place, ()))
        )

    def holds(
        self, privilege: str, place: Place, columns: Sequence[str] | None = None, *, to_grant: bool = False
    ) -> bool:
        """With None for `columns`, on all of them. With an empty list, on any."""
        layout = self.layout(place)
        grants = [each for each in self._grants(place, layout) if each.privilege in (privilege, OWNERSHIP)]
        denied = {_column_of(each, layout) for each in grants if each.effect == Effect.DENY}
        if None in denied or (denied if columns is None else denied.intersection(columns)):
            return False
        if self.is_admin or (is_open(place) and not to_grant):
            return True
        usable = [each for each in grants if (each.is_grantable if to_grant else each.effect != Effect.DENY)]
        granted = {each.column and each.column.id for each in usable}
        if None in granted or layout is None or columns is None:
            return None in granted
        return bool(granted) and all(layout.column(column).id in granted for column in columns)

    def layout(self, place: Place) -> Layout | None:
        """None for all but a table or view that a catalog stores."""
        if len(place) < 3 or is_open(place) or (stored := self._tables.load(TableName(*place))) is None:
            return None
        return layout_of(stored, self._tables.catalog(place[0]))

    def _may_rename(self, place: Place, target: Place) -> bool:
        """A table that changes schema escapes what is denied in the one, and gains what is granted in the other."""
        needed = [Privilege.ALTER] if place[:-1] == target[:-1] else TABLE_PRIVILEGES
        return all(self.holds(privilege, place) for privilege in needed) and self.holds(Privilege.CREATE, target[:-1])

    def grants_by_name(self, place: Place) -> Iterator[Grant]:
        """The user's, on the place and on what holds it."""
        for length in range(1, len(place) + 1):
            yield from self._mine(self.snapshot.grants_on(place[:length]))

    def _mine(self, grants: Iterable[Grant]) -> Iterator[Grant]:
        for grant in grants:
            if grant.grantee in (self.applicable if grant.effect == Effect.DENY else self.enabled):
                yield grant

    def _grants(self, place: Place, layout: Layout | None) -> Iterator[Grant]:
        """A grant on a table holds while both its name and its id match, and a DENY while either does."""
        table_id = layout.table_id if layout else None
        yield from self.grants_by_name(place[:-1])
        for grant in self._mine(self.snapshot.grants_on(place, table_id)):
            if grant.effect == Effect.DENY or (grant.place, grant.table_id) == (place, table_id):
                yield grant

    def _policies(self, table: TableName) -> Iterator[tuple[TablePolicy, Layout]]:
        if not self.snapshot.policies or (layout := self.layout(table)) is None:
            return
        for policy in self.snapshot.policies_on(table, layout.table_id):
            if not self.applicable.isdisjoint(policy.bound) and self.enabled.isdisjoint(policy.exempt):
                if policy.table_id != layout.table_id:
                    raise _outdated(policy)
                yield policy, layout

    def _rule(self, policy: TablePolicy, layout: Layout) -> Rule:
        name = ".".join((*policy.place, policy.name))
        if policy.mask_kind:
            return Rule(name, kind=MaskKind(policy.mask_kind))
        for place, names in policy.lookups:
            # Were one of these gone, its name in a subquery would come to mean the protected table's column.
            lookup = self.layout(place)
            if lookup is None or not lookup.column_ids.keys() >= set(names):
                raise _outdated(policy)
        columns = {written: _column(policy, column, layout) for written, column in policy.columns.items()}
        return Rule(name, policy.text, is_trusted=True, columns=columns, schema=(policy.home[0], policy.home[1]))


def built_in_rules(guard: "Guard | None") -> BuiltInRules | None:
    return guard.rules if guard and isinstance(guard.rules, BuiltInRules) else None


def _column_of(grant: Grant, layout: Layout | None) -> str | None:
    return _column(grant, grant.column, layout) if grant.column and layout else None


def _column(record: Grant | TablePolicy, column: KnownColumn, layout: Layout) -> str:
    name = layout.name_of(column) if record.table_id == layout.table_id else None
    if name is None:
        raise _outdated(record)
    return name


def _outdated(record: Grant | TablePolicy) -> TrinoError:
    subject = "A DENY" if isinstance(record, Grant) else f"Policy {record.name}"
    return TrinoError(
        ErrorCode.PERMISSION_DENIED,
        f"Access Denied: {subject} on {'.'.join(record.place)} needs a table or column that has been dropped or"
        " replaced. An administrator must renew or remove it",
    )
