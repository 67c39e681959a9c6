"""The web application: the protocol's routes, and those of logins and monitoring."""

import time
from collections.abc import Callable

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from compat.context import TRINO_VERSION
from gateway.auth.chain import ImpersonationError
from gateway.auth.credentials import AuthenticationError, ProviderUnavailableError
from gateway.configuration import Settings
from gateway.http.door import Door
from gateway.http.origin import OriginMiddleware
from gateway.http.responses import json_response
from gateway.queries.service import QueryService
from gateway.rates import TooManyRequestsError
from gateway.trino.routes import TrinoProtocol
from gateway.trino.slugs import Slugs
from gateway.trino.spooling.protocol import Spooling
from gateway.watching.assembly import WatchingRoutes


def create_app(
    settings: Settings, queries: QueryService, door: Door, is_ready: Callable[[], bool], watching: WatchingRoutes
) -> ASGIApp:
    slugs = Slugs(settings.server.signing_key)
    protocol = TrinoProtocol(queries, door, slugs, Spooling(settings, queries, slugs))
    # Plain routes: these endpoints read raw requests, and FastAPI's injection would only add to each query's cost.
    app = FastAPI(
        routes=[*protocol.routes(), *door.routes, *_server_info(is_ready, queries), *watching(door)],
        openapi_url=None,
        redirect_slashes=False,
    )
    app.exception_handler(HTTPException)(_refuse)
    app.exception_handler(AuthenticationError)(door.challenge)
    app.exception_handler(ImpersonationError)(_forbid)
    app.exception_handler(TooManyRequestsError)(_ask_to_slow_down)
    app.exception_handler(ProviderUnavailableError)(_ask_to_retry)
    app.exception_handler(ClientDisconnect)(_forget)
    routed = _among_replicas(app, settings, queries) if settings.replicas.peers else app
    return OriginMiddleware(routed, settings.server.trusted_proxies, local_only=not settings.auth.is_enabled)


def _among_replicas(app: ASGIApp, settings: Settings, queries: QueryService) -> ASGIApp:
    # Imported here because their libraries would slow every start.
    from gateway.replicas.forwarding import Forwarding
    from gateway.replicas.peers import Peers

    return Forwarding(app, Peers(settings), queries)


async def _refuse(request: Request, refusal: HTTPException) -> Response:
    return PlainTextResponse(refusal.detail, refusal.status_code, refusal.headers)


async def _forbid(request: Request, error: ImpersonationError) -> Response:
    return PlainTextResponse(str(error), 403)


async def _ask_to_slow_down(request: Request, error: TooManyRequestsError) -> Response:
    return PlainTextResponse(str(error), 429, {"Retry-After": str(error.retry_seconds)})


async def _ask_to_retry(request: Request, error: ProviderUnavailableError) -> Response:
    return PlainTextResponse(str(error), 503, {"Retry-After": "5"})


async def _forget(request: Request, disconnection: ClientDisconnect) -> Response:
    return Response(status_code=400)


def _server_info(is_ready: Callable[[], bool], queries: QueryService) -> list[Route]:
    launched = time.monotonic()

    async def info(request: Request) -> Response:
        document = {
            "nodeVersion": {"version": TRINO_VERSION},
            "environment": "floegate",
            "coordinator": True,
            "starting": not is_ready(),
            "uptime": f"{(time.monotonic() - launched) / 60:.2f}m",
        }
        return await json_response(request, document)

    async def state(request: Request) -> Response:
        return await json_response(request, "SHUTTING_DOWN" if queries.is_draining else "ACTIVE")

    return [
        Route("/v1/info", info),
        Route("/v1/info/state", state),
    ]
