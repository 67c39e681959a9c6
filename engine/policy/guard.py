"""Asks the policy about one statement of one user, and refuses what it does not allow."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from compat.context import Column, TableName
from engine.catalogs import failures
from engine.catalogs.access import TableAccess
from engine.catalogs.stored import StoredTable, StoredView
from engine.catalogs.views import definition_of
from engine.materialized import Materialization, materialization_of, version_of
from engine.policy.source import Operation, PolicySource, Resource, Rule
from engine.request import Identity, Request

# Trino's words, where they are not those of the operation's name and then its subject.
_WORDS = {
    Operation.SELECT_FROM_COLUMNS: "select from columns [{columns}] in table or view {subject}",
    Operation.UPDATE_TABLE_COLUMNS: "update columns [{columns}] in table {subject}",
    Operation.SHOW_SCHEMAS: "show schemas",
    Operation.SHOW_TABLES: "show tables of schema {subject}",
    Operation.SHOW_FUNCTIONS: "show functions of schema {subject}",
    Operation.SHOW_COLUMNS: "show columns of table {subject}",
    Operation.SHOW_CREATE_SCHEMA: "show create schema for {subject}",
    Operation.SHOW_CREATE_TABLE: "show create table for {subject}",
    Operation.SET_TABLE_PROPERTIES: "set table properties to {subject}",
    Operation.SET_TABLE_COMMENT: "comment table to {subject}",
    Operation.SET_VIEW_COMMENT: "comment view to {subject}",
    Operation.SET_COLUMN_COMMENT: "comment column to {subject}",
    Operation.ADD_COLUMN: "add a column to table {subject}",
    Operation.ALTER_COLUMN: "alter a column for table {subject}",
    Operation.DROP_COLUMN: "drop a column from table {subject}",
    Operation.RENAME_COLUMN: "rename a column in table {subject}",
    Operation.EXECUTE_TABLE_PROCEDURE: "execute table procedure {function} on {subject}",
}


class TableRules(NamedTuple):
    filters: Sequence[Rule]
    masks: Mapping[str, Rule]

    def __bool__(self) -> bool:
        return bool(self.filters or self.masks)


def columns_today(stored: StoredTable | StoredView) -> Sequence[Column]:
    return stored.columns if isinstance(stored, StoredTable) else definition_of(stored).columns


def _words(operation: Operation, resource: Resource, target: Resource | None) -> str:
    def subject(one: Resource) -> str:
        parts = one.catalog, one.schema, one.table or one.function, one.session_property, one.user
        return ".".join(filter(None, parts))

    named = subject(resource) if target is None else f"from {subject(resource)} to {subject(target)}"
    template = _WORDS.get(operation) or " ".join(re.findall("[A-Z][a-z]*", operation)).lower() + " {subject}"
    return template.format(subject=named, columns=", ".join(resource.columns or ()), function=resource.function).strip()


class Guard:
    """The source is asked each question once."""

    def __init__(self, source: PolicySource, hash_key: bytes, request: Request, tables: TableAccess) -> None:
        self.hash_key = hash_key
        self.source = source
        self.rules = source.rules(request, tables)
        self.request = request
        self.tables = tables
        self._answers: dict[tuple[Operation, Resource, Resource | None], bool] = {}
        self._table_rules: dict[TableName, TableRules] = {}

    def as_user(self, name: str, roles: frozenset[str] = frozenset()) -> "Guard":
        """For a user who has not logged in, such as the one whose rights a rule reads other tables with."""
        identity = Identity("", name, name, roles)
        request = replace(self.request, identity=identity, state=replace(self.request.state, roles={}))
        return Guard(self.source, self.hash_key, request, self.tables)

    def allows(self, operation: Operation, resource: Resource, target: Resource | None = None) -> bool:
        question = operation, resource, target
        if question not in self._answers:
            self.request.control.raise_if_cancelled()
            self._answers[question] = self.rules.allows(*question)
        return self._answers[question]

    def foresee(self, questions: Sequence[tuple[Operation, Resource]]) -> None:
        """Has the answers ready for `allows`, after one wait for all of them."""
        self.rules.together([partial(self.allows, *question) for question in questions])

    def may_access(self, catalog: str) -> bool:
        return self.allows(Operation.ACCESS_CATALOG, Resource(catalog))

    def require(self, operation: Operation, resource: Resource, target: Resource | None = None) -> None:
        if resource.catalog and not self.may_access(resource.catalog):
            raise failures.denied(f"access catalog {resource.catalog}")
        if not self.allows(operation, resource, target):
            raise failures.denied(_words(operation, resource, target))

    def require_access(self, catalog: str) -> None:
        self.require(Operation.ACCESS_CATALOG, Resource(catalog))

    def require_select(self, name: TableName, columns: Sequence[str]) -> None:
        self.require(Operation.SELECT_FROM_COLUMNS, Resource(*name, tuple(columns)))

    def table_rules(self, name: TableName, columns: Sequence[Column]) -> TableRules:
        """The filters and masks that bind the user. `columns` are those that the relation has today."""
        if name not in self._table_rules:
            filters: list[Rule] = []
            masks: dict[str, Rule] = {}
            self.rules.together(
                [
                    lambda: masks.update(self.rules.masks(name, columns)),
                    lambda: filters.extend(self.rules.row_filters(name)),
                ]
            )
            rules = TableRules(filters, {column.lower(): rule for column, rule in masks.items()})
            self.request.control.footprint.policies.update(
                rule.name for rule in (*rules.filters, *rules.masks.values())
            )
            self._table_rules[name] = rules
        return self._table_rules[name]

    def is_bound(self, stored: StoredTable | StoredView) -> bool:
        return bool(self.table_rules(stored.name, columns_today(stored)))

    def sees_whole(self, stored: StoredTable | StoredView) -> bool:
        """Whether the user may read every row and every real value that the relation holds."""
        everything = Resource(*stored.name, tuple(column.name for column in columns_today(stored)))
        if not (self.may_access(stored.name.catalog) and self.allows(Operation.SELECT_FROM_COLUMNS, everything)):
            return False
        view = materialization_of(stored) if isinstance(stored, StoredTable) else None
        return not self.is_bound(stored) and (view is None or self.sees_sources(view))

    def require_whole(self, stored: StoredTable | StoredView, action: str) -> None:
        if not self.sees_whole(stored):
            raise failures.denied(f"{action} {stored.name} without seeing all of its rows and values")

    def sees_sources(self, view: Materialization) -> bool:
        """Whether the stored rows of a materialized view hold nothing that the user could not have computed."""
        return all(self._sees_source(name, version) for name, version in view.sources)

    def _sees_source(self, name: TableName, version: str | None) -> bool:
        if version is None or not self.may_access(name.catalog):
            return False
        with failures.unless_denied():
            stored = self.tables.load(name)
            if isinstance(stored, StoredTable):
                # Another table may have taken the name, and another materialized view may have other sources.
                same = version_of(stored) if materialization_of(stored) else str(stored.metadata.table_uuid)
                if not version.startswith(same or ""):
                    return False
            return stored is not None and self.sees_whole(stored)
        return False

    @property
    def has_applied_rules(self) -> bool:
        return bool(self.request.control.footprint.policies)

    def visible(self, operation: Operation, resources: Sequence[Resource]) -> Sequence[Resource]:
        return self.rules.visible(operation, resources) if resources else ()
