"""What is measured. A workload is one row of `WORKLOADS`, and its statements are templates."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from loadtests.standards import one_statement, tpcds_queries, tpch_queries
from loadtests.templates import fill, read_statements, scale_factor

# A session ends after a pause.
_SESSIONS = """WITH sessions AS (
  SELECT *, sum(is_first) OVER (PARTITION BY user_id ORDER BY clicked, click_id) AS session FROM (
    SELECT *, IF(date_diff('minute', lag(clicked) OVER (PARTITION BY user_id ORDER BY clicked, click_id), clicked)
      < ${30..60}, 0, 1) AS is_first
    FROM clicks WHERE user_id IS NOT NULL))
"""


@dataclass(frozen=True)
class Workload:
    queries: dict[str, str]
    data_set: str = "tpch"
    # Runs of each query in a pass: more for those too short to time once.
    repeats: int = 1
    # Whether every plan must scan natively.
    is_native: bool = False
    # Run once on each engine beforehand, and not timed. Each then works in a schema of its own.
    setup: tuple[str, ...] = ()
    is_cached: bool = False
    is_jdbc: bool = False
    is_arrow: bool = False
    # With these, locust runs the queries as so many users at once, and throughput is measured.
    crowds: tuple[int, ...] = ()


def schema_of(data_set: str, scale: str) -> str:
    return f"{data_set}_{scale}"


def folder(path: Path) -> Workload:
    return Workload({file.stem: one_statement(file.read_text("utf-8")) for file in sorted(path.glob("*.sql"))})


def _queries(name: str) -> dict[str, str]:
    return read_statements("queries", name)


def _sessions(scale: str) -> Workload:
    return Workload({name: _SESSIONS + sql for name, sql in _queries("sessions").items()}, "web")


def _repeated_dashboard(scale: str) -> Workload:
    queries = {name: fill(sql, scale, 0) for name, sql in _queries("dashboard").items()}
    return Workload(queries, repeats=5, is_cached=True)


def _bulk(scale: str) -> Workload:
    # A third of the orders: 500,000 rows at scale factor 1.
    start, count = "${1..1000}", int(2_000_000 * scale_factor(scale))
    return Workload({"orders": f"SELECT * FROM orders WHERE o_orderkey BETWEEN {start} AND {start} + {count}"})


def _writes(scale: str) -> Workload:
    orders = f"{schema_of('tpch', scale)}.orders"
    a_year = f"SELECT * FROM {orders} WHERE year(o_orderdate) = ${{1992..1997}}"
    rows = ", ".join(["(?, ?, ?, ?)"] * 1000)
    values = ", ".join(f"{number}, 'name {number}', DOUBLE '{number}.5', DATE '2020-01-02'" for number in range(1000))
    queries = {
        "create table as": f"CREATE TABLE copy_${{1..1000000}} AS SELECT * FROM {orders}",
        "insert a year": f"INSERT INTO appended {a_year}",
        "insert 1,000 parameters": f"EXECUTE IMMEDIATE 'INSERT INTO seed VALUES {rows}' USING {values}",
        "merge two rows": """
            MERGE INTO small m USING (VALUES (${0..24}, 'a'), (${99..999}, 'b')) s(k, v) ON m.k = s.k
            WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.k, s.v)""",
        "merge a month": f"""
            MERGE INTO large m USING ({a_year} AND month(o_orderdate) = ${{1..11}}) s ON m.k = s.o_orderkey
            WHEN MATCHED THEN UPDATE SET total = total + s.o_totalprice
            WHEN NOT MATCHED THEN INSERT VALUES (s.o_orderkey, s.o_totalprice)""",
        "read back": """
            SELECT count(*), sum(total) FROM large UNION ALL SELECT count(*), sum(o_totalprice) FROM appended
            UNION ALL SELECT count(*), sum(k) FROM small UNION ALL SELECT count(*), sum(id) FROM seed""",
    }
    setup = (
        f"CREATE TABLE appended AS SELECT * FROM {orders} WITH NO DATA",
        "CREATE TABLE seed (id integer, name varchar, amount double, day date)",
        f"CREATE TABLE small AS SELECT n_nationkey k, n_name v FROM {schema_of('tpch', scale)}.nation",
        f"CREATE TABLE large AS SELECT o_orderkey k, o_totalprice total FROM {orders} WHERE o_custkey % 2 = 0",
    )
    return Workload(queries, setup=setup)


def _metadata(scale: str) -> Workload:
    """A schema of 1,000 tables of ten columns."""
    count = int(1000 * min(1, scale_factor(scale)))
    columns = ", ".join(f"c{number} {('bigint', 'varchar')[number % 2]}" for number in range(10))
    table = f"t${{0..{count - 1}}}"
    queries = {
        "show tables": "SHOW TABLES FROM many",
        "describe": f"DESCRIBE many.{table}",
        "one table": f"SELECT * FROM information_schema.columns WHERE table_schema = 'many' AND table_name = '{table}'",
        "all tables": "SELECT * FROM system.jdbc.tables WHERE table_cat = 'iceberg' AND table_schem = 'many'",
        "all columns": """
            SELECT * FROM system.jdbc.columns WHERE table_cat = 'iceberg' AND table_schem = 'many'
            ORDER BY table_name, ordinal_position""",
    }
    tables = (f"CREATE TABLE IF NOT EXISTS many.t{number} ({columns})" for number in range(count))
    return Workload(queries, repeats=3, setup=("CREATE SCHEMA IF NOT EXISTS many", *tables))


# Each takes the scale.
WORKLOADS: dict[str, Callable[[str], Workload]] = {
    "tpch": lambda scale: Workload(tpch_queries(scale), is_native=True),
    "tpcds": lambda _: Workload(tpcds_queries(), "tpcds"),
    "star": lambda _: Workload(_queries("star"), "star"),
    "wide": lambda _: Workload(_queries("wide"), "web"),
    "sessions": _sessions,
    "order-entry": lambda _: Workload(_queries("order-entry"), "commerce", repeats=5),
    "brokerage": lambda _: Workload(_queries("brokerage"), "commerce", repeats=5),
    "short": lambda _: Workload(_queries("short"), repeats=10),
    "metadata": _metadata,
    "bulk-python": _bulk,
    "bulk-jdbc": lambda scale: replace(_bulk(scale), is_jdbc=True),
    "bulk-arrow": lambda _: Workload(
        {"lineitem": "SELECT * FROM lineitem WHERE l_orderkey > -${1..1000}"}, is_arrow=True
    ),
    "writes": _writes,
    "dashboard": _repeated_dashboard,
    "throughput": lambda _: Workload(_queries("short"), crowds=(16,)),
    "dashboard-users": lambda _: Workload(_queries("dashboard"), is_cached=True, crowds=(1, 16, 64)),
}
