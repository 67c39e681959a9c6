"""Opening and closing the Flight port. Arrow is loaded only then, so that the HTTP port need not wait for it."""

import asyncio
import atexit
import os
import socket
import threading
from typing import TYPE_CHECKING

from gateway.addresses import is_loopback, shown_url, url_of
from gateway.configuration import Settings
from gateway.http.door import Door
from gateway.queries.service import QueryService

if TYPE_CHECKING:
    from gateway.flight.server import FlightSqlServer

_STOP_SECONDS = 2


def flight_host(settings: Settings, http_host: str) -> str:
    """pyarrow sets no limit on a message and reads it before the login, so strangers are kept away by default."""
    tls = settings.server.tls
    is_allowed = settings.flight.beyond_loopback or (tls and tls.require_client_certificate)
    return http_host if is_allowed or is_loopback(http_host) else "127.0.0.1"


class FlightPort:
    def __init__(self, settings: Settings, queries: QueryService, door: Door) -> None:
        self._settings = settings
        self._queries = queries
        self._door = door
        self._lock = threading.Lock()
        self._is_closed = False
        self._server: FlightSqlServer | None = None

    def open(self, http_host: str, loop: asyncio.AbstractEventLoop) -> str:
        """Says where Flight SQL is served, or why it is not. `loop` is the HTTP listener's own."""
        from gateway.flight.assembly import assemble_server

        host = flight_host(self._settings, http_host)
        port, scheme = self._settings.flight.port, "grpc+tls" if self._settings.server.tls else "grpc"
        with self._lock:
            if self._is_closed:
                return "Flight SQL is off: the server is stopping."
            try:
                # gRPC would tell the reason only to its own log.
                socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
                server = assemble_server(self._settings, url_of(scheme, host, port), self._queries, self._door, loop)
            except OSError as error:
                reason = os.strerror(error.errno) if error.errno else error
                return f"Flight SQL is off: port {port} cannot be used ({reason}). Choose another with flight.port."
            self._server = server
        reach = "" if host == http_host else " For other machines, see flight.beyond_loopback."
        return f"Flight SQL is on {shown_url(scheme, host, server.port)}.{reach}"

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        if self._server is None:
            return
        stopping = threading.Thread(target=self._server.shutdown, name="flight-stop", daemon=True)
        stopping.start()
        stopping.join(_STOP_SECONDS)
        if stopping.is_alive():
            # A client has stalled in the middle of a call, and at exit pyarrow would wait for it without end.
            atexit.register(os._exit, 0)
