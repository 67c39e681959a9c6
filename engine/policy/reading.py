"""What the policy makes of each relation that a statement reads."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from compat.context import Column, Protection, Resolver, Restriction, Table, TableName, View
from compat.errors import ErrorCode, TrinoError
from engine.catalogs import failures
from engine.catalogs.stored import StoredTable, StoredView
from engine.materialized import materialization_of
from engine.policy.guard import Guard, TableRules, columns_today
from engine.policy.masks import VALUE, mask_text
from engine.policy.source import Rule

Relation = TypeVar("Relation", bound=Table | View)
# The resolver that reads with one user's rights or, given None, reads everything.
ResolverFor = Callable[[Guard | None], Resolver]

# These hold no value from a row, and no count of rows.
_HARMLESS_METADATA = ("history", "metadata_log_entries", "properties", "refs")


def protect_stored(guard: Guard, resolver_for: ResolverFor, relation: Relation, is_past: bool) -> Relation:
    """`relation` is a table at any version, a view, or something derived from a table."""
    stored, derivation = guard.tables.origin(relation.name)
    if derivation in _HARMLESS_METADATA:
        guard.require_select(stored.name, ())
    elif derivation in (None, "changelog"):
        view = materialization_of(stored) if isinstance(stored, StoredTable) else None
        if view and (is_past or derivation) and not (guard.sees_sources(view) and guard.request.identity.is_admin):
            raise failures.denied(f"read earlier rows of materialized view {stored.name}: that is for administrators")
        rules = guard.table_rules(stored.name, columns_today(stored))
        protection = protection_of(guard, resolver_for, stored, relation.columns, rules, is_read=True)
        return replace(relation, protection=protection)
    elif derivation != "changes":  # That one is a view over the changelog.
        guard.require_whole(stored, f"read the {derivation.replace('_', ' ')} of")
    if guard.source.mirrors_trino and isinstance(relation, Table):
        # To Trino, `t$files` is a table with rights and rules of its own.
        return replace(relation, protection=protect_listed(guard, resolver_for, relation).protection)
    return relation


def protect_listed(guard: Guard, resolver_for: ResolverFor, table: Table) -> Table:
    rules = guard.table_rules(table.name, table.columns)
    names = {column.name: column.name for column in table.columns}
    check_columns = partial(guard.require_select, table.name)
    restrictions = _restrictions(guard, resolver_for, table.name, table.columns, names, rules, check_columns)
    protection = Protection(table.name, check_columns, *restrictions, guard.source.mirrors_trino)
    return replace(table, protection=protection)


def protection_of(
    guard: Guard,
    resolver_for: ResolverFor,
    stored: StoredTable | StoredView,
    columns: Sequence[Column],
    rules: TableRules,
    *,
    is_read: bool = False,
) -> Protection:
    """Policy speaks of today's names. In the past `columns` had others, and only their ids tell which is which."""
    by_id = {column.field_id or column.name: column.name for column in columns_today(stored)}
    today = {column.name: by_id[key] for column in columns if (key := column.field_id or column.name) in by_id}
    by_name = {column.name: column for column in columns}
    mirrors_trino = guard.source.mirrors_trino
    # Asked about in one question with those that the statement reads.
    named_by_rules: list[str] = []

    def check_columns(used: Sequence[str]) -> None:
        hidden = [by_name[name] for name in used if mirrors_trino and by_name[name].hidden and name not in today]
        selected = [*(today[name] for name in used if name in today), *named_by_rules, *(each.name for each in hidden)]
        guard.require_select(stored.name, list(dict.fromkeys(selected)))
        if hidden and (masked := guard.rules.masks(stored.name, hidden)):
            raise failures.denied(f"read column {min(masked)} of {stored.name}, which has a mask")
        for column in (by_name[name] for name in used if name not in today):
            # The path of a file spells out its partition, and a row's id counts those before it.
            if column.hidden or column.field_id is not None:
                guard.require_whole(stored, f"read column {column.name} of")
            # Whatever protected the column was dropped with it.
            if column.field_id is not None and not guard.request.identity.is_admin:
                raise failures.denied(f"read dropped column {column.name} of {stored.name}: that is for administrators")

    names = {current: name for name, current in today.items()}
    check_own = named_by_rules.extend if is_read else partial(guard.require_select, stored.name)
    restrictions = _restrictions(guard, resolver_for, stored.name, columns, names, rules, check_own)
    return Protection(stored.name, check_columns, *restrictions, mirrors_trino)


def _restrictions(
    guard: Guard,
    resolver_for: ResolverFor,
    table: TableName,
    columns: Sequence[Column],
    names: Mapping[str, str],
    rules: TableRules,
    check_own: Callable[[Sequence[str]], None],
) -> tuple[list[Restriction], dict[str, Restriction]]:
    """`names` leads from today's name of each column to its name in `columns`.

    Trino wants a right to the columns that a rule names: the user's, which `check_own` asks for, or its identity's.
    """

    def check_columns(reader: Guard | None, used: Sequence[str]) -> None:
        if reader and used and guard.source.mirrors_trino:
            check = check_own if reader is guard else partial(reader.require_select, table)
            check([today for today, name in names.items() if name in used])

    def restriction(rule: Rule) -> Restriction:
        reader = None if rule.is_trusted else guard.as_user(rule.identity) if rule.identity else guard
        in_text = {name: name for name in names} if rule.columns is None else rule.columns
        scope = {written: names[name] for written, name in in_text.items() if name in names}
        schema = rule.schema or (table.catalog, table.schema)
        claims = guard.request.identity.claims
        return Restriction(rule.text, scope, schema, resolver_for(reader), claims, partial(check_columns, reader))

    def mask(rule: Rule, column: Column) -> Restriction:
        if rule.kind is None:
            return restriction(rule)
        if (text := mask_text(rule.kind, column.type)) is None:
            reason = f"Invalid column mask for '{table}.{column.name}': {rule.kind.name} does not fit {column.type}"
            raise TrinoError(ErrorCode.INVALID_COLUMN_MASK, reason)
        return replace(restriction(rule), text=text, columns={VALUE: column.name}, may_fail=False)

    by_name = {column.name: column for column in columns}
    masks = {names[name]: mask(rule, by_name[names[name]]) for name, rule in rules.masks.items() if name in names}
    return list(map(restriction, rules.filters)), masks
