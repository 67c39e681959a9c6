"""Builds the Flight server, with the HTTP server's door, query service and TLS."""

import asyncio
from typing import Any

import pyarrow as pa
from cryptography.hazmat.primitives import serialization
from pyarrow import flight

from gateway.configuration import Settings, TlsSettings
from gateway.flight.entrance import Entrance
from gateway.flight.loop import Loop
from gateway.flight.server import FlightSqlServer
from gateway.flight.statements import Statements
from gateway.flight.uploads import remove_abandoned_uploads, uploads_folder
from gateway.http.door import Door
from gateway.queries.service import QueryService


def assemble_server(
    settings: Settings, location: str, queries: QueryService, door: Door, event_loop: asyncio.AbstractEventLoop
) -> FlightSqlServer:
    """Raises OSError if it cannot listen."""
    loop, tls = Loop(event_loop), settings.server.tls
    remove_abandoned_uploads(settings)
    entrance, statements = Entrance(settings, door, loop), Statements(queries, loop, uploads_folder(settings))
    try:
        return FlightSqlServer(settings, entrance, statements, location=location, **(_tls_options(tls) if tls else {}))
    except pa.ArrowException:
        raise OSError("gRPC refuses it, or the certificate") from None


def _tls_options(settings: TlsSettings) -> dict[str, Any]:
    """The HTTP listener has loaded these files already. gRPC takes only a key that is not encrypted."""
    text = (settings.key or settings.certificate).read_bytes()
    password = settings.key_password.get_secret_value().encode() if settings.key_password else None
    key = serialization.load_pem_private_key(text, password if b"ENCRYPTED" in text else None).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    options: dict[str, Any] = {"tls_certificates": [flight.CertKeyPair(settings.certificate.read_bytes(), key)]}
    if settings.client_ca and settings.require_client_certificate:
        options |= {"verify_client": True, "root_certificates": settings.client_ca.read_bytes()}
    return options
