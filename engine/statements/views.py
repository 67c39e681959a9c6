"""Creating views and materialized views, and refreshing the latter."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from compat.analysis import Analyzer
from compat.context import Column, Table, TableName
from compat.errors import ErrorCode, TrinoError
from compat.lineage import lineage_of_query
from compat.plan import QueryPlan
from compat.syntax import statements
from compat.syntax.parser import parse_query
from compat.syntax.text import type_sql
from compat.types import INTERVAL_DAY
from engine.catalogs import failures
from engine.catalogs.changes import FORMAT_VERSION
from engine.catalogs.stored import OWNER, StoredTable, StoredView, TableDefinition, ViewDefinition
from engine.materialized import Materialization, materialization_of, version_of
from engine.properties import TABLE_PROPERTIES
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.relations import Stored, creating, kind_of, missing
from engine.statements.results import counted, done
from engine.statements.table_properties import COMMENT, define_table
from engine.statements.tables import output_columns, save_table, stored_columns

Creation = statements.CreateView | statements.CreateMaterializedView


def _columns(execution: Execution, name: TableName, statement: Creation) -> list[Column]:
    if statement.query.functions:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, "Views cannot contain inline functions", statement.position)
    if execution.parameters:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, "Views cannot contain parameters", statement.position)
    plan = execution.analyzer().query(statement.query)
    if any(relation.name == name for relation in execution.resolver.resolved):
        raise TrinoError(ErrorCode.VIEW_IS_RECURSIVE, "Statement would create a recursive view", statement.position)
    columns = output_columns(plan, None, statement)
    names = [column.name for column in columns]
    execution.request.control.footprint.lineage = partial(lineage_of_query, plan, names, columns)
    return columns


def _name_taken(found: Stored, statement: Creation) -> TrinoError:
    reason = f"{kind_of(found).capitalize()} already exists: '{found.name}'"
    return TrinoError(ErrorCode.TABLE_ALREADY_EXISTS, reason, statement.position)


def create_view(execution: Execution, statement: statements.CreateView) -> Result:
    name = execution.table_name(statement.name, statement)
    execution.properties(statement.properties, {}, execution.catalog_name(name.catalog, statement), "view")
    found = execution.find(name)
    if isinstance(found, StoredTable) or (found and not statement.replace):
        raise _name_taken(found, statement)
    environment = execution.environment
    properties = {} if statement.comment is None else {COMMENT: statement.comment}
    if statement.security != "invoker":
        properties[OWNER] = environment.user
    columns = tuple(_columns(execution, name, statement))
    definition = ViewDefinition(statement.query_text, columns, environment.catalog, environment.schema, properties)
    with creating(execution, name, "creating views") as catalog:
        catalog.save_view(name.schema, name.name, definition, found)
    return done("CREATE VIEW")


def _grace_period(execution: Execution, statement: statements.CreateMaterializedView) -> timedelta | None:
    if statement.grace_period is None:
        return None
    interval = execution.analyzer().constant(statement.grace_period)
    if interval.type != INTERVAL_DAY:
        reason = f"Unsupported grace period type {interval.type}, expected {INTERVAL_DAY}"
        raise TrinoError(ErrorCode.TYPE_MISMATCH, reason)
    if not 0 <= interval.value <= timedelta.max // timedelta(milliseconds=1):
        raise TrinoError(ErrorCode.INVALID_LITERAL, "The grace period is negative or too long", statement.position)
    return timedelta(milliseconds=interval.value)


def create_materialized_view(execution: Execution, statement: statements.CreateMaterializedView) -> Result:
    if statement.replace and statement.if_not_exists:
        reason = "'CREATE OR REPLACE' and 'IF NOT EXISTS' clauses can not be used together"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    name = execution.table_name(statement.name, statement)
    catalog = execution.catalog_name(name.catalog, statement)
    values = execution.properties(statement.properties, TABLE_PROPERTIES, catalog, "materialized view")
    columns = _columns(execution, name, statement)
    found = execution.find(name)
    if isinstance(found, StoredView) or (found and kind_of(found) == "table"):
        raise _name_taken(found, statement)
    if found is None or statement.replace:
        view = Materialization(
            sql=statement.query_text,
            default_catalog=execution.environment.catalog,
            default_schema=execution.environment.schema,
            column_types=tuple(type_sql(column.type) for column in columns),
            grace_period=_grace_period(execution, statement),
        )
        definition = define_table(stored_columns(columns), values, statement.comment)
        definition = replace(definition, properties={**definition.properties, **view.as_properties()})
        save_table(execution, name, definition, found)
    elif not statement.if_not_exists:
        raise TrinoError(ErrorCode.ALREADY_EXISTS, f"Materialized view already exists: {name.schema}.{name.name}")
    return done("CREATE MATERIALIZED VIEW")


def refresh_materialized_view(execution: Execution, statement: statements.RefreshMaterializedView) -> Result:
    name = execution.table_name(statement.name, statement)
    table = execution.find(name)
    if not isinstance(table, StoredTable) or (view := materialization_of(table)) is None:
        raise missing("materialized view", name, None, ErrorCode.TABLE_NOT_FOUND, statement)
    environment = replace(execution.environment, catalog=view.default_catalog, schema=view.default_schema)
    plan = Analyzer(environment, execution.resolver, ()).query(parse_query(view.sql))
    # Others would be served what this user sees as if it were everything.
    if execution.guard and execution.guard.has_applied_rules:
        raise failures.denied(f"refresh materialized view {name}: a row filter or a mask applies to what it reads")
    _check_unchanged(table, plan, statement)
    refreshed = view.model_copy(update={"refreshed": environment.start, "sources": _versions_read(execution)})
    metadata = table.metadata
    properties = {**metadata.properties, **refreshed.as_properties(), FORMAT_VERSION: str(metadata.format_version)}
    definition = TableDefinition(metadata.schema(), metadata.spec(), metadata.sort_order(), None, properties)
    return counted("REFRESH MATERIALIZED VIEW", save_table(execution, name, definition, table, plan))


def _check_unchanged(table: StoredTable, plan: QueryPlan, statement: statements.RefreshMaterializedView) -> None:
    stored = [column.name for column in table.columns if not column.hidden]
    if [column.name for column in output_columns(plan, None, statement)] != stored:
        reason = f"View '{table.name}' is stale or in invalid state: its query no longer gives the stored columns"
        raise TrinoError(ErrorCode.VIEW_IS_STALE, reason, statement.position)


def _versions_read(execution: Execution) -> Sequence[tuple[TableName, str | None]]:
    versions = {}
    for relation in execution.resolver.resolved:
        is_listed = isinstance(relation, Table) and callable(relation.source)
        versions[relation.name] = None if is_listed else version_of(execution.find(relation.name))
    return tuple(versions.items())
