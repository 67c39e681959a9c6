"""The typed relational tree. Analysis builds it, rewrites work on it and lowering prints it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal as OneOf
from typing import cast

from compat import ir
from compat.context import Column, Table, TableName
from compat.ir import Expression, Symbol
from compat.lazy import cached_property
from compat.types import Type

OnPlan = Callable[["Plan"], "Plan"]
OnExpression = Callable[[Expression], Expression]


class Symbols:
    """Hands out the columns of one statement."""

    def __init__(self) -> None:
        self._numbers = count()

    def new(self, type_: Type) -> Symbol:
        return Symbol(type_, f"c{next(self._numbers)}")

    def like(self, expressions: Iterable[Expression]) -> tuple[Symbol, ...]:
        return tuple(self.new(expression.type) for expression in expressions)


@dataclass(frozen=True, eq=False)
class Plan:
    def _outputs(self) -> tuple[Symbol, ...]:
        raise NotImplementedError

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        """This node over other sources, with other expressions."""
        return self

    @cached_property
    def outputs(self) -> tuple[Symbol, ...]:
        return self._outputs()

    @cached_property
    def _parts(self) -> tuple[list[Plan], list[Expression]]:
        sources: list[Plan] = []
        expressions: list[Expression] = []

        def note_source(source: Plan) -> Plan:
            sources.append(source)
            return source

        def note_expression(expression: Expression) -> Expression:
            expressions.append(expression)
            return expression

        self.rebuild(note_source, note_expression)
        return sources, expressions

    @property
    def sources(self) -> Sequence[Plan]:
        return self._parts[0]

    @property
    def expressions(self) -> Sequence[Expression]:
        return self._parts[1]

    @cached_property
    def subqueries(self) -> list[ir.Subquery]:
        return [part for root in self.expressions for part in root.walk() if isinstance(part, ir.Subquery)]

    @cached_property
    def used_symbols(self) -> frozenset[Symbol]:
        """The columns that this node's own expressions read."""
        return frozenset().union(*map(symbols_of, self.expressions))

    @cached_property
    def free_symbols(self) -> frozenset[Symbol]:
        """The columns of enclosing queries that this plan reads."""
        used = self.used_symbols.union(*(source.free_symbols for source in self.sources))
        return used.difference(*(source.outputs for source in self.sources)) if used else used

    def with_sources(self, on_source: OnPlan) -> Plan:
        return self.rebuild(on_source, lambda expression: expression)

    def walk(self) -> Iterator[Plan]:
        """Every node once, those of subqueries and shared plans too."""
        seen: set[Plan] = set()
        pending: list[Plan] = [self]
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                pending += node.sources
                pending += (subquery.plan for subquery in node.subqueries)
                if isinstance(node, Reference):
                    pending.append(node.shared)


@dataclass(frozen=True, eq=False)
class Scan(Plan):
    table: Table
    columns: Mapping[Symbol, Column]

    def _outputs(self) -> tuple[Symbol, ...]:
        return tuple(self.columns)


@dataclass(frozen=True, eq=False)
class Values(Plan):
    """Rows of values as `compat.spark.literals.literal` takes them."""

    symbols: tuple[Symbol, ...]
    rows: Sequence[Sequence[object]]

    def _outputs(self) -> tuple[Symbol, ...]:
        return self.symbols


ONE_ROW = Values((), ((),))


@dataclass(frozen=True, eq=False)
class Range(Plan):
    symbol: Symbol
    numbers: range

    def _outputs(self) -> tuple[Symbol, ...]:
        return (self.symbol,)


@dataclass(frozen=True, eq=False)
class Reference(Plan):
    """One use of a plan that is written once, however often it is used. That plan is never correlated."""

    shared: Plan
    symbols: tuple[Symbol, ...]

    def _outputs(self) -> tuple[Symbol, ...]:
        return self.symbols


@dataclass(frozen=True, eq=False)
class Unary(Plan):
    source: Plan

    def _outputs(self) -> tuple[Symbol, ...]:
        return self.source.outputs


@dataclass(frozen=True, eq=False)
class Filter(Unary):
    """Only filters and projections hold subqueries."""

    predicate: Expression

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Filter(on_source(self.source), on_expression(self.predicate))


@dataclass(frozen=True, eq=False)
class Barrier(Unary):
    """Gives the rows of `source`, which hides some from the user. Nothing above may be evaluated beneath it.

    Only `compat.rewrites.barriers` takes conditions through.
    """

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Barrier(on_source(self.source))


@dataclass(frozen=True, eq=False)
class Project(Unary):
    columns: Mapping[Symbol, Expression]

    def _outputs(self) -> tuple[Symbol, ...]:
        return tuple(self.columns)

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Project(on_source(self.source), {symbol: on_expression(value) for symbol, value in self.columns.items()})


@dataclass(frozen=True, eq=False)
class Aggregate(Unary):
    """With no keys it gives one row, even of no input."""

    keys: tuple[Symbol, ...]
    calls: Mapping[Symbol, ir.Aggregation]

    def _outputs(self) -> tuple[Symbol, ...]:
        return (*self.keys, *self.calls)

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        keys = tuple(cast(Symbol, on_expression(key)) for key in self.keys)
        calls = {symbol: cast(ir.Aggregation, on_expression(call)) for symbol, call in self.calls.items()}
        return Aggregate(on_source(self.source), keys, calls)


@dataclass(frozen=True, eq=False)
class Window(Unary):
    calls: Mapping[Symbol, ir.Windowed]

    def _outputs(self) -> tuple[Symbol, ...]:
        return (*self.source.outputs, *self.calls)

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        calls = {symbol: cast(ir.Windowed, on_expression(call)) for symbol, call in self.calls.items()}
        return Window(on_source(self.source), calls)


@dataclass(frozen=True, eq=False)
class Unnest(Unary):
    """A row for each element. `index` counts from 0. If `is_outer`, an empty or NULL array gives a row of NULLs."""

    array: Expression
    element: Symbol
    index: Symbol
    is_outer: bool = False

    def _outputs(self) -> tuple[Symbol, ...]:
        return (*self.source.outputs, self.index, self.element)

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return replace(self, source=on_source(self.source), array=on_expression(self.array))


@dataclass(frozen=True, eq=False)
class Sort(Unary):
    """Sorts if there are `keys`, then skips `offset` rows and keeps `limit`."""

    keys: tuple[ir.SortKey, ...]
    limit: int | None = None
    offset: int = 0

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        keys = ir.with_sort_values(self.keys, (on_expression(key.value) for key in self.keys))
        return replace(self, source=on_source(self.source), keys=keys)


Hint = OneOf["BROADCAST", "SHUFFLE_HASH", "COALESCE(1)", "REPARTITION(1)"]


@dataclass(frozen=True, eq=False)
class Hinted(Unary):
    """Gives the rows of `source`, and tells Spark how to bring them to the node above."""

    hint: Hint

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Hinted(on_source(self.source), self.hint)


JoinKind = OneOf["inner", "left", "right", "full", "semi", "anti"]


@dataclass(frozen=True, eq=False)
class Join(Plan):
    """It is lateral if `right` reads columns of `left`."""

    kind: JoinKind
    left: Plan
    right: Plan
    condition: Expression = ir.TRUE

    @property
    def only_filters(self) -> bool:
        """Whether it gives rows of `left` alone. Only `compat.planning` makes such joins."""
        return self.kind in ("semi", "anti")

    def _outputs(self) -> tuple[Symbol, ...]:
        return self.left.outputs if self.only_filters else (*self.left.outputs, *self.right.outputs)

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Join(self.kind, on_source(self.left), on_source(self.right), on_expression(self.condition))


@dataclass(frozen=True, eq=False)
class Union(Plan):
    """UNION ALL, by position."""

    inputs: tuple[Plan, ...]
    symbols: tuple[Symbol, ...]

    def _outputs(self) -> tuple[Symbol, ...]:
        return self.symbols

    def rebuild(self, on_source: OnPlan, on_expression: OnExpression) -> Plan:
        return Union(tuple(map(on_source, self.inputs)), self.symbols)


@dataclass(frozen=True, slots=True)
class OutputColumn:
    name: str | None
    type: Type
    origin: tuple[TableName, str] | None = None
    aliased: bool = False


@dataclass(frozen=True, slots=True)
class QueryPlan:
    """An analysed query. `columns` describe the outputs of `root`, in order."""

    root: Plan
    columns: tuple[OutputColumn, ...]
    symbols: Symbols


def symbols_of(expression: Expression) -> frozenset[Symbol]:
    """The columns that an expression reads, in its subqueries too."""
    if isinstance(expression, Symbol):
        return frozenset((expression,))
    used: set[Symbol] = set()
    parameters: set[Symbol] = set()
    for part in expression.walk():
        if isinstance(part, Symbol):
            used.add(part)
        elif isinstance(part, ir.Subquery):
            used |= part.plan.free_symbols
        elif isinstance(part, ir.Lambda):
            parameters.update(part.parameters)
    return frozenset(used - parameters)


def substituted(expression: Expression, values: Mapping[Symbol, Expression]) -> Expression:
    """For an expression without subqueries."""
    return expression.rewrite(lambda part: values.get(part) if isinstance(part, Symbol) else None)


def renamed(expression: Expression, names: Mapping[Symbol, Symbol]) -> Expression:
    """The expression reading other columns, in its subqueries too."""

    def substitute(part: Expression) -> Expression | None:
        if isinstance(part, ir.Subquery):
            values = tuple(renamed(value, names) for value in part.values)
            return ir.Subquery(part.type, part.kind, renamed_plan(part.plan, names), values)
        return names.get(part) if isinstance(part, Symbol) else None

    return expression.rewrite(substitute)


def renamed_plan(plan: Plan, names: Mapping[Symbol, Symbol]) -> Plan:
    """The plan reading other columns of the queries that enclose it."""
    if plan.free_symbols.isdisjoint(names):
        return plan
    return plan.rebuild(lambda source: renamed_plan(source, names), lambda expression: renamed(expression, names))


def extend(source: Plan, columns: Mapping[Symbol, Expression]) -> Plan:
    """`source` with more columns."""
    return Project(source, {**{symbol: symbol for symbol in source.outputs}, **columns}) if columns else source


def keep(source: Plan, symbols: Sequence[Symbol]) -> Plan:
    return source if source.outputs == tuple(symbols) else Project(source, {symbol: symbol for symbol in symbols})


def project(source: Plan, values: Sequence[Expression], symbols: Symbols) -> Plan:
    return Project(source, dict(zip(symbols.like(values), values, strict=True)))


class Precomputed:
    """Collects expressions that a node cannot hold, to be computed beneath it."""

    def __init__(self, source: Plan, symbols: Symbols) -> None:
        self._source = source
        self._symbols = symbols
        self._available = set(source.outputs)
        self._columns: dict[Symbol, Expression] = {}
        self._known: dict[Expression, Symbol] = {}

    def symbol(self, value: Expression) -> Symbol:
        if isinstance(value, Symbol) and value in self._available:
            return value
        if value not in self._known or ir.is_random(value):
            self._known[value] = self._symbols.new(value.type)
            self._columns[self._known[value]] = value
        return self._known[value]

    def operand(self, value: Expression) -> Expression:
        """A symbol, unless the value is a constant or a lambda, which rules want to see."""
        return value if isinstance(value, ir.Lambda) or ir.is_constant(value) else self.symbol(value)

    def plan(self) -> Plan:
        return extend(self._source, self._columns)
