"""Ports of their own for probes and metrics: plain HTTP, with nothing else on them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route

from gateway.http.connection import http_configuration
from gateway.listening import listen


@contextmanager
def serving_apart(host: str, port: int, routes: Sequence[Route]) -> Iterator[None]:
    """Raises SetupError."""
    with listen(host, port, "telemetry.host", "telemetry.health_port or metrics_port") as listener:
        server = uvicorn.Server(http_configuration(Starlette(routes=routes), None))
        thread = threading.Thread(target=server.run, args=([listener],), name="probes", daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()
