"""Generated queries get the same rows and errors from a protected table as from a filtered and masked copy.

POLICY_CASES sets how many are run, and POLICY_SEED which.
"""

import os
from random import Random

import pytest

from gateway.check.answers import unmatched_rows
from tests.differential.edges import COLUMNS, ROWS, table_definition
from tests.differential.expressions import Expressions
from tests.differential.queries import Queries
from tests.stack.guarded import BUILT_IN, guarded_server

CASES = int(os.environ.get("POLICY_CASES", "6"))
SEED = int(os.environ.get("POLICY_SEED", "1"))

# Only hidden rows hold it, and each trap fails on it alone.
POISON = 987654321
TRAPS = [
    f"1 / ({{0}} - {POISON}) IS DISTINCT FROM 5",
    "{0} * 100000000000 IS DISTINCT FROM 5",
    f"CAST(IF({{0}} = {POISON}, 'poison', '1') AS integer) = 1",
    f"ARRAY[IF({{0}} = {POISON}, NULL, 0)] < ARRAY[1]",
]
# Three ways to show the same rows: one that Iceberg is handed, one that can fail, and a join.
FILTERS = {"plain": f"id < {ROWS}", "computed": f"id / {ROWS} = 0", "mapped": "id IN (SELECT key FROM shown)"}
# Each mask, and other SQL for the same values.
MASKS = {
    "few2": ("(abs(few2))", "greatest(few2, -few2)"),
    "long1": ("NULL", "CAST(NULL AS bigint)"),
    "day1": ("YEAR", "day1 - (day_of_year(day1) - 1) * INTERVAL '1' DAY"),
    "text2": ("(reverse(text2))", "reverse(text2)"),
}


class TrappedQueries(Queries):
    def _predicate(self, left, right=None):
        predicate, trap = super()._predicate(left, right), self._pick(TRAPS).format(left("k"))
        return self._pick([f"({trap} AND {predicate})", f"({predicate} AND {trap})", predicate])


def statements(random):
    queries = [TrappedQueries(random).case().sql for _ in range(CASES - CASES // 3)]
    # Many of these fail on a visible row.
    shapes = ["SELECT id, {} FROM edges", "SELECT id FROM edges WHERE ({}) IS NOT NULL"]
    return queries + [random.choice(shapes).format(one.sql) for one in Expressions(random).cases(CASES // 3)]


def make_tables(root, random):
    def items(changed):
        return ", ".join(f"{changed.get(column, column)} {column}" for column in COLUMNS)

    hidden = items({"id": f"id + {ROWS}", "few1": str(POISON), "few2": str(POISON)})
    copied = items({column: same for column, (_, same) in MASKS.items()})
    root("CREATE SCHEMA real", "CREATE SCHEMA guarded", "CREATE SCHEMA copy")
    root.but(schema="real")(table_definition(random))
    root.but(schema="guarded")(
        f"CREATE TABLE copy.edges AS SELECT {copied} FROM real.edges ORDER BY id",
        # In one file, so that no hidden row is skipped unread.
        f"""CREATE TABLE edges WITH (sorted_by = ARRAY['id']) AS
            SELECT * FROM (TABLE real.edges UNION ALL SELECT {hidden} FROM real.edges) LIMIT 1000""",
        "CREATE TABLE shown AS SELECT id key FROM real.edges",
        *(f"GRANT SELECT ON edges TO {name}" for name in FILTERS),
        *(f"CREATE POLICY {name} ON edges FILTER ({text}) TO {name}" for name, text in FILTERS.items()),
        *(f"CREATE POLICY {name} ON edges MASK {name} WITH {mask} EXCEPT root" for name, (mask, _) in MASKS.items()),
    )
    assert root('SELECT record_count FROM guarded."edges$files"') == [[2 * ROWS]]


def compare(server):
    random, root = Random(SEED), server.user("root")
    make_tables(root, random)
    assert root.outcome(f"SELECT id FROM guarded.edges WHERE {TRAPS[0].format('few1')}") == "DIVISION_BY_ZERO"
    differing, answered = [], 0
    for number, sql in enumerate(statements(random)):
        name = list(FILTERS)[number % len(FILTERS)]
        readers = server.user(name).but(schema="guarded"), root.but(schema="copy")
        seen, wanted = (server.run(sql, **reader.options) for reader in readers)
        errors = [answer.error and (answer.error["errorName"], answer.error["message"]) for answer in (seen, wanted)]
        if errors[0] != errors[1] or seen.types != wanted.types or any(unmatched_rows(seen.rows, wanted.rows)):
            differing.append((name, sql, errors))
        answered += wanted.error is None
    assert differing == []
    assert answered > CASES / 2


def test_with_comet(built_in_server):
    compare(built_in_server)


@pytest.mark.services
def test_without_comet(tmp_path):
    with guarded_server(tmp_path, f"{BUILT_IN}[spark]\ncomet = false\n") as server:
        compare(server)
