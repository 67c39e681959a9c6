"""Finding what stands in a statement's way, without running it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from compat.analysis.survey import unknown_names
from compat.errors import ErrorCode, TrinoError
from compat.lowering import lower
from compat.syntax import statements
from compat.syntax.access_statements import AccessInspection
from compat.syntax.nodes import Query
from compat.syntax.parser import Parsed
from engine.request import StateChanges
from engine.statements.execution import Execution
from engine.statements.planning import analyze
from engine.statements.prepared import bind

_CHANGES_ONLY_THE_CLIENT = (
    statements.Use | statements.SetSession | statements.SetTimeZone | statements.SetPath | statements.Prepare
)
_LISTS = statements.Show | statements.ShowCreate | statements.ShowRoles | AccessInspection
# The statement got as far as its first change, or has been run before.
_NO_OBSTACLE = {
    ErrorCode.READ_ONLY_VIOLATION,
    ErrorCode.ALREADY_EXISTS,
    ErrorCode.SCHEMA_ALREADY_EXISTS,
    ErrorCode.TABLE_ALREADY_EXISTS,
    ErrorCode.COLUMN_ALREADY_EXISTS,
}


@dataclass(frozen=True, slots=True)
class Validation:
    obstacles: Sequence[TrinoError] = ()
    is_runnable_query: bool = False  # It only reads, and lacks no parameter.
    changes: StateChanges = field(default_factory=StateChanges)


def validate(execution: Execution, parsed: Parsed) -> Validation:
    """`execution` must be in a read-only transaction, which is what stops a definition short of its first change."""
    assert execution.transaction and execution.transaction.read_only
    statement, changes, is_query = parsed.statement, StateChanges(), False
    if parsed.parameter_count or isinstance(statement, statements.Prepare):
        execution = replace(execution, parameters=None)
    try:
        if isinstance(statement, _CHANGES_ONLY_THE_CLIENT):
            changes = execution.perform(statement).changes
        execution, statement = bind(execution, statement)
        is_query = isinstance(statement, Query)
        while isinstance(statement, statements.Prepare | statements.Explain):
            statement = statement.statement
        _translate(execution, statement)
    except TrinoError as error:
        if error.code not in _NO_OBSTACLE:
            found = {each.reason: each for each in (*unknown_names(execution.analyzer(), statement), error)}
            return Validation(list(found.values()), changes=changes)
    return Validation((), is_query and not parsed.parameter_count, changes)


def _translate(execution: Execution, statement: statements.Statement) -> None:
    if plan := analyze(execution, execution.analyzer(), statement):
        lower(plan, execution.environment)
    if isinstance(statement, statements.Definition | statements.Upkeep | statements.Truncate | _LISTS):
        execution.perform(statement)
