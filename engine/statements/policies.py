"""CREATE, DROP and SHOW of row filters and masks, and what any source makes of one user and one table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compat.analysis.survey import walk
from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.syntax import access_statements as access
from compat.syntax import nodes
from compat.syntax.parser import parse_expression
from compat.types import VARCHAR
from engine.catalogs import failures
from engine.policy.built_in.layout import Layout
from engine.policy.built_in.records import PUBLIC, Principal, TablePolicy
from engine.policy.built_in.rules import BuiltInRules
from engine.policy.guard import Guard, columns_today
from engine.policy.privileges import Place
from engine.policy.source import MaskKind, Operation, Resource, Rule
from engine.policy.statements import check_rule
from engine.request import Result
from engine.statements.administration import editing, principal, require_admin, require_built_in
from engine.statements.execution import Execution
from engine.statements.results import done, listed

_POLICY_COLUMNS = ("Catalog", "Schema", "Table", "Policy", "Kind", "Column", "Definition", "To", "Except", "Renamed")


def create_policy(execution: Execution, statement: access.CreatePolicy) -> Result:
    """Only for administrators, since a policy reads its mapping tables whole."""
    rules, table = require_built_in(execution, "CREATE POLICY"), execution.table_name(statement.table, statement)
    require_admin(execution, f"create policy on table {table}")
    policy = _checked(execution, rules, statement, table)
    with editing(execution, rules) as edit:

        def principals(named: Sequence[access.Principal]) -> tuple[Principal, ...]:
            return tuple(dict.fromkeys(principal(edit.before, each, statement, restricts=True) for each in named))

        same = [each for each in edit.before.policies_on(table, policy.table_id) if each.name == policy.name]
        if same and not statement.replace:
            reason = f"Policy '{policy.name}' already exists on table '{table}'"
            raise TrinoError(ErrorCode.ALREADY_EXISTS, reason, statement.position)
        edit.removed += same
        edit.added.append(
            replace(policy, bound=principals(statement.to) or (PUBLIC,), exempt=principals(statement.exempt))
        )
    return done("CREATE POLICY")


def _checked(
    execution: Execution, rules: BuiltInRules, statement: access.CreatePolicy, table: TableName
) -> TablePolicy:
    """The policy, once it is known to fit the table. It binds nobody yet."""
    layout = _layout(execution, rules, table)
    if layout is None:
        raise failures.table_not_found(table).at(statement.position)
    column = layout.column(statement.column.name) if statement.column else None
    if column and not column.id:
        raise TrinoError(ErrorCode.COLUMN_NOT_FOUND, f"Column '{column.name}' does not exist", statement.position)
    parts = list(walk(parse_expression(statement.text))) if statement.text else []
    words = {part.name for part in parts if isinstance(part, nodes.Identifier)}
    columns = {name: layout.column(name) for name in layout.column_ids if name in words}
    kind = MaskKind(statement.mask_kind) if statement.mask_kind else None
    rule = Rule(statement.name.name, statement.text, kind, is_trusted=True, columns={name: name for name in columns})
    check_rule(execution, execution.tables.require(table), rule, column.name if column else None)
    lookups = {}
    for written in (part.name for part in parts if isinstance(part, nodes.Table)):
        place = (*table[: 3 - len(written)], *(part.name for part in written))
        if lookup := _layout(execution, rules, place):
            lookups[place] = tuple(name for name in lookup.column_ids if name in words)
    return TablePolicy(
        name=statement.name.name,
        place=tuple(table),
        table_id=layout.table_id,
        column=column,
        text=statement.text,
        mask_kind=statement.mask_kind,
        bound=(),
        exempt=(),
        home=table[:2],
        columns=columns,
        lookups=tuple(lookups.items()),
    )


def _layout(execution: Execution, rules: BuiltInRules, place: Place) -> Layout | None:
    return rules.layout(place) if execution.find(TableName(*place)) else None


def _policies_on(execution: Execution, rules: BuiltInRules, table: TableName) -> list[TablePolicy]:
    """The table may be gone, and have left its policies."""
    layout = _layout(execution, rules, table)
    return rules.snapshot.policies_on(table, layout.table_id if layout else None)


def drop_policy(execution: Execution, statement: access.DropPolicy) -> Result:
    rules, table = require_built_in(execution, "DROP POLICY"), execution.table_name(statement.table, statement)
    require_admin(execution, f"drop policy on table {table}")
    layout, name = _layout(execution, rules, table), statement.name.name
    with editing(execution, rules) as edit:
        policies = edit.before.policies_on(table, layout.table_id if layout else None)
        edit.removed += [policy for policy in policies if policy.name == name]
        if not edit.removed and not statement.if_exists:
            reason = f"Policy '{name}' does not exist on table '{table}'"
            raise TrinoError(ErrorCode.NOT_FOUND, reason, statement.position)
    return done("DROP POLICY")


def show_policies(execution: Execution, statement: access.ShowPolicies) -> Result:
    rules = require_built_in(execution, "SHOW POLICIES")
    require_admin(execution, "show policies")
    policies = rules.snapshot.policies
    if statement.table:
        table = execution.table_name(statement.table, statement)
        policies = _policies_on(execution, rules, table)
        if not policies and execution.find(table) is None:
            raise failures.table_not_found(table).at(statement.position)
    ordered = sorted(policies, key=lambda policy: (policy.place, policy.name))
    return listed(dict.fromkeys(_POLICY_COLUMNS, VARCHAR), map(_policy_row, ordered))


def _policy_row(policy: TablePolicy) -> Sequence[str | None]:
    kind = ("MASK", policy.column.name) if policy.column else ("FILTER", None)
    definition = policy.mask_kind.upper() if policy.mask_kind else policy.text
    renamed = [f"{written} -> {column.name}" for written, column in policy.columns.items() if written != column.name]
    lists = (", ".join(map(str, items)) or None for items in (policy.bound, policy.exempt, renamed))
    return *policy.place, policy.name, *kind, definition, *lists


def show_effective_policy(execution: Execution, statement: access.ShowEffectivePolicy) -> Result:
    table = execution.table_name(statement.table, statement)
    require_admin(execution, f"show the effective policy on table {table}")
    if execution.guard is None:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, "SHOW EFFECTIVE POLICY needs a policy: [policy] is not configured")
    if (stored := execution.find(table)) is None:
        raise failures.table_not_found(table).at(statement.position)
    guard = execution.guard.as_user(statement.user.text, frozenset(role.text for role in statement.roles))
    columns = columns_today(stored)
    rows = list(_privilege_rows(guard, table, [column.name for column in columns]))
    filters, masks = guard.table_rules(table, columns)
    rows += [("FILTER", None, rule.text, rule.name) for rule in filters]
    rows += [("MASK", name, rule.kind.name if rule.kind else rule.text, rule.name) for name, rule in masks.items()]
    return listed(dict.fromkeys(("Kind", "Column", "Effect", "Policy"), VARCHAR), rows)


def _privilege_rows(guard: Guard, table: TableName, columns: Sequence[str]) -> Iterator[Sequence[str | None]]:
    """One row for a privilege, or one for each column if they differ."""

    def effect(operation: Operation, resource: Resource) -> str:
        return "allowed" if guard.may_access(table.catalog) and guard.allows(operation, resource) else "denied"

    for kind, operation in (("SELECT", Operation.SELECT_FROM_COLUMNS), ("UPDATE", Operation.UPDATE_TABLE_COLUMNS)):
        effects = {column: effect(operation, Resource(*table, (column,))) for column in columns}
        if len(set(effects.values())) == 1:
            yield kind, None, effects[columns[0]], None
        else:
            yield from ((kind, column, outcome, None) for column, outcome in effects.items())
    yield "INSERT", None, effect(Operation.INSERT_INTO_TABLE, Resource(*table)), None
    yield "DELETE", None, effect(Operation.DELETE_FROM_TABLE, Resource(*table)), None
    yield "ALTER", None, effect(Operation.ALTER_COLUMN, Resource(*table)), None
    yield "DROP", None, effect(Operation.DROP_TABLE, Resource(*table)), None
    yield "MAINTAIN", None, effect(Operation.EXECUTE_TABLE_PROCEDURE, Resource(*table, function="OPTIMIZE")), None
