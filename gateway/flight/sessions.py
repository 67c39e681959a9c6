"""A client's state: what its X-Trino headers say, and then what its statements changed, which it keeps in a cookie."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterable
from dataclasses import replace

from pyarrow import flight
from pydantic import TypeAdapter
from starlette.datastructures import Headers
from starlette.requests import cookie_parser

from compat.errors import ErrorCode, TrinoError, not_supported
from engine.request import StateChanges
from gateway.client_state import changed_state
from gateway.trino.headers import read_state

_COOKIE = "floegate_state"
# Sent to every client that brings none, to learn whether it keeps cookies.
EMPTY_COOKIE = f"{_COOKIE}=e30"
# gRPC allows a call 8 KiB of headers.
_MOST_COOKIE_CHARACTERS = 4096
_CHANGES = TypeAdapter(StateChanges)


def _cookie(lines: Iterable[str]) -> str | None:
    return cookie_parser("; ".join(lines)).get(_COOKIE)


def has_cookie(lines: Iterable[str]) -> bool:
    return _cookie(lines) is not None


class Session:
    """Lives for one call. The cookie can say nothing that headers could not, so it is not signed."""

    def __init__(self, context: flight.ServerCallContext, headers: Headers) -> None:
        cookie = _cookie(headers.getlist("cookie"))
        self.keeps_cookies = cookie is not None
        self._context = context
        try:
            self._changes = _CHANGES.validate_json(urlsafe_b64decode(cookie + "==")) if cookie else StateChanges()
        except ValueError:
            raise TrinoError(ErrorCode.GENERIC_USER_ERROR, f"The cookie {_COOKIE} is not valid") from None
        state = changed_state(read_state(headers), self._changes)
        self.state = replace(state, transaction_id=None, supports_transactions=False, capabilities=frozenset({"PATH"}))

    def change(self, changes: StateChanges) -> None:
        """Fails where the client would go on as if nothing had changed."""
        if changes == StateChanges():
            return
        if not self.keeps_cookies:
            raise TrinoError(
                ErrorCode.NOT_SUPPORTED,
                "Changing the session needs a client that keeps cookies (in ADBC, set "
                "adbc.flight.sql.rpc.with_cookie_middleware to true), or else send X-Trino headers",
            )
        self.keep(changes)

    def keep(self, changes: StateChanges) -> None:
        before = self._changes
        merged = StateChanges(
            catalog=changes.catalog or before.catalog,
            schema=changes.schema or before.schema,
            path=before.path if changes.path is None else changes.path,
            properties=before.properties | changes.properties,
            prepared=before.prepared | changes.prepared,
            roles=before.roles | changes.roles,
        )
        text = urlsafe_b64encode(_CHANGES.dump_json(merged, exclude_defaults=True)).decode().rstrip("=")
        if len(text) > _MOST_COOKIE_CHARACTERS:
            raise not_supported(f"Over Flight SQL, a session's state of more than {_MOST_COOKIE_CHARACTERS} characters")
        self._context.add_header("set-cookie", f"{_COOKIE}={text}")

    def forget(self) -> None:
        self._context.add_header("set-cookie", EMPTY_COOKIE)
