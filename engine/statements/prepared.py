"""Prepared statements. The client keeps their text and sends it with each request."""

from collections.abc import Sized
from dataclasses import replace
from typing import NamedTuple

from compat import types
from compat.errors import ErrorCode, TrinoError, not_supported
from compat.syntax import statements
from compat.syntax.nodes import Identifier, Node, Query
from compat.syntax.parser import Parsed, parse
from compat.syntax.redaction import secrets_start
from compat.types import BOOLEAN, INTEGER, UNKNOWN, VARCHAR, Type
from engine.request import Result, ResultColumn, StateChanges
from engine.statements.execution import Execution
from engine.statements.planning import analyze
from engine.statements.queries import result_columns
from engine.statements.results import ROW_COUNT, done, literal_rows

_NOT_PREPARABLE = statements.Prepare | statements.Execute | statements.ExecuteImmediate | statements.Deallocate
_COUNTING = (
    statements.Insert
    | statements.Update
    | statements.Delete
    | statements.Merge
    | statements.CreateTableAs
    | statements.RefreshMaterializedView
    | statements.TableExecute
    | statements.Analyze
)
_OUTPUT_COLUMNS: dict[str, Type] = {
    **dict.fromkeys(("Column Name", "Catalog", "Schema", "Table", "Type"), VARCHAR),
    "Type Size": INTEGER,
    "Aliased": BOOLEAN,
}
_FIXED_SIZES: dict[Type, int] = {
    **dict.fromkeys((UNKNOWN, BOOLEAN, types.TINYINT), 1),
    types.SMALLINT: 2,
    **dict.fromkeys((INTEGER, types.REAL, types.DATE, types.INTERVAL_YEAR), 4),
    **dict.fromkeys((types.BIGINT, types.DOUBLE, types.INTERVAL_DAY), 8),
    types.UUID: 16,
    types.IPADDRESS: 16,
}
# The greatest precision that Trino holds in 8 bytes. Finer values take 12.
_SHORT_PRECISIONS = {"time": 12, "time with time zone": 9, "timestamp": 6, "timestamp with time zone": 3}


def _check_preparable(statement: statements.Statement) -> None:
    if isinstance(statement, _NOT_PREPARABLE):
        reason = f"Invalid statement type for prepared statement: {type(statement).__name__.upper()}"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason)


def prepare(execution: Execution, statement: statements.Prepare) -> Result:
    _check_preparable(statement.statement)
    # The text would go back in a header, and come again with each request.
    if secrets_start(statement.statement_text) is not None:
        raise not_supported("Preparing a statement that may hold a secret", statement.statement.position)
    return done("PREPARE", StateChanges(prepared={statement.name.text: statement.statement_text}))


def _text(execution: Execution, name: Identifier) -> str:
    if name.text not in execution.request.state.prepared:
        raise TrinoError(ErrorCode.NOT_FOUND, f"Prepared statement not found: {name.text}")
    return execution.request.state.prepared[name.text]


def deallocate(execution: Execution, statement: statements.Deallocate) -> Result:
    _text(execution, statement.name)
    return done("DEALLOCATE", StateChanges(prepared={statement.name.text: None}))


def check_parameter_count(expected: int, given: Sized, statement: Node) -> None:
    if expected != len(given):
        reason = f"Incorrect number of parameters: expected {expected} but found {len(given)}"
        raise TrinoError(ErrorCode.INVALID_PARAMETER_USAGE, reason, statement.position)


def bind(execution: Execution, statement: statements.Statement) -> tuple[Execution, statements.Statement]:
    """For EXECUTE, the prepared statement and its parameters. Any other statement stands for itself."""
    footprint = execution.request.control.footprint
    if isinstance(statement, statements.Execute):
        footprint.executed_sql = text = _text(execution, statement.name)
        footprint.prepared = {statement.name.text: text}
        inner = parse(text)
    elif isinstance(statement, statements.ExecuteImmediate):
        footprint.executed_sql = statement.statement_text
        inner = Parsed(statement.statement, statement.parameter_count)
    else:
        return execution, statement
    explained = inner.statement
    while isinstance(explained, statements.Explain):
        explained = explained.statement
    # It could otherwise execute itself without end.
    if isinstance(explained, statements.Execute | statements.ExecuteImmediate):
        _check_preparable(explained)
    check_parameter_count(inner.parameter_count, statement.parameters, inner.statement)
    return replace(execution, parameters=statement.parameters), inner.statement


def execute(execution: Execution, statement: statements.Execute | statements.ExecuteImmediate) -> Result:
    bound, inner = bind(execution, statement)
    return bound.perform(inner)


def describe(execution: Execution, statement: statements.DescribePrepared) -> Result:
    inner = parse(_text(execution, statement.name))
    execution = replace(execution, parameters=None)
    if statement.side == "output":
        return literal_rows(_OUTPUT_COLUMNS, list(map(_output_row, described_outputs(execution, inner.statement))))
    analyzer = execution.analyzer()
    analyze(execution, analyzer, inner.statement)
    rows = [(index, str(analyzer.parameter_types.get(index, UNKNOWN))) for index in range(inner.parameter_count)]
    return literal_rows({"Position": INTEGER, "Type": VARCHAR}, rows)


class Output(NamedTuple):
    column: ResultColumn
    origin: tuple[str, ...] = ()
    aliased: bool = False


def described_outputs(execution: Execution, statement: statements.Statement) -> list[Output]:
    if isinstance(statement, Query):
        plan = execution.analyzer().query(statement)
        return [
            Output(column, tuple(planned.origin[0]) if planned.origin else (), planned.aliased)
            for column, planned in zip(result_columns(plan), plan.columns, strict=True)
        ]
    if isinstance(statement, statements.Explain):
        is_validation = statement.type == "validate"
        return [Output(ResultColumn("Valid", BOOLEAN) if is_validation else ResultColumn("Query Plan", VARCHAR))]
    if isinstance(statement, statements.Inspection):
        return [Output(column) for column in execution.perform(statement).columns]
    analyze(execution, execution.analyzer(), statement)
    return [Output(ROW_COUNT)] if isinstance(statement, _COUNTING) else []


def _output_row(output: Output) -> tuple[object, ...]:
    column, origin, aliased = output
    return column.name, *(origin or ("", "", "")), str(column.type), _size(column.type), aliased


def _size(type_: Type) -> int:
    if isinstance(type_, types.Decimal):
        return 8 if type_.precision <= 18 else 16
    if isinstance(type_, types.Temporal):
        return 8 if type_.precision <= _SHORT_PRECISIONS[type_.base] else 12
    return _FIXED_SIZES.get(type_, 0)
