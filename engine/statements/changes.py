"""Statements that change or remove rows, and how many rows they touched."""

from dataclasses import replace
from functools import partial

from pyiceberg.table.refs import MAIN_BRANCH
from pyiceberg.transforms import IdentityTransform

from compat import ir
from compat.analysis import Analyzer
from compat.analysis.changes import Changes, Statement, analyze_changes, count_of_rows, precomputed
from compat.context import Table
from compat.errors import ErrorCode, TrinoError
from compat.lineage import lineage_of_changes
from compat.lowering import lower
from compat.lowering.changes import is_direct, lower_changes
from compat.plan import symbols_of
from compat.syntax import statements
from engine.catalogs.stored import StoredTable
from engine.catalogs.versions import choose_version, summary_number
from engine.catalogs.writing import Write
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.relations import table_to_change
from engine.statements.results import counted, done

_REFUSALS = {
    statements.Update: "Updating {}s is not supported",
    statements.Delete: "Deleting from {}s is not supported",
    statements.Merge: "Merging into {}s is not supported",
}
_COMPARISONS = ("$and", "$or", "$not", "$equal", "$less", "$less_or_equal", "$between", "$in", "$is_null", "$cast")
_MERGE_COUNTS = [f"spark.merge-into.num-target-rows-{action}" for action in ("updated", "deleted", "inserted")]


def plan_changes(execution: Execution, analyzer: Analyzer, statement: Statement) -> tuple[StoredTable, Changes]:
    name = execution.table_name(statement.table, statement)
    table = table_to_change(execution, name, statement, _REFUSALS[type(statement)])
    readable = execution.resolver.resolve(name, statement.branch.text if statement.branch else None)
    assert isinstance(readable, Table)
    return table, analyze_changes(analyzer, readable, statement)


def change_rows(execution: Execution, statement: Statement) -> Result:
    table, changes = plan_changes(execution, execution.analyzer(), statement)
    execution.catalog_to_change(table.name.catalog, table.name.schema, "modifying table rows").check_writable()
    execution.request.control.footprint.lineage = partial(lineage_of_changes, changes)
    drops_partitions = _drops_whole_partitions(table, changes)
    if table.metadata.format_version == 1 and not drops_partitions:
        raise TrinoError(ErrorCode.NOT_SUPPORTED, "Iceberg table updates require at least format version 2")
    branch = statement.branch.text if statement.branch else MAIN_BRANCH
    rows = _apply(execution, table, branch, changes)
    # Trino gives no count when it finds no partition to drop.
    return counted(type(statement).__name__.upper(), None if drops_partitions and not rows else rows)


def truncate(execution: Execution, statement: statements.Truncate) -> Result:
    name = execution.table_name(statement.table, statement)
    table_to_change(execution, name, statement, "Cannot truncate a {}")
    change_rows(execution, statements.Delete(statement.table, position=statement.position))
    return done("TRUNCATE TABLE")


def _drops_whole_partitions(table: StoredTable, changes: Changes) -> bool:
    if changes.source or changes.visible or changes.cases[0].action != "delete":
        return False
    if changes.condition != ir.TRUE and not _only_compares(changes.condition):
        return False
    used = (changes.target.columns[symbol] for symbol in symbols_of(changes.condition))
    ids = {field.name: field.field_id for field in table.metadata.schema().fields}
    wanted = {ids.get(column.stored_name or column.name) for column in used}
    return all(
        wanted <= {field.source_id for field in spec.fields if isinstance(field.transform, IdentityTransform)}
        for spec in table.metadata.partition_specs
    )


def _only_compares(condition: ir.Expression) -> bool:
    return isinstance(condition, ir.Call) and all(
        isinstance(part, ir.Symbol)
        or (isinstance(part, ir.Call) and part.operation.name in _COMPARISONS)
        or not (symbols_of(part) or ir.has_subquery(part) or ir.is_random(part))
        for part in condition.walk()
    )


def _apply(execution: Execution, table: StoredTable, branch: str, changes: Changes) -> int:
    if is_direct(changes):
        try:
            if (rows := _apply_directly(execution, table, branch, changes)) is not None:
                return rows
        except TrinoError as error:
            # Spark refuses more repeated matches than Trino does. Nothing has been committed.
            if error.code != ErrorCode.MERGE_TARGET_ROW_MULTIPLE_MATCHES:
                raise
    # Spark tells a MERGE the positions of rows only if it is to write delete files.
    properties = {**table.metadata.properties, "write.merge.mode": "merge-on-read"}
    table = replace(table, metadata=table.metadata.model_copy(update={"properties": properties}))
    with execution.tables.write(table, branch) as write:
        execution.run(lower_changes(precomputed(changes), execution.environment, write.table))
    return _merged_rows(write)


def _apply_directly(execution: Execution, table: StoredTable, branch: str, changes: Changes) -> int | None:
    """None if Spark cannot, which is when a Python function would have to run amid its rewriting of rows."""
    with execution.tables.write(table, branch) as write:
        query = lower_changes(changes, execution.environment, write.table)
        if query.python_functions:
            return None
        found = None if changes.source or _commit_will_tell(table, branch, changes) else _count(execution, changes)
        if found != 0:
            execution.run(query)
    if found is not None:
        return found
    if changes.source:
        return _merged_rows(write)
    return write.added_rows if changes.cases[0].action == "update" else write.deleted_rows - write.added_rows


def _commit_will_tell(table: StoredTable, branch: str, changes: Changes) -> bool:
    """A commit counts the rows of whole files, among them rows that were only copied or were deleted before."""
    if changes.cases[0].action == "update":
        return table.metadata.properties.get("write.update.mode", "merge-on-read").lower() == "merge-on-read"
    return choose_version(table, None if branch == MAIN_BRANCH else branch).total("delete-files") == 0


def _count(execution: Execution, changes: Changes) -> int:
    [batch] = execution.stream(lower(count_of_rows(changes), execution.environment))
    return int(batch.column(0)[0].as_py())


def _merged_rows(write: Write) -> int:
    counts = [summary_number(snapshot, key) for snapshot in write.snapshots for key in _MERGE_COUNTS]
    # Spark turns a MERGE that only inserts into an append, which has no such counts.
    return write.added_rows if None in counts else sum(count or 0 for count in counts)
