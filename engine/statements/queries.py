"""Queries."""

from dataclasses import replace

from compat.context import Table
from compat.lowering import lower
from compat.plan import QueryPlan
from compat.rewrites.listed_rows import fold_rows, is_plain
from compat.rewrites.listings import list_rows
from compat.rewrites.pruning import prune
from compat.syntax.nodes import Query
from engine.cache.keys import result_key
from engine.request import Batches, Result, ResultColumn
from engine.statements.execution import Execution
from engine.statements.results import of_rows
from engine.statements.scans import in_small_splits
from engine.statements.session_properties import allows_result_cache


def result_columns(plan: QueryPlan) -> list[ResultColumn]:
    return [ResultColumn(column.name or f"_col{index}", column.type) for index, column in enumerate(plan.columns)]


def query(execution: Execution, statement: Query) -> Result:
    plan = execution.analyzer().query(statement)
    columns, read = result_columns(plan), execution.resolver.resolved
    if read and all(isinstance(table, Table) and callable(table.source) for table in read):
        plan = replace(plan, root=list_rows(prune(plan.root)))
        if all(is_plain(column.type) for column in columns) and (rows := fold_rows(plan.root)) is not None:
            return of_rows(columns, rows)
    return Result(columns, _batches(execution, plan))


def _batches(execution: Execution, plan: QueryPlan) -> Batches:
    request, lowered = execution.request, in_small_splits(plan, lower(plan, execution.environment))
    is_allowed = execution.results.capacity and allows_result_cache(request.state.properties)
    if is_allowed and (key := result_key(request, plan, lowered, execution.resolver.resolved)):
        return execution.results.batches(key, lambda: execution.stream(lowered), request.control)
    return execution.stream(lowered)
