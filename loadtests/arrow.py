"""Reading a whole table: from Floegate by ADBC, and from Trino by its Python client."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pyarrow.compute as pc
from adbc_driver_flightsql import dbapi
from trino.dbapi import Connection

from loadtests.engines import CATALOG, USER, Answer, Engine, Run

_FETCH_ROWS = 10_000


def _answer(rows: int, total: int, started: float) -> Answer:
    return Answer(["rows", "checksum"], ["bigint", "bigint"], [[rows, total]], time.perf_counter() - started)


@contextmanager
def streaming_reader(engine: Engine, schema: str) -> Iterator[Run]:
    """Neither client keeps the rows. An answer is their number, and the sum of the first column."""
    with (_adbc if engine.flight_url else _python)(engine, schema) as run:
        yield run


@contextmanager
def _adbc(engine: Engine, schema: str) -> Iterator[Run]:
    def run(sql: str) -> Answer:
        started, rows, total = time.perf_counter(), 0, 0
        with connection.cursor() as cursor:
            cursor.execute(sql)
            for batch in cursor.fetch_record_batch():
                rows, total = rows + batch.num_rows, total + pc.sum(batch[0], min_count=0).as_py()
        return _answer(rows, total, started)

    state = {"user": USER, "catalog": CATALOG, "schema": schema, "session": "result_cache_enabled=false"}
    options = {f"adbc.flight.sql.rpc.call_header.x-trino-{name}": value for name, value in state.items()}
    if engine.token_for:
        options["adbc.flight.sql.authorization_header"] = f"Bearer {engine.token_for(USER)}"
    if engine.authority:
        options["adbc.flight.sql.client_option.tls_root_certs"] = engine.authority.read_text()
    assert engine.flight_url
    with dbapi.connect(engine.flight_url, options, autocommit=True) as connection:
        yield run


@contextmanager
def _python(engine: Engine, schema: str) -> Iterator[Run]:
    def run(sql: str) -> Answer:
        started, rows, total = time.perf_counter(), 0, 0
        cursor = connection.cursor().execute(sql)
        while fetched := cursor.fetchmany(_FETCH_ROWS):
            rows, total = rows + len(fetched), total + sum(row[0] for row in fetched)
        return _answer(rows, total, started)

    with closing(Connection(**engine.connection_options(schema, is_cached=False))) as connection:
        yield run
