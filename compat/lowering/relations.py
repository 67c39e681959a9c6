"""The typed tree as Spark's SELECT statements. Every column goes by its symbol's name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from compat import ir
from compat import plan as p
from compat import types as t
from compat.errors import not_supported
from compat.functions.comparisons import grouping_key
from compat.lowering.expressions import ExpressionWriter
from compat.lowering.json_rows import as_json
from compat.lowering.sizes import max_rows
from compat.lowering.storage import read_column
from compat.spark.literals import literal, null
from compat.spark.sql import Sql, balanced, clause, join, sql, variable
from compat.spark.types import identifier

_MAX_COUNT = 2**31 - 1  # Spark counts LIMIT and OFFSET in 32 bits.
# Past this many cells, Spark reads JSON faster than it parses VALUES.
_MAX_INLINE_CELLS = 200
_NOTHING = Sql(("0 AS unused",))
# Always true. Spark takes it for random, and so merges no condition with it and moves none past it.
_IMPASSABLE = Sql(("spark_partition_id() >= 0",))


@dataclass(frozen=True, slots=True)
class _Select:
    """A SELECT under construction. A node adds its clause if that still comes in order, else starts another."""

    source: Sql
    outputs: Sequence[ir.Symbol]
    where: tuple[Sql, ...] = ()
    items: Sequence[Sql] | None = None
    group_by: Sql | None = None
    tail: tuple[Sql, ...] = ()  # ORDER BY, LIMIT and OFFSET.
    is_joined: bool = False
    hint: p.Hint | None = None

    def text(self) -> Sql:
        items = _names(self.outputs) if self.items is None else self.items
        select = Sql((f"SELECT /*+ {self.hint} */" if self.hint else "SELECT",))
        parts = [clause("{0} {1} FROM {2}", select, join(items) if items else _NOTHING, self.source)]
        if self.where:
            parts.append(clause("WHERE {0}", balanced("AND", self.where)))
        return join([*parts, *([self.group_by] if self.group_by else ()), *self.tail], " ")

    def nested(self) -> "_Select":
        return _Select(clause("({0})", self.text()), self.outputs)

    def unprojected(self) -> "_Select":
        return self if self.items is None and not self.tail else self.nested()

    def bare(self) -> "_Select":
        return self.nested() if self.where else self.unprojected()


def _names(symbols: Sequence[ir.Symbol]) -> list[Sql]:
    return [Sql((symbol.name,)) for symbol in symbols]


def _named(value: Sql, symbol: ir.Symbol) -> Sql:
    return Sql((value, " AS ", symbol.name))


def _aliased(relation: Sql, symbols: Sequence[ir.Symbol]) -> _Select:
    return _Select(clause("{0} AS {1}({2})", relation, variable(), join(_names(symbols) or [variable()])), symbols)


class QueryWriter:
    """Writes the queries of one statement. They take plans that `compat.rewrites.prepare` gave."""

    def __init__(self) -> None:
        self.expressions = ExpressionWriter(self.query)
        self._shared: dict[p.Plan, Sql] = {}
        self._definitions: list[Sql] = []

    def query(self, plan: p.Plan) -> Sql:
        return self._select(plan).text()

    def with_definitions(self, statement: Sql) -> Sql:
        """The statement after the WITH clause for the shared plans written so far."""
        return clause("WITH {0} {1}", join(self._definitions), statement) if self._definitions else statement

    def _select(self, plan: p.Plan) -> _Select:
        match plan:
            case p.Scan():
                return _scan(plan)
            case p.Values():
                return _values(plan)
            case p.Range():
                return _range(plan)
            case p.Reference():
                return _aliased(self._name_of(plan.shared), plan.symbols)
            case p.Union():
                branches = (clause("({0})", self.query(source)) for source in plan.inputs)
                return _aliased(clause("({0})", _union(list(branches))), plan.symbols)
            case p.Join():
                return self._join(plan)
            case p.Sort():
                return self._sort(plan)
            case p.Barrier():
                return replace(self._select(plan.source).nested(), where=(_IMPASSABLE,)).nested()
            case p.Hinted():
                source = self._select(plan.source)
                # A hint applies before its SELECT is sorted, and to the whole of it.
                return replace(source.nested() if source.tail else source, hint=plan.hint).nested()
            case p.Unary():
                return self._unary(plan, self._select(plan.source).unprojected())
        raise TypeError(plan)

    def _name_of(self, shared: p.Plan) -> Sql:
        if shared not in self._shared:
            self._shared[shared] = variable()
            self._definitions.append(clause("{0} AS ({1})", self._shared[shared], self.query(shared)))
        return self._shared[shared]

    def _unary(self, plan: p.Unary, source: _Select) -> _Select:
        value = self.expressions.value
        match plan:
            case p.Filter():
                return replace(source, where=(*source.where, value(plan.predicate)))
            case p.Project():
                items = [
                    value(each) if each == symbol else _named(value(each), symbol)
                    for symbol, each in plan.columns.items()
                ]
            case p.Window():
                items = _names(plan.source.outputs) + [
                    _named(value(call), symbol) for symbol, call in plan.calls.items()
                ]
            case p.Unnest():
                explode = "posexplode_outer({0}) AS ({1})" if plan.is_outer else "posexplode({0}) AS ({1})"
                items = [
                    *_names(plan.source.outputs),
                    clause(explode, value(plan.array), join(_names([plan.index, plan.element]))),
                ]
            case p.Aggregate():
                return self._aggregate(plan, source)
        return replace(source, items=items, outputs=plan.outputs)

    def _aggregate(self, plan: p.Aggregate, source: _Select) -> _Select:
        values = list(map(self.expressions.value, plan.keys))
        keys = list(map(grouping_key, values))
        items = [
            value if key is value else _named(sql("first({0})", value), symbol)
            for symbol, value, key in zip(plan.keys, values, keys, strict=True)
        ]
        items += (_named(self.expressions.value(call), symbol) for symbol, call in plan.calls.items())
        group_by = clause("GROUP BY {0}", join(keys)) if keys else None
        return replace(source, items=items or [clause("count(1) AS unused")], outputs=plan.outputs, group_by=group_by)

    def _join(self, plan: p.Join) -> _Select:
        left, right = self._select(plan.left).bare(), self._select(plan.right).bare()
        right = right.nested() if right.is_joined else right
        condition = self.expressions.value(plan.condition)
        joined = Sql((left.source, f" {plan.kind.upper()} JOIN ", right.source, " ON ", condition))
        return _Select(joined, plan.outputs, is_joined=True)

    def _sort(self, plan: p.Sort) -> _Select:
        source = self._select(plan.source)
        source = source.nested() if source.tail or source.group_by else source
        if plan.offset > _MAX_COUNT:
            raise not_supported(f"OFFSET beyond {_MAX_COUNT}")
        tail = [self.expressions.order_by(plan.keys)] if plan.keys else []
        if plan.limit is not None and plan.limit + plan.offset <= _MAX_COUNT:
            tail.append(clause("LIMIT {0}", plan.limit))
        elif (
            plan.limit is not None
            and (max_rows(plan.source) or math.inf) > plan.limit + plan.offset
            and plan.limit < 2**53
        ):
            raise not_supported(f"LIMIT beyond {_MAX_COUNT} on so many rows")
        if plan.offset:
            tail.append(clause("OFFSET {0}", plan.offset))
        return replace(source, tail=tuple(tail))


def _union(branches: Sequence[Sql]) -> Sql:
    """A shallow tree, since Spark recurses over a chain."""
    if len(branches) <= 16:
        return join(branches, " UNION ALL ")
    middle = len(branches) // 2
    return clause("({0}) UNION ALL ({1})", _union(branches[:middle]), _union(branches[middle:]))


def _scan(scan: p.Scan) -> _Select:
    assert isinstance(scan.table.source, tuple)
    items = [_named(read_column(column), symbol) for symbol, column in scan.columns.items()]
    # Nested at once, so that a stored column that is named like a symbol cannot be taken for it.
    return _Select(identifier(*scan.table.source), scan.outputs, items=items).nested()


def _range(plan: p.Range) -> _Select:
    numbers = plan.numbers
    if not -(2**63) <= numbers.stop < 2**63:
        raise not_supported("A sequence that ends at the limit of bigint")
    bounds = (literal(number, t.BIGINT) for number in (numbers.start, numbers.stop, numbers.step))
    return _aliased(clause("range({0})", join(bounds)), plan.outputs)


def _values(plan: p.Values) -> _Select:
    types = [symbol.type for symbol in plan.symbols]
    if not plan.rows:
        empty = clause("(SELECT * FROM VALUES ({0}) LIMIT 0)", join(map(null, types or [t.INTEGER])))
        return _aliased(empty, plan.symbols)
    if len(plan.rows) * len(types) > _MAX_INLINE_CELLS and (packed := as_json(types, plan.rows)):
        relation, values = packed
        return _Select(relation, plan.symbols, items=list(map(_named, values, plan.symbols))).nested()
    rows = (clause("({0})", join(map(literal, row, types)) if types else 0) for row in plan.rows)
    return _aliased(clause("(VALUES {0})", join(rows)), plan.symbols)
