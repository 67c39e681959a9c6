"""Which addresses are safe for credentials."""

from ipaddress import ip_address
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def url_of(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def shown_url(scheme: str, host: str, port: int) -> str:
    """Where a client on this machine finds a listener."""
    return url_of(scheme, "localhost" if host in ("0.0.0.0", "::") else host, port)


def require_secure_url(url: str) -> str:
    parts = urlsplit(url)
    if not parts.hostname or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
        raise ValueError("it must be an https address, or an http address on loopback")
    return url


SecureUrl = Annotated[str, AfterValidator(require_secure_url)]
