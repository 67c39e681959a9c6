"""How a REST catalog that is declared as shared is told who is calling."""

import threading
import time
from collections.abc import Generator

import httpx

from engine.catalogs import failures
from engine.catalogs.keys import ACCESS_KEY, SECRET_KEY, SESSION_TOKEN
from engine.catalogs.shared_keys import SharedKeys
from engine.settings import CatalogSettings, SharedSettings

_Flow = Generator[httpx.Request, httpx.Response, None]
_USUAL_TOKEN_SECONDS = 3600


def shared_login(name: str, settings: CatalogSettings) -> httpx.Auth | None:
    if (shared := settings.shared) is None:
        return None
    if settings.signing_name:
        return _SigV4(SharedKeys(shared), settings.signing_name, str(settings.region))
    if shared.token_uri:
        return _ClientCredentials(name, shared, settings.timeout_seconds)
    if shared.username:
        return httpx.BasicAuth(shared.username, shared.password.get_secret_value() if shared.password else "")
    return None


class _SigV4(httpx.Auth):
    requires_request_body = True

    def __init__(self, keys: SharedKeys, service: str, region: str) -> None:
        self._keys = keys
        self._scope = service, region

    def auth_flow(self, request: httpx.Request) -> _Flow:
        # Imported here, because it is slow and few need it.
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        keys = self._keys.aws_keys()
        signer = SigV4Auth(Credentials(keys[ACCESS_KEY], keys[SECRET_KEY], keys.get(SESSION_TOKEN)), *self._scope)
        address, query = str(request.url.copy_with(query=None)), dict(request.url.params)
        signed = AWSRequest(request.method, address, data=request.content, params=query)
        signed.headers["X-Amz-Content-SHA256"] = signer.payload(signed)
        signer.add_auth(signed)
        request.headers.update(dict(signed.headers))
        yield request


class _ClientCredentials(httpx.Auth):
    def __init__(self, name: str, shared: SharedSettings, timeout_seconds: float) -> None:
        self._name = name
        self._shared = shared
        self._timeout_seconds = timeout_seconds
        self._lock = threading.Lock()
        self._token = ""
        self._renew_at = 0.0

    def auth_flow(self, request: httpx.Request) -> _Flow:
        request.headers["Authorization"] = f"Bearer {(token := self._current(None))}"
        if (yield request).status_code in (401, 419):
            request.headers["Authorization"] = f"Bearer {self._current(token)}"
            yield request

    def _current(self, refused: str | None) -> str:
        with self._lock:
            if self._token == refused or time.monotonic() >= self._renew_at:
                self._token, seconds = self._ask()
                self._renew_at = time.monotonic() + seconds / 2
            return self._token

    def _ask(self) -> tuple[str, float]:
        shared = self._shared
        assert shared.token_uri and shared.password
        form = {"grant_type": "client_credentials", "client_id": shared.username, "scope": shared.scope or "catalog"}
        form["client_secret"] = shared.password.get_secret_value()
        try:
            answer = httpx.post(shared.token_uri, data=form, timeout=self._timeout_seconds).raise_for_status().json()
            return str(answer["access_token"]), float(answer.get("expires_in") or _USUAL_TOKEN_SECONDS)
        except (httpx.HTTPError, ValueError, KeyError, TypeError):
            raise failures.catalog_error(self._name, "log in", "got no token for its client") from None
