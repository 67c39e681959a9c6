"""SHOW CREATE: the statement that would make the same thing again."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta

from pyiceberg.transforms import IdentityTransform

from compat import types
from compat.context import Column
from compat.errors import ErrorCode, TrinoError
from compat.syntax import statements
from compat.syntax.text import quote_identifier, quote_string, type_sql
from engine.catalogs.stored import OWNER, StoredTable, StoredView
from engine.catalogs.types import iceberg_type, iceberg_value
from engine.catalogs.views import definition_of
from engine.materialized import materialization_of
from engine.properties import SCHEMA_PROPERTIES
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.functions import show_create_function
from engine.statements.relations import kind_of, missing
from engine.statements.results import text
from engine.statements.schemas import no_such_schema
from engine.statements.show import resolve
from engine.statements.table_properties import values_of
from engine.system.resolver import is_built_in


def show_create(execution: Execution, statement: statements.ShowCreate) -> Result:
    if statement.kind == "function":
        return show_create_function(execution, statement)
    if statement.kind == "schema":
        lines = _schema(execution, statement)
    else:
        lines = _relation(execution, statement, statement.kind)
    return text(f"Create {statement.kind.title()}", "\n".join(lines))


def _schema(execution: Execution, statement: statements.ShowCreate) -> list[str]:
    catalog, schema = execution.schema_name(statement.name, statement)
    properties = execution.listing.schema_properties(catalog, schema)
    if properties is None:
        raise no_such_schema(catalog, schema, statement)
    known = {name: value for name, value in properties.items() if name in SCHEMA_PROPERTIES}
    return [f"CREATE SCHEMA {_name((catalog, schema))}", *_with(known)]


def _relation(execution: Execution, statement: statements.ShowCreate, kind: statements.RelationKind) -> list[str]:
    name = execution.table_name(statement.name, statement)
    head = f"CREATE {kind.upper()} {_name(name)}"
    if kind == "table" and is_built_in(name.catalog, name.schema):
        return [f"{head} {_columns(resolve(execution, name, statement).columns)}"]
    found = execution.find(name)
    if found is None:
        raise missing(kind, name, None, ErrorCode.TABLE_NOT_FOUND, statement)
    if kind_of(found) != kind:
        reason = f"Relation '{name}' is a {kind_of(found)}, not a {kind}"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    if isinstance(found, StoredView):
        definition = definition_of(found)
        security = "DEFINER" if OWNER in definition.properties else "INVOKER"
        return [" ".join([head, *_comment(found.comment), f"SECURITY {security} AS"]), definition.sql]
    return _table(head, found)


def _table(head: str, table: StoredTable) -> list[str]:
    clauses = [*_comment(table.comment), *_with(values_of(table.metadata))]
    view = materialization_of(table)
    if view is None:
        return [f"{head} {_columns(table.columns)}", *clauses]
    if view.grace_period is not None:
        seconds, millis = divmod(view.grace_period // timedelta(milliseconds=1), 1000)
        clauses.insert(0, f"GRACE PERIOD INTERVAL '{seconds}{f'.{millis:03}' if millis else ''}' SECOND")
    return [head, "\n".join(clauses) + " AS", view.sql]


def _name(parts: Iterable[str]) -> str:
    return ".".join(map(quote_identifier, parts))


def _comment(comment: str | None) -> list[str]:
    return [] if comment is None else [f"COMMENT {quote_string(comment)}"]


def _columns(columns: Sequence[Column]) -> str:
    def definition(column: Column) -> str:
        constraint = [] if column.default is None else [f"DEFAULT {_default(column)}"]
        constraint += [] if column.nullable else ["NOT NULL"]
        return " ".join([quote_identifier(column.name), type_sql(column.type), *constraint, *_comment(column.comment)])

    return _block(definition(column) for column in columns if not column.hidden)


def _default(column: Column) -> str:
    if isinstance(column.default, bytes):
        return f"X'{column.default.hex()}'"
    if isinstance(column.default, bool | str) and column.type != types.UUID:
        return _value(column.default)
    stored = iceberg_value(column.type, column.default)
    written = IdentityTransform().to_human_string(iceberg_type(column.type), stored)
    if column.type in types.INTEGER_BITS:
        return written
    if types.is_floating(column.type):
        written = written.replace("inf", "Infinity").replace("nan", "NaN")
    return f"{column.type.base.split()[0].upper()} '{written.replace('T', ' ')}'"


def _with(values: Mapping[str, object]) -> list[str]:
    return ["WITH " + _block(f"{name} = {_value(values[name])}" for name in sorted(values))] if values else []


def _value(value: object) -> str:
    match value:
        case str():
            return quote_string(value)
        case dict():
            return f"map({_value(tuple(value))}, {_value(tuple(value.values()))})"
        case tuple():
            return f"ARRAY[{','.join(map(_value, value))}]"
    return str(value).lower()


def _block(items: Iterable[str]) -> str:
    return "(\n" + ",\n".join(f"   {item}" for item in items) + "\n)"
