"""Answers, compressed where that pays."""

import asyncio
import gzip
import re
from collections.abc import Iterable

import orjson
from starlette.requests import Request
from starlette.responses import Response

from gateway.http.origin import origin_of

_MIN_COMPRESSED_BYTES = 4096
_ACCEPTS_GZIP = re.compile(r"(?:^|,)\s*gzip\s*(?:;\s*q=(?:1|0\.0*[1-9])[\d.]*\s*)?(?:,|$)", re.IGNORECASE)


async def json_response(request: Request, document: object, headers: Iterable[tuple[str, str]] = ()) -> Response:
    return await bytes_response(request, orjson.dumps(document), "application/json", headers)


async def bytes_response(
    request: Request, body: bytes, media_type: str, headers: Iterable[tuple[str, str]] = (), may_compress: bool = True
) -> Response:
    lines = [("cache-control", "no-store"), *headers]
    if may_compress and _compression_pays(request, body):
        body = await asyncio.to_thread(gzip.compress, body, 1)
        lines.append(("content-encoding", "gzip"))
    response = Response(body, media_type=media_type)
    response.raw_headers += [(name.encode(), value.encode("latin-1")) for name, value in lines]
    return response


def _compression_pays(request: Request, body: bytes) -> bool:
    """Loopback moves bytes faster than gzip shrinks them."""
    return (
        len(body) >= _MIN_COMPRESSED_BYTES
        and not origin_of(request).is_local
        and _ACCEPTS_GZIP.search(request.headers.get("accept-encoding", "")[:1024]) is not None
    )
