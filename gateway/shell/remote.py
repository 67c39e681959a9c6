"""A server, by Trino's protocol."""

from contextlib import suppress
from dataclasses import replace

from trino.client import TrinoRequest, TrinoStatus
from trino.exceptions import TrinoQueryError

from compat.errors import Position
from engine.request import ClientState
from gateway.remote import CLIENT_FAILURES, RemoteServer
from gateway.shell.connection import StatementError, Step, Steps

_NO_TRANSACTION = "NONE"


class Remote:
    def __init__(self, server: RemoteServer, user: str | None, state: ClientState) -> None:
        self._server = server
        self._user = user
        self._state = state
        self._session = server.session(user, state, encodings=[])
        self._session.transaction_id = _NO_TRANSACTION
        self._connection = server.connect(self._session)

    @property
    def place(self) -> tuple[str | None, str | None]:
        return self._session.catalog, self._session.schema

    def check(self) -> None:
        """Raises InputError if the server cannot be reached, or refuses the credentials."""
        try:
            response = self._connection.head(self._connection.statement_url)
            if response.status_code in (401, 403):
                self._connection.raise_response_error(response)
        except CLIENT_FAILURES as error:
            raise self._server.failure(error) from None

    def start(self) -> None:
        pass

    def run(self, sql: str, aside: bool = False) -> Steps:
        connection = self._apart() if aside else self._connection
        next_uri = None
        try:
            response = connection.post(sql)
            while True:
                status = connection.process(response)
                next_uri = status.next_uri
                if started := response.headers.get("X-Trino-Started-Transaction-Id"):
                    self._session.transaction_id = started
                if "X-Trino-Clear-Transaction-Id" in response.headers:
                    self._session.transaction_id = _NO_TRANSACTION
                yield _step(status)
                if next_uri is None:
                    return
                response = connection.get(next_uri)
        except TrinoQueryError as error:
            next_uri = None
            position = Position(*error.error_location) if error.error_location else None
            raise StatementError(error.error_name or "ERROR", error.message, position) from None
        except CLIENT_FAILURES as error:
            raise self._server.failure(error) from None
        finally:
            if next_uri:
                with suppress(*CLIENT_FAILURES):
                    connection.delete(next_uri)

    def close(self) -> None:
        pass

    def _apart(self) -> TrinoRequest:
        state = replace(self._state, catalog=self._session.catalog, schema=self._session.schema)
        return self._server.connect(self._server.session(self._user, state, encodings=[]))


def _step(status: TrinoStatus) -> Step:
    statistics = status.stats
    return Step(
        statistics["state"],
        status.columns or (),
        status.rows,  # type: ignore[arg-type]
        status.update_type,
        status.update_count,
        *(int(statistics.get(name, 0)) for name in ("completedSplits", "totalSplits", "processedRows")),
    )
