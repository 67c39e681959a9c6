import pytest

from compat import types as t
from compat.analysis import Analyzer
from compat.context import Column, Environment, Table, View
from compat.lineage import lineage_of_query
from compat.syntax.parser import parse_query

COLUMNS = (Column("a", t.BIGINT), Column("b", t.BIGINT), Column("c", t.Array(t.BIGINT)))


class Tables:
    def resolve(self, name, version=None):
        if name.name == "v":
            return View(name, COLUMNS[:1], "SELECT b AS a FROM u WHERE a > 0", "c", "s")
        return Table(name, COLUMNS, (name.name,))

    def functions(self, name):
        return []


@pytest.mark.parametrize(
    ("sql", "sources", "influences"),
    [
        ("SELECT a FROM t", "t.a IDENTITY", ""),
        ("SELECT 1 FROM t", "", ""),
        ("SELECT CAST(a AS varchar) FROM t", "t.a TRANSFORMATION", ""),
        ("SELECT a FROM v", "u.b IDENTITY", "u.a FILTER"),
        ("SELECT sum(a) + 1 FROM t GROUP BY b", "t.a AGGREGATION", "t.b GROUP_BY"),
        ("SELECT sum(a) FILTER (WHERE b > 0) FROM t", "t.a AGGREGATION", "t.b FILTER"),
        ("SELECT max(a) OVER (PARTITION BY b) FROM t", "t.a AGGREGATION", "t.b WINDOW"),
        ("SELECT a FROM t ORDER BY b LIMIT 1", "t.a IDENTITY", "t.b SORT"),
        ("SELECT a FROM t UNION ALL SELECT b + 1 FROM u", "t.a IDENTITY, u.b TRANSFORMATION", ""),
        ("SELECT u.b FROM t JOIN u USING (a)", "u.b IDENTITY", "t.a JOIN, u.a JOIN"),
        ("WITH w AS (TABLE t) SELECT x.a + y.b FROM w x, w y", "t.a TRANSFORMATION, t.b TRANSFORMATION", ""),
        ("SELECT e FROM t, UNNEST(c) AS n(e)", "t.c TRANSFORMATION", ""),
        ("SELECT transform(c, x -> x + a) FROM t", "t.a TRANSFORMATION, t.c TRANSFORMATION", ""),
        ("SELECT (SELECT max(b) FROM u WHERE u.a = t.a) FROM t", "u.b AGGREGATION", "t.a FILTER, u.a FILTER"),
        ("SELECT a FROM t WHERE b IN (SELECT a FROM u)", "t.a IDENTITY", "t.b FILTER, u.a FILTER"),
        ("SELECT a FROM t WHERE EXISTS (SELECT b FROM u)", "t.a IDENTITY", ""),
    ],
)
def test_a_column_is_traced_to_the_stored_ones(sql, sources, influences):
    def text(uses):
        return ", ".join(sorted(f"{origin.table.name}.{origin.column} {use}" for origin, use in uses))

    plan = Analyzer(Environment(catalog="c", schema="s"), Tables()).query(parse_query(sql))
    lineage = lineage_of_query(plan, ["x"], ())
    assert text((origin, derivation.name) for origin, derivation in lineage.values["x"]) == sources
    assert text((origin, kind) for kind, origins in lineage.influences.items() for origin in origins) == influences
