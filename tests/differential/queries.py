"""Random queries whose answers are fully determined.

Every relation has the columns `k` (a small number), `x` and `y`, so that any operator can be put on any other.
"""

import re
from itertools import count
from typing import NamedTuple

from tests.differential.edges import POOLS
from tests.differential.verdicts import opaque

_ORDERED = ["few", "long", "wide", "single", "price", "fine", "text", "bytes", "day", "moment", "instant", "flag"]
_NESTED = ["longs", "wides", "counts", "record"]
COMPARISONS = ["=", "=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]
_COUNTS = ["count(*)", "count(x)", "count(y)", "sum(k)", "min(k)", "max(k)", "count_if(k > 1)", "bitwise_or_agg(k)"]
_AGGREGATES = [
    *_COUNTS,
    *("min(x)", "max(x)", "avg(k)", "bool_and(k > 0)", "bool_or(x IS NULL)", "avg(CAST(k AS decimal(5, 2)))"),
    *("sum(k * 0.25e0)", "round(var_samp(k), 6)", "round(stddev_pop(k), 6)", "max(k, 2)", "min_by(k, k)"),
    *("histogram(k)", "bitwise_xor_agg(k)", "round(covar_pop(k, k * k), 6)", "max_by(x, x)", "sum(k * 1.5)"),
]
_GROUPED_ONLY = [
    *("count(DISTINCT x)", "count(DISTINCT y)", "sum(DISTINCT k)", "array_agg(x ORDER BY x DESC)"),
    *("array_agg(k ORDER BY x NULLS FIRST, k)", "array_agg(DISTINCT k ORDER BY k)"),
    "listagg(CAST(k AS varchar), ',') WITHIN GROUP (ORDER BY k DESC)",
]
_GROUPINGS = ["k, x", "ROLLUP (k, x)", "CUBE (k, x)", "GROUPING SETS ((k), (x), (), (k))", "k, ROLLUP (x)"]
_BOUNDS = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW", "1 FOLLOWING", "UNBOUNDED FOLLOWING"]
_CONSTANT = re.compile("«(.*?)»", re.DOTALL)


def marked(constant):
    return f"«{constant}»"


class Query(NamedTuple):
    text: str  # The constants of its conditions are `marked`.
    parts: tuple = ()
    is_ordered: bool = False

    @property
    def sql(self):
        return _CONSTANT.sub(lambda found: found[1], self.text)

    @property
    def unoptimised(self):
        return _CONSTANT.sub(lambda found: opaque(found[1]), self.text)


class Queries:
    def __init__(self, random):
        self._random = random
        self._pick = random.choice

    def case(self):
        self._aliases = count()
        is_nested = self._random.random() < 0.2
        self._pools = {"k": "few", "x": self._pick(_ORDERED), "y": self._pick(_NESTED if is_nested else _ORDERED)}
        self._sortable = ["k", "x"] if is_nested else ["k", "x", "y"]
        ending = self._pick([self._relation, self._aggregated, self._windowed, self._with_subquery, self._sorted])
        return ending(self._pick([0, 1, 1, 2]))

    def _relation(self, depth):
        if depth < 0 or (depth == 0 and self._random.random() < 0.6):
            return self._scan()
        operators = [self._filtered, self._joined, self._joined, self._combined, self._grouped, self._lateral]
        operators += [self._unnested, self._shared] + [self._limited] * ("y" in self._sortable)
        return self._pick(operators)(depth - 1)

    def _scan(self):
        columns = {name: f"{pool}{self._random.randint(1, 2)}" for name, pool in self._pools.items()}
        items = ", ".join(f"{column} {name}" for name, column in columns.items())
        # Iceberg is handed a filter on a bare column.
        condition = self._pick([self._predicate(columns.get), f"id % 3 = {self._pick('012')}", "id < 12", "true"])
        return Query(f"SELECT {items} FROM edges WHERE {condition}")

    def _source(self, depth):
        relation, alias = self._relation(depth), f"t{next(self._aliases)}"
        return relation, f"({relation.text}) {alias}", lambda name: f"{alias}.{name}"

    def _comparison(self, name):
        return self._pick(COMPARISONS if name in self._sortable else ["=", "<>", "IS NOT DISTINCT FROM"])

    def _predicate(self, left, right=None):
        name = self._pick("kxy")

        def other():
            return right(name) if right else marked(self._pick(POOLS[self._pools[name]]))

        match self._random.randrange(10):
            case 0:
                return f"({self._predicate(left, right)} {self._pick(['AND', 'OR'])} {self._predicate(left, right)})"
            case 1:
                return f"NOT ({self._predicate(left, right)})"
            case 2:
                return f"({left(name)} IS {self._pick(['', 'NOT '])}NULL)"
            case 3:
                return f"({left(name)} {self._pick(['', 'NOT '])}IN ({other()}, {other()}))"
        return f"({left(name)} {self._comparison(name)} {other()})"

    def _link(self, left, right):
        name = self._pick("kkxy")
        equality = f"{left(name)} = {right(name)}"
        return self._pick([equality, f"{equality} AND {self._predicate(left, right)}", self._predicate(left, right)])

    def _subquery(self, outer):
        """A condition on the outer row, and the relation that it reads."""
        relation, source, inner = self._source(self._pick([-1, 0]))
        rest = f"FROM {source}" + self._pick(["", f" WHERE {self._link(inner, outer)}"])
        name, negation = self._pick("kxy"), self._pick(["", "NOT "])
        quantified = f"{self._pick(['=', '<>', '<', '>='])} {self._pick(['ALL', 'ANY'])}"
        conditions = [
            f"{negation}EXISTS (SELECT 1 {rest})",
            f"{outer(name)} {negation}IN (SELECT {inner(name)} {rest})",
            f"{outer('k')} {quantified} (SELECT {inner('k')} {rest})",
            f"{outer('k')} {self._comparison('k')} (SELECT {self._pick(_COUNTS)} {rest})",
        ]
        return relation, self._pick(conditions)

    def _filtered(self, depth):
        relation, source, column = self._source(depth)
        inner, condition = self._subquery(column)
        condition += self._pick(["", "", f" OR {self._predicate(column)}"])
        return Query(f"SELECT * FROM {source} WHERE {condition}", (relation, inner))

    def _joined(self, depth):
        (left, left_source, one), (right, right_source, other) = self._source(depth), self._source(-1)
        join = f"{left_source} {self._pick(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN {right_source}"
        if self._random.random() < 0.2:
            return Query(f"SELECT {one('k')}, x, {other('y')} FROM {join} USING (x)", (left, right))
        items = ", ".join(self._pick([one, other])(name) for name in "kxy")
        return Query(f"SELECT {items} FROM {join} ON {self._link(one, other)}", (left, right))

    def _lateral(self, depth):
        (left, left_source, outer), (right, right_source, inner) = self._source(depth), self._source(-1)
        rest = f"FROM {right_source} WHERE {self._link(inner, outer)}"
        body = self._pick(
            [
                f"SELECT {inner('k')}, {inner('x')} {rest}",
                f"SELECT {self._pick(_COUNTS)} k, max({inner('x')}) x {rest}",
                f"SELECT count(*) k, {inner('x')} {rest} GROUP BY 2",
                f"SELECT {inner('k')}, {inner('x')} {rest} ORDER BY 1, 2 LIMIT 2",
            ]
        )
        join = f"{left_source} {self._pick(['INNER', 'LEFT'])} JOIN LATERAL ({body}) side ON true"
        return Query(f"SELECT side.k, side.x, {outer('y')} FROM {join}", (left, right))

    def _combined(self, depth):
        left, right = self._relation(depth), self._relation(depth)
        operator = f"{self._pick(['UNION', 'INTERSECT', 'EXCEPT'])} {self._pick(['ALL', 'DISTINCT'])}"
        return Query(f"({left.text}) {operator} ({right.text})", (left, right))

    def _grouped(self, depth):
        relation, source, _ = self._source(depth)
        grouping = self._pick(["x, y", "ROLLUP (x, y)", "GROUPING SETS (x, y)"])
        grouped = f"SELECT {self._pick(_COUNTS)} k, x, y FROM {source} GROUP BY {grouping}"
        distinct = f"SELECT DISTINCT k % 2 k, x, y FROM {source}"
        return Query(self._pick([grouped, f"{grouped} HAVING count(k) > 1", distinct]), (relation,))

    def _unnested(self, depth):
        relation, source, column = self._source(depth)
        arrays = (
            f"IF({column('k')} > 0, ARRAY[{column('x')}, NULL]), repeat(1, CAST(abs({column('k')}) % 3 AS integer))"
        )
        join = f"{source} {self._pick(['INNER', 'LEFT'])} JOIN UNNEST({arrays}) WITH ORDINALITY u(x, one, k) ON true"
        return Query(f"SELECT u.k, u.x, {column('y')} FROM {join}", (relation,))

    def _shared(self, depth):
        relation, name = self._relation(depth), f"w{next(self._aliases)}"
        body = (
            f"SELECT a.k, b.x, a.y FROM {name} a LEFT JOIN (SELECT k, min(x) x FROM {name} GROUP BY k) b ON a.k > b.k"
        )
        return Query(f"SELECT * FROM (WITH {name} AS ({relation.text}) {body})", (relation,))

    def _order(self, names):
        keys = self._random.sample(names, len(names))
        return ", ".join(key + self._pick(["", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]) for key in keys)

    def _limited(self, depth):
        relation, source, _ = self._source(depth)
        endings = [
            f"{self._order(self._sortable)} {self._pick(['LIMIT 5', 'OFFSET 3', 'OFFSET 2 LIMIT 6', 'LIMIT 0'])}",
            f"{self._order([self._pick('kxy')])} FETCH FIRST 3 ROWS WITH TIES",
        ]
        return Query(f"SELECT * FROM {source} ORDER BY {self._pick(endings)}", (relation,))

    def _sorted(self, depth):
        relation, source, _ = self._source(depth)
        sql = f"SELECT {', '.join(self._sortable)} FROM {source} ORDER BY {self._order(self._sortable)}"
        return Query(sql, (relation,), is_ordered=True)

    def _with_subquery(self, depth):
        relation, source, column = self._source(depth)
        inner, condition = self._subquery(column)
        return Query(f"SELECT *, {condition} FROM {source}", (relation, inner))

    def _each(self, items, write, relation):
        """A query of several items, which shrinks to a query of each."""
        return Query(write(", ".join(items)), (relation, *(Query(write(item), (relation,)) for item in items)))

    def _aggregated(self, depth):
        relation, source, _ = self._source(depth)
        items = [
            item + self._pick(["", f" FILTER (WHERE {self._predicate(str)})"]) * (not item.startswith("round"))
            for item in self._random.sample(_AGGREGATES + _GROUPED_ONLY, 5)
        ]
        keys, grouping = self._pick(
            [("", ""), ("y, ", " GROUP BY y"), ("k, x, grouping(k, x), ", f" GROUP BY {self._pick(_GROUPINGS)}")]
        )
        return self._each(items, lambda text: f"SELECT {keys}{text} FROM {source}{grouping}", relation)

    def _windowed(self, depth):
        relation, source, _ = self._source(depth)
        items, shown = [self._window() for _ in range(4)], ", ".join(self._sortable)
        return self._each(
            items, lambda text: f"SELECT {shown}, {text} FROM (SELECT DISTINCT {shown} FROM {source})", relation
        )

    def _window(self):
        partition = self._pick(["", "PARTITION BY k % 2 ", "PARTITION BY x "])
        start, end = sorted(self._random.sample(range(len(_BOUNDS)), 2))
        frame = f"BETWEEN {_BOUNDS[start]} AND {_BOUNDS[end]}"
        complete, nulls = f"ORDER BY {self._order(self._sortable)}", self._pick(["", " IGNORE NULLS"])
        aggregate = self._pick([name for name in _AGGREGATES if "(y)" not in name and not name.startswith("round")])
        call, order = self._pick(
            [
                (self._pick(["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]), "ORDER BY x DESC"),
                (self._pick(["row_number()", "ntile(3)"]), complete),
                (
                    self._pick(["lag(x)", "lead(x, 2)", "lag(k, 0)", "lead(k, abs(coalesce(k, 1)), 9)"]) + nulls,
                    complete,
                ),
                (
                    self._pick(["first_value(x)", "last_value(k)", "nth_value(x, 2)"]) + nulls,
                    f"{complete} ROWS {frame}",
                ),
                (aggregate, f"{complete} ROWS {frame}"),
                (aggregate, f"ORDER BY {self._order(['k'])} RANGE {frame}"),
                (aggregate, f"ORDER BY {self._order(['x'])} GROUPS {frame}"),
                (aggregate, self._pick(["", "ORDER BY x"])),
            ]
        )
        return f"{call} OVER ({partition}{order})"
