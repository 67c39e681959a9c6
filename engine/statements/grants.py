"""GRANT, DENY and REVOKE of privileges, and SHOW GRANTS."""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.syntax import access_statements as access
from compat.syntax.nodes import Node
from compat.types import VARCHAR
from engine.catalogs import failures
from engine.policy.built_in.layout import Layout
from engine.policy.built_in.listings import grant_row, visible_grants
from engine.policy.built_in.records import OWNERSHIP, Effect, Grant, KnownColumn
from engine.policy.built_in.rules import BuiltInRules, built_in_rules
from engine.policy.privileges import TABLE_PRIVILEGES, Place, Privilege, is_open
from engine.request import Result
from engine.statements.administration import editing, principal, require_built_in
from engine.statements.execution import Execution
from engine.statements.results import done, listed

if TYPE_CHECKING:
    from engine.policy.built_in.store import Edit

# Those that Trino has, and so all that a script written for it can mean to give by ALL PRIVILEGES.
_TRINO_PRIVILEGES = (Privilege.CREATE, Privilege.SELECT, Privilege.INSERT, Privilege.UPDATE, Privilege.DELETE)
_COLUMN_PRIVILEGES = (Privilege.SELECT, Privilege.UPDATE)
_PARTIES = ("Grantor", "Grantor Type", "Grantee", "Grantee Type")
_GRANT_COLUMNS = (*_PARTIES, "Catalog", "Schema", "Table", "Privilege", "Grantable", "With Hierarchy")


class _Item(NamedTuple):
    privilege: str
    column: KnownColumn | None = None

    def names(self, grant: Grant) -> bool:
        if self.column is None or grant.column is None:
            return (self.privilege, self.column) == (grant.privilege, grant.column)
        # A column that is gone, or was replaced, has only its name.
        is_same = grant.column.name == self.column.name or grant.column.id == (self.column.id or None)
        return self.privilege == grant.privilege and is_same


def change_privileges(execution: Execution, statement: access.ChangePrivileges) -> Result:
    rules = require_built_in(execution, statement.verb)
    place = _place(execution, statement.on, statement)
    layout = rules.layout(place) if rules.is_admin or rules.sees(place) else None
    items = _items(statement, layout)
    for item in items:
        _require_right(rules, statement, place, item)
    # REVOKE also clears what is left of a table or column that is gone.
    left = rules.snapshot.grants_on(place) if statement.verb == "REVOKE" else []
    if not left:
        _require_existing(execution, place, statement)
    for item in items:
        if item.column and not item.column.id and not any(map(item.names, left)):
            reason = f"Column '{item.column.name}' does not exist"
            raise TrinoError(ErrorCode.COLUMN_NOT_FOUND, reason, statement.position)
    table_id = layout.table_id if layout else None
    if statement.verb == "REVOKE":
        with editing(execution, rules) as edit:
            _revoke(edit, statement, edit.before.grants_on(place, table_id), items, lifts_denial=rules.is_admin)
        return done("REVOKE")
    effect = Effect.GRANT_OPTION if statement.grant_option else Effect(statement.verb)
    with editing(execution, rules) as edit:
        grantee = principal(edit.before, statement.grantee, statement, restricts=effect == Effect.DENY)
        present = [grant for grant in edit.before.grants_on(place) if grant.grantee == grantee]
        present = [grant for grant in present if (grant.effect == Effect.DENY) == (effect == Effect.DENY)]
        for item in items:
            same = [grant for grant in present if item.names(grant)]
            if not any(each.is_grantable and (each.table_id, each.column) == (table_id, item.column) for each in same):
                edit.removed += same
                edit.added.append(Grant(grantee, item.privilege, effect, rules.user.name, place, table_id, item.column))
    return done(statement.verb)


def _revoke(
    edit: "Edit", statement: access.ChangePrivileges, grants: list[Grant], items: list[_Item], *, lifts_denial: bool
) -> None:
    grantee = principal(edit.before, statement.grantee, statement)
    whole = {item.privilege for item in items if item.column is None}
    for grant in (each for each in grants if each.grantee == grantee):
        is_named = any(item.names(grant) for item in items)
        if grant.effect == Effect.DENY:
            if is_named and lifts_denial and not statement.grant_option:
                edit.removed.append(grant)
        elif is_named or grant.privilege in whole:
            edit.removed.append(grant)
            if statement.grant_option:
                edit.added.append(replace(grant, effect=Effect.GRANT))


def _items(statement: access.ChangePrivileges, layout: Layout | None) -> list[_Item]:
    is_table = statement.on.kind == "table"
    possible = TABLE_PRIVILEGES if is_table else list(Privilege)
    if statement.privileges is None:
        return [_Item(each) for each in possible if statement.verb != "GRANT" or each in _TRINO_PRIVILEGES]
    items = []
    for named in statement.privileges:
        privilege, problem = named.name.upper(), None
        if privilege == OWNERSHIP:
            if statement.verb == "DENY" or statement.grant_option or named.columns:
                problem = "OWNERSHIP can only be granted and revoked, as a whole"
        elif privilege not in list(Privilege):
            problem = f"Unknown privilege: '{named.name}'"
        elif privilege not in possible:
            problem = f"Privilege {privilege} is for a schema or a catalog"
        elif named.columns and not (is_table and privilege in _COLUMN_PRIVILEGES):
            problem = "Only SELECT and UPDATE on a table can name columns"
        if problem:
            raise TrinoError(ErrorCode.INVALID_PRIVILEGE, problem, statement.position)
        columns = [(layout or Layout("", {})).column(column.name) for column in named.columns or ()]
        items += [_Item(privilege, column) for column in columns] or [_Item(privilege)]
    return list(dict.fromkeys(items))


def _require_right(rules: BuiltInRules, statement: access.ChangePrivileges, place: Place, item: _Item) -> None:
    if rules.is_admin:
        return
    columns = [item.column.name] if item.column else None
    is_for_admins = statement.verb == "DENY" or item.privilege == OWNERSHIP
    if is_for_admins or not (rules.sees(place) and rules.holds(item.privilege, place, columns, to_grant=True)):
        subject = f"{statement.on.kind} {'.'.join(place)}"
        raise failures.denied(f"{statement.verb.lower()} privilege {item.privilege} on {subject}")


def _place(execution: Execution, on: access.Securable, statement: Node) -> Place:
    if on.kind == "catalog":
        return (execution.catalog_name(on.name[0].name, statement),)
    if on.kind == "schema":
        return execution.schema_name(on.name, statement)
    name = execution.table_name(on.name, statement)
    execution.catalog_name(name.catalog, statement)
    return tuple(name)


def _require_existing(execution: Execution, place: Place, statement: Node) -> None:
    if len(place) == 2 and execution.listing.schema_properties(*place) is None:
        raise failures.schema_not_found(".".join(place)).at(statement.position)
    if len(place) == 3 and is_open(place):
        execution.resolver.resolve(TableName(*place))
    elif len(place) == 3 and execution.find(TableName(*place)) is None:
        raise failures.table_not_found(TableName(*place)).at(statement.position)


def show_grants(execution: Execution, statement: access.ShowGrants) -> Result:
    """Without the built-in policy, grants live elsewhere and are not disclosed."""
    rules = built_in_rules(execution.guard)
    if statement.on is None:
        catalog = execution.catalog_name(None, statement)
        grants = [grant for grant in rules.snapshot.grants if grant.place[0] == catalog] if rules else []
    else:
        place = _place(execution, statement.on, statement)
        layout = rules.layout(place) if rules and rules.is_admin else None
        grants = rules.snapshot.grants_on(place, layout.table_id if layout else None) if rules else []
        if execution.guard is None or (rules and rules.sees(place) and not grants):
            _require_existing(execution, place, statement)
    rows = map(grant_row, visible_grants(rules, grants)) if rules else ()
    return listed(dict.fromkeys(_GRANT_COLUMNS, VARCHAR), rows)
