"""Carrying out a statement with what its client bound to it. Values enter the tree, and never the text."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from itertools import chain, islice
from typing import Any

from compat import ir
from compat.context import Table
from compat.errors import ErrorCode, TrinoError, not_supported
from compat.syntax import nodes, statements
from compat.syntax.catalog_statements import ShowSecrets
from compat.syntax.parser import Parsed
from compat.types import UNKNOWN, VARCHAR, Type
from engine.binding.kinds import Arguments, Binding, ClientRows, Description, Ingestion
from engine.binding.uploads import uploaded
from engine.binding.values import literal_rows, trino_type
from engine.catalogs.stored import StoredTable
from engine.files.formats.rows import with_leaves
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.planning import analyze
from engine.statements.prepared import bind, check_parameter_count, described_outputs
from engine.statements.results import counted, listed

# A `?` is described as a NULL, which can cause these where a value would not.
_FOR_WANT_OF_VALUES = (
    ErrorCode.AMBIGUOUS_FUNCTION_CALL,
    ErrorCode.FUNCTION_NOT_FOUND,
    ErrorCode.INVALID_ARGUMENTS,
    ErrorCode.INVALID_FUNCTION_ARGUMENT,
    ErrorCode.NOT_SUPPORTED,
    ErrorCode.TYPE_MISMATCH,
)


def perform_bound(execution: Execution, parsed: Parsed, binding: Binding) -> Result:
    match binding:
        case Description():
            execution.request.control.footprint.kind = "PREPARE"
            _describe(replace(execution, parameters=None), parsed, binding)
            return listed({}, ())
        case Arguments(rows):
            check_parameter_count(parsed.parameter_count, rows.schema.names, parsed.statement)
            return _with_arguments(execution, parsed.statement, rows)
        case Ingestion():
            return _ingest(execution, binding)


def _describe(execution: Execution, parsed: Parsed, description: Description) -> None:
    statement, count = parsed
    if not count:
        execution, statement = bind(execution, statement)
    analyzer = execution.analyzer()
    try:
        if isinstance(statement, statements.DescribePrepared | ShowSecrets):
            description.gives_rows = True
            description.columns = execution.perform(statement).columns
        elif isinstance(statement, nodes.Query | statements.Inspection):
            description.gives_rows = True
            description.columns = [output.column for output in described_outputs(execution, statement)]
        if count and not isinstance(statement, statements.Prepare):
            analyze(execution, analyzer, statement)
            analyzer.parameter_types |= _inserted_types(execution, statement)
    except TrinoError as error:
        if not count or error.code not in _FOR_WANT_OF_VALUES:
            raise
    if not isinstance(statement, statements.Prepare):
        description.parameters = [analyzer.parameter_types.get(index, UNKNOWN) for index in range(count)]


def _inserted_types(execution: Execution, statement: statements.Statement) -> dict[int, Type]:
    """A `?` that stands alone in an INSERT's VALUES has the type of its column."""
    if not isinstance(statement, statements.Insert) or not isinstance(statement.query.body, nodes.Values):
        return {}
    table = execution.find(execution.table_name(statement.table, statement))
    assert isinstance(table, StoredTable)
    types = {column.name: column.type for column in table.columns if not column.hidden}
    names = [column.name for column in statement.columns] if statement.columns else list(types)
    return {
        item.index: types[name]
        for row in statement.query.body.rows
        for item, name in zip(_items(row), names, strict=False)
        if isinstance(item, nodes.Parameter)
    }


def _items(row: nodes.Expression) -> Sequence[nodes.Expression]:
    return row.items if isinstance(row, nodes.RowConstructor) else (row,)


def _with_arguments(execution: Execution, statement: statements.Statement, rows: ClientRows) -> Result:
    batches = (batch for batch in rows.batches if batch.num_rows)
    first = list(islice(batches, 2))
    rows = replace(rows, batches=chain(first, batches))
    if sum(batch.num_rows for batch in first) == 1:
        return replace(execution, parameters=next(literal_rows(rows))).perform(statement)
    if isinstance(statement, statements.Insert) and (items := _only_row(statement.query, rows)):
        with uploaded(rows, execution.tables) as table:
            return execution.perform(replace(statement, query=_select(items, table)))
    if not isinstance(statement, statements.Insert | statements.Update | statements.Delete | statements.Merge):
        raise not_supported("A number of parameter sets other than one, except for INSERT, UPDATE, DELETE and MERGE,")
    return counted(type(statement).__name__.upper(), sum(_counts(execution, statement, literal_rows(rows))))


def _counts(
    execution: Execution, statement: statements.Statement, sets: Iterator[tuple[ir.Literal, ...]]
) -> Iterator[int]:
    for parameters in sets:
        yield replace(execution, parameters=parameters).perform(statement).update_count or 0


def _only_row(query: nodes.Query, rows: ClientRows) -> Sequence[nodes.Expression] | None:
    """The items of `VALUES (...)`, if the query is nothing more, and means the same with a column for each `?`."""
    body = query.body
    if query != nodes.Query(body) or not isinstance(body, nodes.Values) or len(body.rows) > 1:
        return None
    items = _items(body.rows[0])
    # VALUES spreads a lone row over columns, and SELECT does not.
    may_spread = items[0] is body.rows[0] and not (
        isinstance(items[0], nodes.Parameter) and not trino_type(rows.schema.types[0]).children
    )
    return None if may_spread else items


def _select(items: Sequence[nodes.Expression], table: Table) -> nodes.Query:
    """The items for each row of the table, whose columns take the place of the parameters."""

    def substituted(part: Any) -> Any:
        if isinstance(part, nodes.Parameter):
            column = table.columns[part.index]
            return nodes.Literal("null") if column.type == UNKNOWN else nodes.Identifier(column.name, quoted=True)
        if isinstance(part, nodes.Node):
            return replace(part, **{field.name: substituted(getattr(part, field.name)) for field in fields(part)})
        return tuple(map(substituted, part)) if isinstance(part, tuple) else part

    selected = tuple(nodes.SelectItem(substituted(item)) for item in items)
    return nodes.Query(nodes.Select(selected, nodes.SuppliedTable(table)))


def _ingest(execution: Execution, ingestion: Ingestion) -> Result:
    """As the INSERT or CREATE TABLE AS that it amounts to, and so with the same checks."""
    name = tuple(nodes.Identifier(part, quoted=True) for part in ingestion.table)
    columns = tuple(nodes.Identifier(column, quoted=True) for column in ingestion.rows.schema.names)
    exists = execution.find(execution.table_name(name, name[0])) is not None
    with uploaded(ingestion.rows, execution.tables) as table:
        items = [nodes.Parameter(index) for index in range(len(columns))]
        if ingestion.if_exists == "append" if exists else not ingestion.may_create:
            return execution.perform(statements.Insert(name, _select(items, table), columns))
        must_replace = exists and ingestion.if_exists == "replace"
        query = _select(items, _with_text_for_unknown(table))
        return execution.perform(statements.CreateTableAs(name, query, columns, replace=must_replace))


def _with_text_for_unknown(table: Table) -> Table:
    """A data frame's column with no value has no type, and a new table needs one."""
    types = (with_leaves(each.type, lambda leaf: VARCHAR if leaf == UNKNOWN else leaf) for each in table.columns)
    columns = (replace(column, type=type_) for column, type_ in zip(table.columns, types, strict=True))
    return replace(table, columns=tuple(columns))
