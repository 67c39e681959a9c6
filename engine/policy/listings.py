"""Leaves out of listings what the policy hides."""

from collections.abc import Sequence

from compat.context import Column, TableName
from engine.policy.guard import Guard
from engine.policy.source import Operation, Resource


def visible_catalogs(guard: Guard, catalogs: Sequence[str]) -> list[str]:
    shown = set(guard.visible(Operation.FILTER_CATALOGS, [Resource(catalog) for catalog in catalogs]))
    return [catalog for catalog in catalogs if Resource(catalog) in shown]


def visible_schemas(guard: Guard, catalog: str, schemas: Sequence[str]) -> list[str]:
    shown = set(guard.visible(Operation.FILTER_SCHEMAS, [Resource(catalog, schema) for schema in schemas]))
    return [schema for schema in schemas if Resource(catalog, schema) in shown]


def visible_tables(guard: Guard, names: Sequence[TableName]) -> list[TableName]:
    shown = set(guard.visible(Operation.FILTER_TABLES, [Resource(*name) for name in names]))
    return [name for name in names if Resource(*name) in shown]


def visible_functions(guard: Guard, names: Sequence[TableName]) -> list[TableName]:
    resources = {Resource(name.catalog, name.schema, function=name.name): name for name in names}
    return [resources[shown] for shown in guard.visible(Operation.FILTER_FUNCTIONS, list(resources))]


def visible_columns(guard: Guard, name: TableName, columns: Sequence[Column]) -> tuple[Column, ...]:
    shown = set(guard.rules.visible_columns(name, [column.name for column in columns if not column.hidden]))
    return tuple(column for column in columns if column.hidden or column.name in shown)
