"""Which stored columns each written column comes from, read off the typed tree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from compat import ir
from compat.analysis.changes import Changes
from compat.context import Column, TableName
from compat.plan import Aggregate, Filter, Join, Plan, Project, QueryPlan, Reference, Scan, Sort, Union, Unnest, Window


class Derivation(IntEnum):
    """Along a path, the greatest counts."""

    IDENTITY = 0
    TRANSFORMATION = 1
    AGGREGATION = 2


class Origin(NamedTuple):
    table: TableName
    column: str


@dataclass(frozen=True, slots=True)
class Lineage:
    columns: Sequence[Column]  # All of the table or view that is written.
    scanned: Mapping[TableName, Sequence[Column]]
    values: Mapping[str, set[tuple[Origin, Derivation]]]  # By the name of each column that is given a value.
    influences: Mapping[str, set[Origin]]  # What chose or ordered rows: by FILTER, JOIN, GROUP_BY, SORT and WINDOW.


def lineage_of_query(plan: QueryPlan, names: Sequence[str], columns: Sequence[Column]) -> Lineage:
    """The query's columns are written to `names`."""
    graph = _Graph()
    graph.add(plan.root)
    return graph.lineage(columns, {name: [symbol] for name, symbol in zip(names, plan.root.outputs, strict=True)})


def lineage_of_changes(changes: Changes) -> Lineage:
    graph = _Graph()
    subqueries = (part for root in changes.expressions for part in root.walk() if isinstance(part, ir.Subquery))
    for plan in (changes.target, changes.source, *(subquery.plan for subquery in subqueries)):
        if plan:
            graph.add(plan)
    graph.influences["JOIN" if changes.source else "FILTER"].append(changes.condition)
    values: dict[str, list[ir.Expression]] = defaultdict(list)
    for case in changes.cases:
        graph.influences["FILTER"].append(case.condition)
        for column, value in case.values.items():
            values[column.name].append(value)
    return graph.lineage(changes.target.table.columns, values)


class _Graph:
    """Each symbol, and the expressions that define it. A symbol is unique in its statement, so one map serves."""

    def __init__(self) -> None:
        self.influences: dict[str, list[ir.Expression]] = defaultdict(list)
        self._scanned: dict[TableName, Sequence[Column]] = {}
        self._stored: dict[ir.Symbol, Origin] = {}
        self._inputs: dict[ir.Symbol, set[tuple[ir.Symbol, Derivation]]] = defaultdict(set)

    def add(self, root: Plan) -> None:
        for node in root.walk():
            self._add_node(node)

    def _add_node(self, node: Plan) -> None:
        match node:
            case Scan():
                self._scanned[node.table.name] = node.table.columns
                self._stored |= {symbol: Origin(node.table.name, each.name) for symbol, each in node.columns.items()}
            case Project():
                self._define(node.columns.items(), Derivation.IDENTITY)
            case Reference():
                self._define(zip(node.symbols, node.shared.outputs, strict=True), Derivation.IDENTITY)
            case Union():
                for source in node.inputs:
                    self._define(zip(node.symbols, source.outputs, strict=True), Derivation.IDENTITY)
            case Unnest():
                self._define([(node.element, node.array), (node.index, node.array)], Derivation.TRANSFORMATION)
            case Aggregate():
                for symbol, call in node.calls.items():
                    self._define_aggregation(symbol, call)
                self.influences["GROUP_BY"] += node.keys
            case Window():
                for symbol, window in node.calls.items():
                    self._define_aggregation(symbol, window.call)
                    self.influences["WINDOW"] += [*window.partition_by, *(key.value for key in window.order_by)]
            case Filter():
                self.influences["FILTER"].append(node.predicate)
            case Join():
                self.influences["JOIN"].append(node.condition)
            case Sort():
                self.influences["SORT"] += [key.value for key in node.keys]

    def _define_aggregation(self, symbol: ir.Symbol, call: ir.Aggregation) -> None:
        self._define([(symbol, argument) for argument in call.arguments], Derivation.AGGREGATION)
        self.influences["FILTER"].append(call.filter)
        self.influences["SORT"] += [key.value for key in call.order_by]

    def _define(self, definitions: Iterable[tuple[ir.Symbol, ir.Expression]], least: Derivation) -> None:
        for symbol, value in definitions:
            self._inputs[symbol].update((read, max(least, derivation)) for read, derivation in _reads(value))

    def lineage(self, columns: Sequence[Column], values: Mapping[str, Sequence[ir.Expression]]) -> Lineage:
        influences = {kind: {origin for origin, _ in self._origins(used)} for kind, used in self.influences.items()}
        origins = {name: self._origins(expressions) for name, expressions in values.items()}
        return Lineage(columns, self._scanned, origins, {kind: used for kind, used in influences.items() if used})

    def _origins(self, expressions: Iterable[ir.Expression]) -> set[tuple[Origin, Derivation]]:
        pending = [read for expression in expressions for read in _reads(expression)]
        seen: set[tuple[ir.Symbol, Derivation]] = set()
        while pending:
            if (read := pending.pop()) not in seen:
                seen.add(read)
                pending += ((symbol, max(read[1], derivation)) for symbol, derivation in self._inputs[read[0]])
        return {(self._stored[symbol], derivation) for symbol, derivation in seen if symbol in self._stored}


def _reads(expression: ir.Expression) -> Iterator[tuple[ir.Symbol, Derivation]]:
    # Storing a varchar(25) as a varchar changes nothing.
    while ir.is_call(expression, "$cast") and expression.type.base == expression.children[0].type.base:
        expression = expression.children[0]
    derivation = Derivation.IDENTITY if isinstance(expression, ir.Symbol) else Derivation.TRANSFORMATION
    for part in expression.walk():
        if isinstance(part, ir.Symbol):
            yield part, derivation
        elif isinstance(part, ir.Subquery) and part.kind != "exists":
            yield from ((symbol, derivation) for symbol in part.plan.outputs)
