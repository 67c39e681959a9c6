"""Who makes a call. Its headers are put to the HTTP server's own door, so both have one set of rules and counts."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote

from cryptography.fernet import Fernet, InvalidToken
from pyarrow import flight
from starlette.requests import Request

from engine.request import Identity
from gateway.addresses import is_loopback
from gateway.auth.credentials import AuthenticationError
from gateway.configuration import Settings
from gateway.flight.failures import as_status
from gateway.flight.loop import Loop
from gateway.flight.sessions import EMPTY_COOKIE, Session, has_cookie
from gateway.http.connection import CERTIFICATE_KEY
from gateway.http.door import Door
from gateway.http.origin import Origins
from gateway.rates import TooManyRequestsError
from gateway.trino.headers import claimed_users

MIDDLEWARE = "headers"
_TOKEN_PREFIX = "Bearer floegate_session_flight_"
_NAMELESS_USER = "flight"
# pyarrow does not say where a handshake comes from, so all are counted as if from one address.
_HANDSHAKE_ADDRESS = "0.0.0.0"

_Headers = dict[str, list[str]]


@dataclass(frozen=True, slots=True)
class Call:
    context: flight.ServerCallContext
    identity: Identity
    session: Session
    traceparent: str | None


class _Exchange(flight.ServerMiddleware):  # type: ignore[misc]
    """Carries a call's headers to its handler."""

    def __init__(self, received: _Headers, answer: dict[str, str]) -> None:
        self.received = received
        self._answer = answer

    def sending_headers(self) -> dict[str, str]:
        return self._answer


class OpenHandshake(flight.ServerAuthHandler):  # type: ignore[misc]
    """Without a handler, pyarrow refuses the handshake. Credentials come in headers, which `Entrance` checks."""

    def authenticate(self, outgoing: object, incoming: object) -> None:
        pass

    def is_valid(self, token: bytes) -> bytes:
        return b""


class Entrance(flight.ServerMiddlewareFactory):  # type: ignore[misc]
    """A handshake's token is its Basic credentials, encrypted. So no password is kept, and every call is checked."""

    def __init__(self, settings: Settings, door: Door, loop: Loop) -> None:
        self._settings = settings
        self._door = door
        self._loop = loop
        self._origins = Origins(settings.server.trusted_proxies, local_only=not settings.auth.is_enabled)
        self._cipher = Fernet(Fernet.generate_key())

    def start_call(self, info: flight.CallInfo, headers: Mapping[str, Sequence[str | bytes]]) -> _Exchange:
        with as_status():
            received = {
                name: [value for value in values if isinstance(value, str)]
                for name, values in headers.items()
                if not name.endswith("-bin")
            }
            answer = {}
            if info.method == flight.FlightMethod.HANDSHAKE:
                answer = self._shake_hands(received)
            if info.method != flight.FlightMethod.DO_GET and not has_cookie(received.get("cookie", ())):
                answer["set-cookie"] = EMPTY_COOKIE
            return _Exchange(received, answer)

    def admit(self, context: flight.ServerCallContext) -> Call:
        # As `ipv4:127.0.0.1:1234` or `ipv6:%5B::1%5D:1234`.
        address = unquote(context.peer()).partition(":")[2].rpartition(":")[0].strip("[]")
        request = self._request(context.get_middleware(MIDDLEWARE).received, address)
        return Call(
            context, self._identity(request), Session(context, request.headers), request.headers.get("traceparent")
        )

    def _shake_hands(self, headers: _Headers) -> dict[str, str]:
        """Tells of a wrong password at once where that is safe. Otherwise the next call does."""
        authorization = next(iter(headers.get("authorization", ())), "")
        server = self._settings.server
        is_local = is_loopback(server.host) and not server.trusted_proxies
        if is_local or server.tls:
            # Others' failures under the shared address must lock nobody out.
            with suppress(TooManyRequestsError):
                self._identity(self._request(headers, "127.0.0.1" if is_local else _HANDSHAKE_ADDRESS))
        if not authorization.lower().startswith("basic "):
            return {}
        return {"authorization": _TOKEN_PREFIX + self._cipher.encrypt(authorization.encode()).decode()}

    def _request(self, headers: _Headers, address: str) -> Request:
        credentials = list(map(self._unsealed, headers.get("authorization", ())))
        lines = headers | {"host": ["localhost"], "authorization": credentials}
        scope = {
            "type": "http",
            "method": "POST",
            "scheme": "https" if self._settings.server.tls else "http",
            "client": (address, 0),
            "headers": [(name.encode(), value.encode()) for name, values in lines.items() for value in values],
            # pyarrow does not pass on a client's certificate.
            CERTIFICATE_KEY: None,
        }
        self._origins.mark(scope)
        return Request(scope)

    def _unsealed(self, authorization: str) -> str:
        if authorization.startswith(_TOKEN_PREFIX):
            try:
                authorization = self._cipher.decrypt(authorization.removeprefix(_TOKEN_PREFIX).encode()).decode()
            except InvalidToken:
                raise AuthenticationError("The session has ended; connect again") from None
        scheme, _, secret = authorization.partition(" ")
        # Go's client, and so ADBC, leaves out the padding of base64.
        return authorization + "=" * (-len(secret) % 4) if scheme.lower() == "basic" else authorization

    def _identity(self, request: Request) -> Identity:
        users = claimed_users(request.headers)
        if not (self._settings.auth.is_enabled or users or "authorization" in request.headers):
            users = [_NAMELESS_USER]
        return self._loop.run(self._door.admit(request, users))
