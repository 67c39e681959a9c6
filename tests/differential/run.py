"""Gives both systems the table, and judges the cases of one seed."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from random import Random

from tests.differential.edges import SESSION_ZONES, table_definition
from tests.differential.expressions import Expressions
from tests.differential.filters import LAYOUT_DEFINITIONS, Filters
from tests.differential.judge_expressions import ExpressionJudge
from tests.differential.judge_filters import judge_filters
from tests.differential.judge_queries import judge_query
from tests.differential.queries import Queries

_LARGEST_CHUNK = 2000
_THREADS = 4


@contextmanager
def _edge_tables(trino, floegate, seed, has_layouts):
    clients = trino, floegate
    schema, definition = f"differential_{uuid.uuid4().hex[:8]}", table_definition(Random(seed))
    try:
        for client in clients:
            client.query(f"CREATE SCHEMA iceberg.{schema}")
            client.query(definition, catalog="iceberg", schema=schema, time_zone="UTC")
        for layout in LAYOUT_DEFINITIONS if has_layouts else ():
            floegate.query(layout, catalog="iceberg", schema=schema)
        yield schema
    finally:
        for client in clients:
            client.run(f"DROP SCHEMA IF EXISTS iceberg.{schema} CASCADE")


def outcomes(trino, floegate, seed, cases, query_share=0, filter_share=0, only=""):
    """Each case's session zone and outcome."""
    # Larger chunks make fuller batches. A short run is still shared among the threads.
    chunk = min(_LARGEST_CHUNK, -(-cases // _THREADS))

    def judge_chunk(start):
        random = Random(f"{seed}/{start}")
        zone, count = SESSION_ZONES[(seed + start // chunk) % len(SESSION_ZONES)], min(chunk, cases - start)
        systems = [partial(one.run, catalog="iceberg", schema=schema, time_zone=zone) for one in (trino, floegate)]
        query_count, filter_count = round(count * query_share), round(count * filter_share)
        generated = Expressions(random).cases(count - query_count - filter_count)
        wanted = [one for one in generated if re.search(only, one.sql)]
        expressions = list({part.sql: part for one in wanted for part in one.innermost_first()}.values())
        queries = [one for one in (Queries(random).case() for _ in range(query_count)) if re.search(only, one.sql)]
        filters = [one for one in (Filters(random).case() for _ in range(filter_count)) if re.search(only, one[1].sql)]
        judged = ExpressionJudge(*systems, zone).judge(expressions) + [judge_query(*systems, one) for one in queries]
        return [(zone, outcome) for outcome in judged + judge_filters(*systems, filters)]

    with _edge_tables(trino, floegate, seed, has_layouts=filter_share > 0) as schema:
        threads = ThreadPoolExecutor(_THREADS)
        try:
            for judged in threads.map(judge_chunk, range(0, cases, chunk)):
                yield from judged
        finally:
            threads.shutdown(cancel_futures=True)
