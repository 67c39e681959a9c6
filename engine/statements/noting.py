"""Notes in the footprint what a statement is, and which tables it sets out to change."""

import re
from contextlib import suppress

from compat.context import TableName
from compat.errors import TrinoError
from compat.syntax import statements
from compat.syntax.nodes import QualifiedName
from engine.statements.execution import Execution

_ON_A_TABLE = (
    statements.Write | statements.ColumnChange | statements.BranchChange | statements.TableExecute | statements.Analyze
)


def kind_name(statement: statements.Statement) -> str:
    return " ".join(re.findall("[A-Z][a-z]*", type(statement).__name__)).upper()


def note_statement(execution: Execution, statement: statements.Statement) -> None:
    """A statement may perform others. It keeps its own kind, unless it is only a way to run one."""
    footprint = execution.request.control.footprint
    # The handler reports a name that cannot be completed.
    with suppress(TrinoError):
        if name := _target(statement):
            footprint.written.add(target := execution.table_name(name, statement))
            if isinstance(statement, statements.Rename) and len(statement.new_name) <= len(target):
                kept = target[: -len(statement.new_name)]
                footprint.written.add(TableName(*kept, *(part.name for part in statement.new_name)))
    if footprint.kind in (None, "EXECUTE", "EXECUTE IMMEDIATE") or (footprint.kind == "EXPLAIN" and name):
        footprint.kind = kind_name(statement)
        footprint.announce()


def note_target(execution: Execution, name: TableName) -> None:
    """For a statement whose target is known only once its arguments are read."""
    footprint = execution.request.control.footprint
    footprint.written.add(name)
    footprint.announce()


def _target(statement: statements.Statement) -> QualifiedName | None:
    if isinstance(statement, _ON_A_TABLE):
        return statement.table
    if isinstance(statement, statements.Comment) and statement.kind == "column":
        return statement.name[:-1]
    return statement.name if isinstance(statement, statements.TableChange | statements.ViewChange) else None
