"""What the end of a file's name says of its format."""

import re
from typing import NamedTuple

from engine.files.addresses import shown

_FORMATS = {
    **dict.fromkeys(("csv", "txt", "psv"), "csv"),
    **dict.fromkeys(("tsv", "tab"), "tsv"),
    **dict.fromkeys(("jsonl", "ndjson"), "jsonl"),
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    "json": "json",
}
_COMPRESSIONS = {"gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd"}
_ENDING = re.compile(r"(?:\.(\w+))??(?:\.(gz|gzip|zst|zstd|bz2|xz|lz4|zip))?$")


class Ending(NamedTuple):
    format: str | None
    compression: str | None


def ending_of(address: str) -> Ending:
    match = _ENDING.search(shown(address).lower())
    format_, compression = match.groups("") if match else ("", "")
    return Ending(_FORMATS.get(format_), _COMPRESSIONS.get(compression, compression) or None)
