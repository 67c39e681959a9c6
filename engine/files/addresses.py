"""Addresses of files: local paths, and URLs in S3, on the web and on Hugging Face."""

import os
import re
from urllib.parse import unquote

import httpx

from compat.errors import ErrorCode, TrinoError

LOCAL = "file"

_SCHEME = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]*)://")
_SCHEMES = {"s3": "s3", "s3a": "s3", "s3n": "s3", "hf": "hf", "http": "http", "https": "https", LOCAL: LOCAL}
_BUCKET = re.compile(r"[\w.-]+", re.ASCII)
# Servers differ in what they take for a step upwards: some decode twice, drop `;...`, or split at a backslash.
_DOTS = re.compile(r"(^|[/\\])\.\.?\s*(;[^/\\]*)?($|[/\\])")
_MOST_CHARACTERS = 8192


def scheme_of(address: str) -> str:
    return match[1].lower() if (match := _SCHEME.match(address)) else LOCAL


def is_web(address: str) -> bool:
    return scheme_of(address) in ("http", "https")


def shown(address: str) -> str:
    """Without the password or the signature that a URL may carry."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", address, flags=re.DOTALL) if is_web(address) else address


def normalized(written: str) -> str:
    """A local path made absolute, or a URL under the usual name of its scheme."""
    scheme = scheme_of(written)
    if scheme not in _SCHEMES:
        reason = f"Files at {scheme}:// are not supported: use a local path, s3://, https:// or hf://"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason)
    if "\0" in written or len(written) > _MOST_CHARACTERS:
        raise _invalid(f"A path holds no NUL, and at most {_MOST_CHARACTERS} characters")
    rest = _SCHEME.sub("", written, 1) if _SCHEME.match(written) else written
    return os.path.join(os.getcwd(), rest) if scheme == LOCAL else f"{_SCHEMES[scheme]}://{rest}"


def child(folder: str, name: str) -> str:
    return f"{folder.removesuffix('/')}/{name}"


def segments(address: str) -> tuple[str, ...]:
    """The steps that lead to a normalized address, once links are followed. Prefixes are compared by these."""
    scheme = scheme_of(address)
    if scheme == LOCAL:
        return LOCAL, *filter(None, os.path.realpath(address).split("/"))
    if is_web(address):
        url = _url(address)
        root, path = f"{url.host}:{url.port}", url.raw_path.decode().partition("?")[0][1:]
        steps = [unquote(step) for step in path.split("/")]
    else:
        root, _, path = address.partition("://")[2].partition("/")
        steps = path.split("/")
        if not _BUCKET.fullmatch(root):
            raise _invalid(f"'{address}' does not name a bucket or a repository")
    if _DOTS.search(unquote(unquote(path))):
        raise TrinoError(ErrorCode.PERMISSION_DENIED, f"Access Denied: '{shown(address)}' has . or .. in its path")
    if scheme == "hf" and len(steps) > 1:
        # Every revision of a repository is under its prefix.
        steps[1] = steps[1].partition("@")[0]
    return scheme, root, *(steps if steps[-1] else steps[:-1])


def is_under(place: tuple[str, ...], prefix: tuple[str, ...]) -> bool:
    return place[: len(prefix)] == prefix


def _url(address: str) -> httpx.URL:
    try:
        url = httpx.URL(address)
        if url.host and not url.userinfo:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise _invalid(f"'{shown(address)}' is not a valid URL, or holds a password, which belongs in a secret")


def _invalid(reason: str) -> TrinoError:
    return TrinoError(ErrorCode.INVALID_FUNCTION_ARGUMENT, reason)
