"""Analysing a statement without carrying it out, for EXPLAIN and DESCRIBE."""

from compat.analysis import Analyzer
from compat.analysis.changes import changed_rows
from compat.plan import QueryPlan
from compat.syntax import statements
from compat.syntax.nodes import Query
from engine.policy.statements import authorize
from engine.statements.changes import plan_changes
from engine.statements.execution import Execution
from engine.statements.writes import plan_insert


def analyze(execution: Execution, analyzer: Analyzer, statement: statements.Statement) -> QueryPlan | None:
    """The query that gives the rows which the statement returns, writes or changes. None if there is none."""
    authorize(execution, statement)
    match statement:
        case Query():
            return analyzer.query(statement)
        case (
            statements.Copy()
            | statements.CreateTableAs()
            | statements.CreateView()
            | statements.CreateMaterializedView()
        ):
            return analyzer.query(statement.query)
        case statements.Insert():
            return plan_insert(execution, analyzer, statement)[1]
        case statements.Update() | statements.Delete() | statements.Merge():
            return changed_rows(plan_changes(execution, analyzer, statement)[1])
        case statements.Explain():
            return analyze(execution, analyzer, statement.statement)
    return None
