"""`hf://datasets/owner/name[@revision]/path`: the files of a repository on Hugging Face."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO
from urllib.parse import quote, unquote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from compat.errors import ErrorCode, TrinoError, not_supported
from engine.files import failures
from engine.files.addresses import child, is_under, segments
from engine.files.permissions import Permissions
from engine.files.stores.base import Entry
from engine.files.stores.web import WebStore

_ADDRESS = re.compile(r"hf://(datasets/[\w.-]+/[\w.-]+)(?:@([^/]+))?(?:/(.*))?", re.DOTALL | re.ASCII)
_MOST_PAGES = 200
_MOST_PAGE_BYTES = 16 * 2**20


class _Listed(BaseModel):
    type: str
    path: str


_PAGE = TypeAdapter(list[_Listed])


class HuggingFaceStore:
    def __init__(self, permissions: Permissions, web: WebStore, hub: str) -> None:
        self._permissions = permissions
        self._web = web
        self._hub = hub.rstrip("/")

    def find(self, address: str) -> Entry | None:
        self._permissions.check("read", address)
        return Entry(address)

    def children(self, folder: str) -> list[Entry]:
        repository, revision, path = self._parts(folder)
        url = f"{self._hub}/api/{repository}/tree/{revision}/{path}".rstrip("/")
        entries: list[Entry] = []
        for _ in range(_MOST_PAGES):
            try:
                with self._get(folder, url) as response:
                    entries += _entries(folder, response)
            except TrinoError as error:
                if error.code is ErrorCode.NOT_FOUND and not entries:
                    return []
                raise
            if "next" not in response.links:
                return entries
            url = response.links["next"]["url"]
        raise failures.too_large(f"'{folder}' holds too many files to list")

    def create(self, address: str) -> AbstractContextManager[IO[bytes]]:
        self._permissions.check("write", address)
        raise not_supported("Writing to Hugging Face")

    def download(self, entry: Entry) -> Iterator[bytes]:
        repository, revision, path = self._parts(entry.address)
        with self._get(entry.address, f"{self._hub}/{repository}/resolve/{revision}/{path}") as response:
            yield from response.iter_raw()

    def _get(self, address: str, url: str) -> AbstractContextManager[httpx.Response]:
        repository = self._parts(address)[0]
        own = [segments(f"{self._hub}/{area}{repository}") for area in ("", "api/", "api/resolve-cache/")]
        return self._web.get(address, url, lambda url: any(is_under(segments(url), prefix) for prefix in own))

    def _parts(self, address: str) -> tuple[str, str, str]:
        """As they go into a URL."""
        self._permissions.check("read", address)
        if not (match := _ADDRESS.fullmatch(address)):
            reason = f"'{address}' is not of the form hf://datasets/owner/name[@revision]/path"
            raise TrinoError(ErrorCode.INVALID_FUNCTION_ARGUMENT, reason)
        return match[1], quote(unquote(match[2] or "main"), safe=""), quote(match[3] or "")


def _entries(folder: str, response: httpx.Response) -> list[Entry]:
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > _MOST_PAGE_BYTES:
            break
    try:
        listed = _PAGE.validate_json(body)
    except ValidationError:
        raise failures.unavailable(folder, "the answer is not a list of files") from None
    return [Entry(child(folder, item.path.rpartition("/")[2]), item.type == "directory") for item in listed]
