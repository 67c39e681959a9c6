"""Running a query on a server that speaks Trino's protocol, or on an engine in this process."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import islice

import orjson
from trino.client import TrinoQuery
from trino.exceptions import TrinoQueryError

from compat.errors import TrinoError
from engine.engine import Engine
from engine.request import Request
from gateway.check.answers import Answer, Row
from gateway.remote import CLIENT_FAILURES, RemoteServer, authorization
from gateway.trino.columns import describe_column
from gateway.trino.encoding.rows import encode_rows

# Both answers are held in memory. A system stops reading once it has more.
MAX_ROWS = 100_000

System = Callable[[Request], Answer]


class Remote:
    def __init__(self, url: str, user: str, token: str | None, password: str | None = None) -> None:
        self._server = RemoteServer(url, authorization(user, token, password))
        self._user = user

    def __call__(self, request: Request) -> Answer:
        state = request.state
        connection = self._server.connect(self._server.session(self._user, replace(state, source="floegate check")))
        query = TrinoQuery(connection, request.sql, legacy_primitive_types=True)
        started = time.perf_counter()
        try:
            rows = list(islice(query.execute(), MAX_ROWS + 1))
            seconds = time.perf_counter() - started
            types = [column["type"] for column in query.columns]
            query.cancel()
        except TrinoQueryError as error:
            return Answer(error_name=error.error_name, message=error.message)
        except CLIENT_FAILURES as error:
            raise self._server.failure(error) from None
        return Answer(seconds, types, rows)


def run_embedded(engine: Engine, request: Request) -> Answer:
    started = time.perf_counter()
    rows: list[Row] = []
    try:
        result = engine.execute(request)
        types = [column.type for column in result.columns]
        with closing(result.batches):
            for piece in (piece for batch in result.batches for piece in encode_rows(types, batch, True)):
                rows += orjson.loads(b"[" + piece + b"]")
                if len(rows) > MAX_ROWS:
                    break
    except TrinoError as error:
        return Answer(error_name=error.code.name, message=str(error))
    spellings = [str(describe_column(column, True)["type"]) for column in result.columns]
    return Answer(time.perf_counter() - started, spellings, rows)
