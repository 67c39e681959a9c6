"""Where a request comes from and which address it used, checked before any endpoint sees it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.addresses import is_loopback
from gateway.http.connection import CERTIFICATE_KEY

_AUTHORITY = re.compile(r"(?:\[(?P<literal>[0-9a-fA-F:.]+)\]|(?P<name>[\w.-]+))(?::(?P<port>\d{1,5}))?", re.ASCII)
_SCOPE_KEY = "floegate.origin"
_MOST_PROXIES = 16

_Address = IPv4Address | IPv6Address

_is_loopback = lru_cache(maxsize=64)(is_loopback)


@dataclass(frozen=True, slots=True)
class Origin:
    base_url: str  # As the client spells this server.
    is_local: bool  # The client is on this machine, with no proxy between.
    address: str  # The client's, or for IPv6 its network's.
    certificate: bytes | None = field(repr=False)

    @property
    def is_private(self) -> bool:
        """Whether credentials arrive unseen by others."""
        return self.is_local or self.base_url.startswith("https:")


def origin_of(request: Request) -> Origin:
    origin: Origin = request.scope[_SCOPE_KEY]
    return origin


def set_origin(scope: Scope, origin: Origin) -> None:
    scope[_SCOPE_KEY] = origin


def require_privacy(request: Request) -> None:
    if not origin_of(request).is_private:
        raise HTTPException(403, "Credentials are accepted only by HTTPS, or on loopback")


class OriginMiddleware:
    def __init__(self, app: ASGIApp, proxies: Sequence[IPv4Network | IPv6Network], local_only: bool) -> None:
        self._app = app
        self._origins = Origins(proxies, local_only)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            self._origins.mark(scope)
        except HTTPException as refusal:
            await PlainTextResponse(refusal.detail, refusal.status_code)(scope, receive, send)
        else:
            await self._app(scope, receive, send)


class Origins:
    def __init__(self, proxies: Sequence[IPv4Network | IPv6Network], local_only: bool) -> None:
        self._proxies = proxies
        self._local_only = local_only

    def mark(self, scope: Scope) -> None:
        """Lets `origin_of` answer for the request. Raises HTTPException."""
        set_origin(scope, self._origin(scope))

    def _origin(self, scope: Scope) -> Origin:
        headers = Headers(scope=scope)
        peer = _peer(scope["client"][0])
        is_proxy = self._is_proxy(peer)
        forwarded = _forwarded(headers) if is_proxy else {}
        scheme = forwarded.get("proto", str(scope["scheme"])).lower()
        authority = forwarded.get("host", headers.get("host", ""))
        parts = _AUTHORITY.fullmatch(authority)
        if parts and not parts["port"] and "port" in forwarded:
            authority += ":" + forwarded["port"]
            parts = _AUTHORITY.fullmatch(authority)
        if not parts or scheme not in ("http", "https"):
            raise HTTPException(400, "The Host or forwarding header is missing or malformed")
        origin = Origin(
            f"{scheme}://{authority}",
            peer.is_loopback and not forwarded,
            _counted_as(self._client(headers, peer, forwarded) if is_proxy else peer),
            # A proxy's own certificate says nothing of the clients behind it.
            None if is_proxy else scope[CERTIFICATE_KEY],
        )
        # A web page can reach loopback too, under a name of its own that it points there.
        if self._local_only and not (origin.is_local and _is_loopback(parts["literal"] or parts["name"])):
            raise HTTPException(403, "Without authentication, Floegate answers only as localhost")
        # A browser would lend any page its place on the network, its certificate and a password that it remembers.
        if headers.get("origin", origin.base_url) != origin.base_url and scope["method"] != "GET":
            raise HTTPException(403, "Floegate refuses requests from other web pages")
        return origin

    def _is_proxy(self, address: _Address) -> bool:
        return any(address in network for network in self._proxies)

    def _client(self, headers: Headers, peer: _Address, forwarded: dict[str, str]) -> _Address:
        """The nearest address that is not a trusted proxy's. Those before it may be the client's invention."""
        listed = ",".join(headers.getlist("x-forwarded-for")) or forwarded.get("for", "")
        with suppress(ValueError):
            for entry in reversed(listed.rsplit(",", _MOST_PROXIES)):
                if not self._is_proxy(peer):
                    break
                parts = _AUTHORITY.fullmatch(entry.strip())
                peer = _peer(parts["literal"] or parts["name"] if parts else entry.strip())
        return peer


def _counted_as(address: _Address) -> str:
    """Whoever has one IPv6 address has its whole network."""
    return str(IPv6Network((int(address), 64), strict=False) if isinstance(address, IPv6Address) else address)


@lru_cache(maxsize=1024)
def _peer(host: str) -> _Address:
    address = ip_address(host)
    return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address


def _forwarded(headers: Headers) -> dict[str, str]:
    """What the nearest proxy says. Earlier entries of these lists may be the client's own."""

    def last(name: str) -> str:
        return ",".join(headers.getlist(name)).rpartition(",")[2].strip()

    if found := {key: value for key in ("proto", "host", "port") if (value := last(f"x-forwarded-{key}"))}:
        return found
    pairs = (pair.partition("=") for pair in last("forwarded").split(";") if pair)
    return {key.strip().lower(): value.strip('" ') for key, _, value in pairs}
