"""What tables, views and materialized views have in common: finding, dropping, renaming and comments."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace

from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.syntax import statements
from compat.syntax.nodes import Node
from compat.syntax.statements import RelationKind
from engine.catalogs import failures
from engine.catalogs.base import Catalog
from engine.catalogs.stored import StoredTable, StoredView
from engine.catalogs.views import definition_of
from engine.materialized import PROPERTY
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.results import done
from engine.statements.table_properties import COMMENT, set_properties
from engine.system.resolver import is_built_in

Stored = StoredTable | StoredView


def kind_of(stored: Stored) -> RelationKind:
    if isinstance(stored, StoredView):
        return "view"
    return "materialized view" if PROPERTY in stored.metadata.properties else "table"


def missing(kind: RelationKind, name: TableName, found: Stored | None, code: ErrorCode, statement: Node) -> TrinoError:
    reason = f"{kind.capitalize()} '{name}' does not exist"
    if found:
        reason += f", but a {kind_of(found)} with that name exists."
    return TrinoError(code, reason, statement.position)


def table_to_change(execution: Execution, name: TableName, statement: Node, refusal: str) -> StoredTable:
    """`refusal` is the message for a view, with `{}` for its kind."""
    if is_built_in(name.catalog, name.schema):
        raise failures.cannot("modifying table rows")
    found = execution.find(name)
    if found is None:
        raise missing("table", name, None, ErrorCode.TABLE_NOT_FOUND, statement)
    if isinstance(found, StoredView) or kind_of(found) != "table":
        raise TrinoError(ErrorCode.NOT_SUPPORTED, refusal.format(kind_of(found)), statement.position)
    return found


def _other_kind(
    statement: statements.Drop | statements.Rename, name: TableName, found: Stored, code: ErrorCode, advice: str
) -> TrinoError:
    error = missing(statement.kind, name, found, code, statement)
    suggestion = advice.format(f"{kind_of(found).upper()} {name}")
    return TrinoError(code, f"{error.reason} Did you mean {suggestion}?", statement.position)


def drop(execution: Execution, statement: statements.Drop) -> Result:
    name = execution.table_name(statement.name, statement)
    if is_built_in(name.catalog, name.schema):
        raise failures.cannot(f"dropping {statement.kind}s")
    with dropping_if_unreadable(execution, name) if statement.kind == "table" else nullcontext():
        found = execution.find(name)
        if found is None:
            if not statement.if_exists:
                code = ErrorCode.TABLE_NOT_FOUND if statement.kind == "table" else ErrorCode.GENERIC_USER_ERROR
                raise missing(statement.kind, name, None, code, statement)
        elif kind_of(found) != statement.kind:
            raise _other_kind(statement, name, found, ErrorCode.GENERIC_USER_ERROR, "DROP {}")
        else:
            drop_relation(execution, found)
    return done(f"DROP {statement.kind.upper()}")


@contextmanager
def dropping_if_unreadable(execution: Execution, name: TableName) -> Iterator[None]:
    """A table whose metadata is damaged leaves the catalog, and its files stay."""
    try:
        yield
    except TrinoError as error:
        if error.code != ErrorCode.ICEBERG_INVALID_METADATA:
            raise
        execution.catalog_to_change(name.catalog, name.schema, "dropping tables").forget_table(name.schema, name.name)


def drop_relation(execution: Execution, stored: Stored) -> None:
    catalog = execution.catalog_to_change(stored.name.catalog, stored.name.schema, "dropping tables")
    if isinstance(stored, StoredView):
        catalog.drop_view(stored)
    else:
        catalog.drop_table(stored)


@contextmanager
def creating(execution: Execution, name: TableName, action: str) -> Iterator[Catalog]:
    """The catalog in which a name is to be taken."""
    try:
        yield execution.catalog_to_change(name.catalog, name.schema, action)
    except TrinoError as error:
        if error.code == ErrorCode.SCHEMA_NOT_FOUND:
            raise TrinoError(ErrorCode.NOT_FOUND, f"Schema {name.schema} not found") from None
        raise


def rename(execution: Execution, statement: statements.Rename) -> Result:
    kind = statement.kind
    name = execution.table_name(statement.name, statement)
    found = execution.find(name)
    if found is None:
        if not statement.if_exists:
            raise missing(kind, name, None, ErrorCode.TABLE_NOT_FOUND, statement)
    elif kind_of(found) != kind:
        code = ErrorCode.GENERIC_USER_ERROR if kind == "table" else ErrorCode.TABLE_NOT_FOUND
        raise _other_kind(statement, name, found, code, "ALTER {} RENAME TO ...")
    else:
        target = rename_target(execution, statement, name)
        with creating(execution, target, f"renaming {kind}s") as catalog:
            catalog.rename(found, target.schema, target.name)
    return done(f"RENAME {kind.upper()}")


def rename_target(execution: Execution, statement: statements.Rename, source: TableName) -> TableName:
    kind = statement.kind
    # A table's new name is completed from its old one, and a view's from the session.
    if kind == "table":
        environment = replace(execution.environment, catalog=source.catalog, schema=source.schema)
        execution = replace(execution, environment=environment)
    target = execution.table_name(statement.new_name, statement)
    if target.catalog not in execution.listing.known_catalogs:
        reason = f"Target catalog '{target.catalog}' not found"
        raise TrinoError(ErrorCode.CATALOG_NOT_FOUND, reason, statement.position)
    if taken := execution.find(target):
        is_clash = kind == "materialized view" or kind_of(taken) == "table"
        code = ErrorCode.TABLE_ALREADY_EXISTS if is_clash else ErrorCode.GENERIC_USER_ERROR
        reason = f"Target {kind} '{target}' already exists"
        if kind_of(taken) != kind:
            reason = f"Target {kind} '{target}' does not exist, but a {kind_of(taken)} with that name exists."
        raise TrinoError(code, reason, statement.position)
    if target.catalog != source.catalog:
        reason = f"{kind.capitalize()} rename across catalogs is not supported"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    return target


def comment_on_relation(execution: Execution, statement: statements.Comment) -> None:
    name = execution.table_name(statement.name, statement)
    found = execution.find(name)
    kind: RelationKind = "view" if statement.kind == "view" else "table"
    if found is None or kind_of(found) != kind:
        raise missing(kind, name, found, ErrorCode.TABLE_NOT_FOUND, statement)
    catalog = execution.catalog_to_change(name.catalog, name.schema, "setting comments")
    if isinstance(found, StoredTable):
        with catalog.alter(found) as transaction:
            set_properties(transaction, {COMMENT: statement.comment})
    else:
        definition = definition_of(found)
        properties = {**definition.properties, COMMENT: statement.comment}
        kept = {key: value for key, value in properties.items() if value is not None}
        catalog.save_view(name.schema, name.name, replace(definition, properties=kept), found)
