"""What makes two queries the same one."""

import hashlib
from collections.abc import Iterable, Iterator

import orjson

from compat import ir
from compat.context import Table, View
from compat.lowering import SparkQuery
from compat.plan import Plan, QueryPlan, Range, Reference, Scan, Values
from engine.request import Request


def result_key(request: Request, plan: QueryPlan, query: SparkQuery, read: Iterable[Table | View]) -> bytes | None:
    """None if the same query could give other rows another time.

    It is made after analysis, so the catalog has just let this user load each table. Views, functions, row filters,
    masks and the client's state are all compiled into Spark's SQL.
    """
    nodes = list(plan.root.walk())
    tables = [node.table for node in nodes if isinstance(node, Scan)]
    tables += (table for table in read if isinstance(table, Table))
    if query.reads_clock or not all(map(_is_repeatable, nodes)) or any(table.version is None for table in tables):
        return None
    identity, state, sql = request.identity, request.state, query.sql
    # Spark's name for a table also changes with the vended keys, which may be new on each load.
    versions = {table.source[-1]: table.version for table in tables if isinstance(table.source, tuple)}
    for name, version in versions.items():
        sql = sql.replace(f"`{name}`", f"`{version}`")
    facts = (
        (identity.key, identity.name, sorted(identity.roles), identity.is_admin),
        (state.catalog, state.schema, state.path, state.zone, dict(state.properties), dict(state.roles)),
        (request.sql, sql, dict(query.settings)),
        [str(column.type) for column in plan.columns],
        sorted({str(table.version) for table in tables}),
    )
    return hashlib.sha256(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS)).digest()


def _is_repeatable(node: Plan) -> bool:
    if not node.sources and not isinstance(node, Scan | Values | Range | Reference):
        return False
    return all(operation.volatility is ir.Volatility.IMMUTABLE for operation in _operations(node))


def _operations(node: Plan) -> Iterator[ir.Operation]:
    for expression in node.expressions:
        yield from (part.operation for part in expression.walk() if isinstance(part, ir.Call | ir.Aggregation))
