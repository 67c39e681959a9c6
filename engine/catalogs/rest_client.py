"""HTTP to one Iceberg REST catalog: shared connections, and each call made with one user's token."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from urllib.parse import quote, urlsplit

import httpx
import orjson
from cachetools import TTLCache

from compat.errors import ErrorCode, TrinoError
from engine.catalogs import failures
from engine.catalogs.breaker import Breaker, NotAnsweringError
from engine.catalogs.documents import Document
from engine.catalogs.rest_login import shared_login
from engine.request import Control, Identity
from engine.settings import CatalogSettings

_CONFIG_SECONDS = 300
_CONFIGS_KEPT = 10_000
_CONNECT_SECONDS = 5

# By HTTP status: the error that it stands for in one call, or None for "there is no such thing".
Meanings = Mapping[int, TrinoError | None]


@dataclass(frozen=True, slots=True)
class ServerConfig:
    prefix: str
    properties: Mapping[str, str]
    may_have_views: bool


class RestClient:
    def __init__(self, name: str, settings: CatalogSettings) -> None:
        self.name = name
        self.uri = str(settings.uri)
        self._settings = settings
        self._breaker = Breaker()
        login = shared_login(name, settings)
        self._http = _client(settings, login, kept_connections=32)
        # A kept connection may be closed just as it is used, and then nobody knows whether a commit was sent.
        self._http_for_changes = _client(settings, login, kept_connections=0)
        self._lock = threading.Lock()
        self._configs: TTLCache[tuple[str, str], ServerConfig] = TTLCache(_CONFIGS_KEPT, _CONFIG_SECONDS)

    def close(self) -> None:
        self._http.close()
        self._http_for_changes.close()

    def config(self, identity: Identity) -> ServerConfig:
        """Kept for each user apart, since a catalog may answer each differently. It grants nothing."""
        with self._lock:
            if known := self._configs.get(identity.key):
                return known
        query = {"warehouse": self._settings.warehouse} if self._settings.warehouse else {}
        answer = self._call(identity, "GET", "config", f"access catalog {self.name}", {}, None, query) or {}
        properties = {**(answer.get("defaults") or {}), **(answer.get("overrides") or {})}
        prefix = properties.get("prefix", "").strip("/")
        endpoints = answer.get("endpoints")
        may_have_views = not endpoints or any(endpoint.endswith("/views") for endpoint in endpoints)
        config = ServerConfig(f"{prefix}/" if prefix else "", properties, may_have_views)
        with self._lock:
            self._configs[identity.key] = config
        return config

    def call(
        self,
        identity: Identity,
        method: str,
        path: tuple[str, ...],
        action: str,
        meanings: Meanings,
        body: Document | None = None,
        query: Mapping[str, str] | None = None,
    ) -> Document | None:
        """`action` completes "Cannot ..." in an error."""
        return self._call(identity, method, self.address(identity, path), action, meanings, body, query)

    def address(self, identity: Identity, path: tuple[str, ...]) -> str:
        return self.config(identity).prefix + "/".join(map(_segment, path))

    def sign(self, identity: Identity, url: str, action: str, request: Document) -> Document:
        """Has the catalog sign a request to S3. A user's token goes to no other server than the configured one."""
        if urlsplit(url)[:2] != urlsplit(self.uri)[:2]:
            raise failures.catalog_error(self.name, action, "names a signer on another server")
        answer = self._call(identity, "POST", url, action, {}, request, None) or {}
        if not isinstance(answer.get("uri"), str) or not isinstance(answer.get("headers"), dict):
            raise failures.catalog_error(self.name, action, "did not sign the request")
        return {"uri": answer["uri"], "headers": answer["headers"]}

    def pages(self, identity: Identity, path: tuple[str, ...], action: str, meanings: Meanings) -> Iterator[Document]:
        """No pages at all means that there is no such thing to list."""
        seen = set()
        token = ""
        while (page := self.call(identity, "GET", path, action, meanings, query={"pageToken": token})) is not None:
            yield page
            seen.add(token)
            token = page.get("next-page-token") or ""
            if not token:
                return
            if token in seen:
                raise failures.catalog_error(self.name, action, "sent the same page twice")

    def _call(
        self,
        identity: Identity,
        method: str,
        address: str,
        action: str,
        meanings: Meanings,
        body: Document | None,
        query: Mapping[str, str] | None,
    ) -> Document | None:
        def send(token: str | None) -> httpx.Response:
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            content = None if body is None else orjson.dumps(body)
            http = self._http
            if method != "GET":
                http, headers = self._http_for_changes, {**headers, "Connection": "close"}
            with self._breaker.call():
                return http.request(method, address, params=query, headers=headers, content=content)

        try:
            with Control.waiting_outside(), Control.step("catalog", f"{method} {self.name}"):
                response = send(token := self._token(identity, action, None))
                # A long statement can outlive its token.
                if response.status_code in (401, 419) and (newer := self._token(identity, action, token)) != token:
                    response = send(newer)
        except NotAnsweringError:
            raise failures.catalog_error(self.name, action, "is not answering") from None
        except httpx.HTTPError as error:
            reason = "did not answer in time" if isinstance(error, httpx.TimeoutException) else "cannot be reached"
            was_sent = not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
            unknown = meanings.get(504) if was_sent else None
            raise unknown or failures.catalog_error(self.name, action, reason) from None
        if response.status_code in meanings:
            if meaning := meanings[response.status_code]:
                raise meaning
            return None
        if not response.is_success:
            raise failures.of_status(self.name, action, response.status_code)
        try:
            answer = orjson.loads(response.content or b"{}")
        except orjson.JSONDecodeError:
            answer = None
        if not isinstance(answer, dict):
            raise meanings.get(502) or failures.catalog_error(self.name, action, "did not answer as Iceberg's API does")
        return answer

    def _token(self, identity: Identity, action: str, refused: str | None) -> str | None:
        if shared := self._settings.shared:
            return shared.token.get_secret_value() if shared.token else None
        if identity.tokens:
            return identity.tokens.get(self._settings.audience, refused)
        if identity.is_authenticated:
            raise failures.denied(f"{action}: this way of logging in gives no token for the catalog")
        return None


def _client(settings: CatalogSettings, login: httpx.Auth | None, kept_connections: int) -> httpx.Client:
    return httpx.Client(
        base_url=f"{str(settings.uri).rstrip('/')}/v1/",
        auth=login,
        headers={"X-Iceberg-Access-Delegation": "vended-credentials", "Content-Type": "application/json"},
        timeout=httpx.Timeout(settings.timeout_seconds, connect=min(settings.timeout_seconds, _CONNECT_SECONDS)),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=kept_connections),
        # A cookie set for one user must not go out with the next one's call.
        cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
    )


def _segment(name: str) -> str:
    # No quoting keeps these from being read as steps of the path.
    if name in ("", ".", ".."):
        raise TrinoError(ErrorCode.NOT_SUPPORTED, f"A REST catalog cannot be asked for the name '{name}'")
    return quote(name, safe="")
