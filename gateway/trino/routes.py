"""The endpoints for statements and queries: HTTP in, calls to the query service, HTTP out."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from compat.errors import ErrorCode, TrinoError
from engine.request import Identity, ResultColumn
from gateway.auth.chain import ImpersonationError
from gateway.auth.credentials import ProviderUnavailableError
from gateway.http.door import Door
from gateway.http.origin import origin_of
from gateway.http.responses import json_response
from gateway.queries.query import Query
from gateway.queries.service import QueryService
from gateway.trino.columns import knows_precision
from gateway.trino.documents import query_info, query_results
from gateway.trino.headers import change_headers, claimed_users, read_state
from gateway.trino.prepared import PreparedStatementCheck
from gateway.trino.slugs import Slugs
from gateway.trino.spooling.protocol import ENCODING_HEADER, Spooling

if TYPE_CHECKING:
    import pyarrow as pa

MAX_STATEMENT_BYTES = 2**20
_TRACEPARENT_CHARACTERS = 128
# Owns the queries whose credentials could not be checked. No way in gives this identity.
_UNKNOWN_USER = Identity("", "", "")


class TrinoProtocol:
    def __init__(self, queries: QueryService, door: Door, slugs: Slugs, spooling: Spooling) -> None:
        self._queries = queries
        self._door = door
        self._prepared = PreparedStatementCheck()
        self._slugs = slugs
        self._spooling = spooling

    def routes(self) -> list[Route]:
        page = "/v1/statement/executing/{query_id}/{slug}/{token}"
        return [
            Route("/v1/statement", self._submit, methods=["POST"]),
            # A GET route answers HEAD too, so the heartbeat must come before it.
            Route(page, self._heartbeat, methods=["HEAD"]),
            Route(page, self._page, methods=["GET"]),
            Route(page, self._cancel_by_page, methods=["DELETE"]),
            Route("/v1/statement", self._check_credentials, methods=["HEAD"]),
            Route("/v1/query/{query_id}", self._describe, methods=["GET"]),
            Route("/v1/query/{query_id}", self._cancel_by_id, methods=["DELETE"]),
            *self._spooling.routes(),
        ]

    async def _submit(self, request: Request) -> Response:
        try:
            query = await self._new_query(request, await self._authenticate(request))
        except ImpersonationError as error:
            query = self._queries.refuse("", error.actor, error)
        except ProviderUnavailableError as error:
            # Clients would retry a 503 in silence, for minutes.
            query = self._queries.refuse("", _UNKNOWN_USER, error)
        self._spooling.negotiate(request, query)
        query.traceparent = request.headers.get("traceparent", "")[:_TRACEPARENT_CHARACTERS]
        # Several clients overlook rows and errors in this answer, so even a refusal waits for the first GET.
        base_url = origin_of(request).base_url
        return await json_response(request, query_results(query, base_url, self._page_uri(base_url, query, 0)))

    async def _new_query(self, request: Request, identity: Identity) -> Query:
        sql = ""
        try:
            sql = await _read_statement(request)
            state = read_state(request.headers)
            await self._prepared.check(state.prepared.values())
            return self._queries.submit(sql, identity, state, partial(_encode, knows_precision(state)))
        except TrinoError as error:
            return self._queries.refuse(sql, identity, error)

    async def _page(self, request: Request) -> Response:
        query = self._signed_query(request)
        self._door.notice(request)
        page = await self._queries.page(query, int(request.path_params["token"]))
        if page is None:
            raise HTTPException(410, "This page is gone: a later one has been asked for")
        headers: list[tuple[str, str]] = []
        if page.is_last and page.outline and not page.error:
            try:
                headers = list(change_headers(page.outline.changes))
            except TrinoError as error:
                page = replace(page, error=error)
        if query.encoding and page.outline and not query.is_update:
            headers.append((ENCODING_HEADER, query.encoding))
        base_url = origin_of(request).base_url
        next_uri = None if page.is_last else self._page_uri(base_url, query, page.number + 1)
        return await json_response(request, query_results(query, base_url, next_uri, page), headers)

    async def _heartbeat(self, request: Request) -> Response:
        self._signed_query(request).last_heard = time.monotonic()
        return Response()

    async def _cancel_by_page(self, request: Request) -> Response:
        if query := self._queries.find(self._signed_id(request)):
            self._queries.cancel(query)
        return Response(status_code=204)

    async def _check_credentials(self, request: Request) -> Response:
        await self._authenticate(request)
        return Response()

    async def _describe(self, request: Request) -> Response:
        query = self._queries.find_for(await self._authenticate(request), request.path_params["query_id"])
        if query is None:
            raise HTTPException(410, "Query not found")
        return await json_response(request, query_info(query))

    async def _cancel_by_id(self, request: Request) -> Response:
        if query := self._queries.find_for(await self._authenticate(request), request.path_params["query_id"]):
            self._queries.cancel(query)
        return Response(status_code=204)

    async def _authenticate(self, request: Request) -> Identity:
        return await self._door.admit(request, claimed_users(request.headers))

    def _page_uri(self, base_url: str, query: Query, number: int) -> str:
        return f"{base_url}/v1/statement/executing/{query.id}/{self._slugs.sign(query.id, str(number))}/{number}"

    def _signed_id(self, request: Request) -> str:
        """A wrong signature looks like a missing query."""
        query_id: str = request.path_params["query_id"]
        if not self._slugs.is_valid(request.path_params["slug"], query_id, request.path_params["token"]):
            raise HTTPException(404, "Query not found")
        return query_id

    def _signed_query(self, request: Request) -> Query:
        query = self._queries.find(self._signed_id(request))
        if query is None:
            raise HTTPException(404, "Query not found")
        return query


def text_too_large() -> TrinoError:
    reason = f"Query text exceeds the maximum length ({MAX_STATEMENT_BYTES} bytes)"
    return TrinoError(ErrorCode.QUERY_TEXT_TOO_LARGE, reason)


async def _read_statement(request: Request) -> str:
    if int(request.headers.get("content-length", 0)) > MAX_STATEMENT_BYTES:
        raise text_too_large()
    body = bytearray()
    async for part in request.stream():
        body += part
        if len(body) > MAX_STATEMENT_BYTES:
            raise text_too_large()
    if not body:
        raise HTTPException(400, "SQL statement is empty")
    try:
        return body.decode()
    except UnicodeDecodeError as error:
        raise HTTPException(400, f"SQL statement is not valid UTF-8 at byte {error.start}") from None


def _encode(with_precision: bool, columns: Sequence[ResultColumn], batch: "pa.RecordBatch") -> Iterator[bytes]:
    # Imported here, on a query's thread, so that the port need not wait for Arrow.
    from gateway.trino.encoding.rows import encode_rows

    return encode_rows([column.type for column in columns], batch, with_precision)
