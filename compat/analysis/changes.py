"""UPDATE, DELETE and MERGE, all as one form: cases that apply to the rows that a condition finds."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal as OneOf
from typing import cast

from compat import ir
from compat import types as t
from compat.analysis.analyzer import Analyzer
from compat.analysis.expressions import Expressions, mismatch
from compat.analysis.protection import (
    Row,
    check_reads,
    checking_tables_on_failure,
    names_among,
    refusing_hidden,
    restricted,
)
from compat.analysis.relations import analyze_relation, join_on
from compat.analysis.scope import Relation
from compat.analysis.tables import named_columns, scan
from compat.analysis.writes import checked, is_assignable
from compat.context import Column, Protection, Table
from compat.errors import ErrorCode, TrinoError
from compat.functions import forms
from compat.functions.casts import coerce
from compat.functions.resolution import aggregation, apply
from compat.plan import (
    ONE_ROW,
    Aggregate,
    Filter,
    OutputColumn,
    Plan,
    Project,
    QueryPlan,
    Scan,
    Symbols,
    Window,
    extend,
    project,
    renamed,
    symbols_of,
)
from compat.rewrites.leakproof import is_leakproof
from compat.syntax import nodes, statements

Statement = statements.Update | statements.Delete | statements.Merge

# Together they identify a row.
_FILE = Column("$file", t.VARCHAR, hidden=True, stored_name="_file")
_POSITION = Column("$position", t.BIGINT, hidden=True, stored_name="_pos")
_NO_CASE = -1


@dataclass(frozen=True, slots=True)
class Case:
    action: OneOf["update", "delete", "insert"]
    condition: ir.Expression
    values: Mapping[Column, ir.Expression]


@dataclass(frozen=True, slots=True)
class Visible:
    """A target that has filters or masks. `rows` are those of `located` that the user sees, with masked values too."""

    located: Scan
    rows: Plan
    # Gives its second argument, or fails if the user could not see the row.
    refusing_hidden: Callable[[Row, ir.Expression], ir.Expression]


@dataclass(frozen=True, slots=True)
class Changes:
    """The first case that fits applies. An insert is for a row of `source` that `condition` matches with none."""

    target: Scan
    source: Plan | None
    condition: ir.Expression
    cases: tuple[Case, ...]
    symbols: Symbols
    visible: Visible | None = None

    @property
    def expressions(self) -> Iterator[ir.Expression]:
        yield self.condition
        for case in self.cases:
            yield from (case.condition, *case.values.values())


def analyze_changes(analyzer: Analyzer, table: Table, statement: Statement) -> Changes:
    target, protection, visible = scan(table, analyzer.symbols), table.protection, None
    stored = target.plan
    assert isinstance(stored, Scan)
    if protection and (protection.filters or protection.masks):
        located = _located(stored, analyzer.symbols)
        target = restricted(analyzer, Relation(located, target.fields), protection)
        visible = Visible(located, target.plan, partial(refusing_hidden, analyzer, protection))
    with checking_tables_on_failure(analyzer):
        changes = _changes(analyzer, stored, target, statement)
    if protection:
        _check_target(protection, target, changes)
    if analyzer.reads:
        check_reads(analyzer, project(changes.source or ONE_ROW, list(changes.expressions), analyzer.symbols))
    return replace(changes, visible=visible)


def _check_target(protection: Protection, target: Relation, changes: Changes) -> None:
    if used := names_among(target.fields, frozenset().union(*map(symbols_of, changes.expressions))):
        protection.check_columns(used)
    for column in (column for case in changes.cases if case.action == "update" for column in case.values):
        if column.name in protection.masks:
            reason = f"Access Denied: Cannot update masked column {column.name} in table {protection.name}"
            raise TrinoError(ErrorCode.PERMISSION_DENIED, reason)


def _located(target: Scan, symbols: Symbols) -> Scan:
    """With a row's file and position as its last two columns."""
    return Scan(target.table, {**target.columns, symbols.new(t.VARCHAR): _FILE, symbols.new(t.BIGINT): _POSITION})


def _changes(analyzer: Analyzer, stored: Scan, target: Relation, statement: Statement) -> Changes:
    columns = {column.name: column for column in stored.table.columns if not column.hidden}
    if isinstance(statement, statements.Merge):
        source = analyze_relation(analyzer, statement.source, analyzer.scope)
        fields = (named_columns(target, statement.alias, None) if statement.alias else target).fields
        context = Expressions(analyzer, analyzer.scope.nested(fields + source.fields))
        condition = context.predicate(statement.on, "The MERGE predicate")
        cases = tuple(_merge_case(context, columns, case, statement) for case in statement.cases)
        return Changes(stored, source.plan, condition, cases, analyzer.symbols)
    context = Expressions(analyzer, analyzer.scope.nested(target.fields))
    condition = context.predicate(statement.where, "WHERE clause") if statement.where else ir.TRUE
    case = Case("delete", ir.TRUE, {})
    if isinstance(statement, statements.Update):
        case = Case("update", ir.TRUE, _assigned(context, columns, statement.assignments, "UPDATE", statement))
    return Changes(stored, None, condition, (case,), analyzer.symbols)


def _merge_case(
    context: Expressions,
    columns: Mapping[str, Column],
    node: statements.MergeUpdate | statements.MergeDelete | statements.MergeInsert,
    merge: statements.Merge,
) -> Case:
    condition = context.predicate(node.condition, "WHERE clause predicate") if node.condition else ir.TRUE
    if isinstance(node, statements.MergeDelete):
        return Case("delete", condition, {})
    if isinstance(node, statements.MergeUpdate):
        return Case("update", condition, _assigned(context, columns, node.assignments, "MERGE", merge))
    names = node.columns or tuple(map(nodes.Identifier, columns))
    if len(names) != len(node.values):
        reason = f"Number of merge columns ({len(names)}) isn't equal to number of expressions ({len(node.values)})"
        raise mismatch(reason, node)
    omitted = {column: checked(ir.Literal(column.type, column.default), column) for column in columns.values()}
    assignments = list(map(statements.Assignment, names, node.values))
    return Case("insert", condition, omitted | _assigned(context, columns, assignments, "MERGE", merge))


def _assigned(
    context: Expressions,
    columns: Mapping[str, Column],
    assignments: Sequence[statements.Assignment],
    verb: str,
    statement: Statement,
) -> dict[Column, ir.Expression]:
    values: dict[Column, ir.Expression] = {}
    for assignment in assignments:
        name, position = assignment.column.name, assignment.column.position
        if name not in columns:
            reason = f"Merge column name does not exist in target table: {name}"
            if verb == "UPDATE":
                reason = f"The UPDATE SET target column {name} doesn't exist"
            raise TrinoError(ErrorCode.COLUMN_NOT_FOUND, reason, position)
        if columns[name] in values:
            reason = f"{verb.capitalize()} column name is specified more than once: {name}"
            raise TrinoError(ErrorCode.DUPLICATE_COLUMN_NAME, reason, position)
        values[columns[name]] = context.scalar(assignment.value, f"{verb} SET expression")
    if not all(is_assignable(value.type, column.type) for column, value in values.items()):
        wanted, given = (", ".join(str(each.type) for each in side) for side in (values, values.values()))
        reason = f"{verb} table column types don't match SET expressions: Table: [{wanted}], Expressions: [{given}]"
        raise mismatch(reason, statement)
    code = ErrorCode.INVALID_ARGUMENTS if verb == "UPDATE" else ErrorCode.CONSTRAINT_VIOLATION
    return {column: checked(coerce(value, column.type), column, code) for column, value in values.items()}


def count_of_rows(changes: Changes) -> QueryPlan:
    """How many rows an UPDATE or a DELETE finds."""
    count = {changes.symbols.new(t.BIGINT): aggregation("count")}
    return _as_query(Aggregate(Filter(changes.target, changes.condition), (), count), changes.symbols)


def changed_rows(changes: Changes) -> QueryPlan:
    """The query that finds what to change."""
    source = precomputed(changes).source
    assert source is not None
    return _as_query(source, changes.symbols)


def _as_query(plan: Plan, symbols: Symbols) -> QueryPlan:
    return QueryPlan(plan, tuple(OutputColumn(None, symbol.type) for symbol in plan.outputs), symbols)


def precomputed(changes: Changes) -> Changes:
    """The same changes, worked out by an ordinary query and then matched with their rows by file and position.

    That reads the table twice, but leaves only comparisons and plain columns in the statement that writes.
    """
    symbols = changes.symbols
    visible, number = changes.visible, symbols.new(t.INTEGER)
    located = visible.located if visible else _located(changes.target, symbols)
    file, position = located.outputs[-2:]
    rows = _with_case_numbers(changes, visible.rows if visible else located, file, position, number)

    outputs: dict[ir.Symbol, ir.Expression] = {symbol: symbol for symbol in (file, position, number)}
    cases = []
    for index, case in enumerate(changes.cases):
        is_chosen = apply("$equal", number, ir.Literal(t.INTEGER, index))
        values = {column: symbols.new(column.type) for column in case.values}
        for column, value in case.values.items():
            is_only = len(changes.cases) == 1
            outputs[values[column]] = value if is_only else forms.case(is_chosen, value, ir.Literal(value.type, None))
        cases.append(Case(case.action, is_chosen, values))

    again = dict(zip(located.outputs, symbols.like(located.outputs), strict=True))
    same_row = [apply("$equal", again[part], part) for part in (file, position)]
    # These let Iceberg skip files, and ignore what other writers do to those.
    filters = [
        renamed(term, again)
        for term in ir.conjuncts(changes.condition)
        if symbols_of(term) <= again.keys() and not (ir.has_subquery(term) or ir.is_random(term) or ir.can_fail(term))
        # They are tested on hidden rows too.
        if visible is None or is_leakproof(term)
    ]
    source = Project(rows, outputs)
    if visible:
        source = _refusing_hidden_rows(visible, source, cases, number, symbols)
    return replace(
        changes,
        target=Scan(located.table, {again[symbol]: column for symbol, column in located.columns.items()}),
        source=source,
        condition=forms.all_of([*same_row, *filters]),
        cases=tuple(cases),
    )


def _refusing_hidden_rows(
    visible: Visible, source: Project, cases: list[Case], number: ir.Symbol, symbols: Symbols
) -> Project:
    """`source`, failing where a case would leave a row that the user cannot see."""
    old = {column.name: symbol for symbol, column in visible.located.columns.items() if not column.hidden}
    unchecked = symbols.new(number.type)
    values = {symbol: value for symbol, value in source.columns.items() if symbol != number}
    rows = Project(source.source, {**values, unchecked: number, **{symbol: symbol for symbol in old.values()}})
    checked_number: ir.Expression = unchecked
    for case in cases:
        if case.action != "delete":
            new = old | {column.name: cast(ir.Symbol, symbol) for column, symbol in case.values.items()}
            is_chosen = renamed(case.condition, {number: unchecked})
            checked_number = forms.case(is_chosen, visible.refusing_hidden(new, unchecked), checked_number)
    return Project(rows, {**{symbol: symbol for symbol in values}, number: checked_number})


def _with_case_numbers(changes: Changes, target: Plan, file: ir.Symbol, position: ir.Symbol, number: ir.Symbol) -> Plan:
    """The rows to which a case applies."""
    if changes.source is None:
        return extend(Filter(target, changes.condition), {number: ir.Literal(t.INTEGER, 0)})

    def first_fitting(inserts: bool) -> ir.Expression:
        branches = [
            operand
            for index, case in enumerate(changes.cases)
            if (case.action == "insert") == inserts
            for operand in (case.condition, ir.Literal(t.INTEGER, index))
        ]
        return forms.case(*branches, no_case) if branches else no_case

    no_case, is_new = ir.Literal(t.INTEGER, _NO_CASE), forms.is_null(file)
    has_inserts = any(case.action == "insert" for case in changes.cases)
    rows = join_on("left" if has_inserts else "inner", changes.source, target, changes.condition, changes.symbols)
    fitting, matches = changes.symbols.new(t.INTEGER), changes.symbols.new(t.BIGINT)
    rows = extend(rows, {fitting: forms.case(is_new, first_fitting(True), first_fitting(False))})
    # Trino objects only if two source rows lead a target row to the same case, or both to none.
    count = ir.Windowed(t.BIGINT, aggregation("count", file), (file, position, fitting), (), ir.Frame())
    reason = "One MERGE target table row matched more than one source row"
    failure = forms.failure(t.INTEGER, ErrorCode.MERGE_TARGET_ROW_MULTIPLE_MATCHES, reason)
    is_repeated = apply("$less", ir.Literal(t.BIGINT, 1), matches)
    rows = extend(Window(rows, {matches: count}), {number: forms.case(is_repeated, failure, fitting)})
    return Filter(rows, apply("$less", no_case, number))
