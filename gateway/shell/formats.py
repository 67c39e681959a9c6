"""Results as lines for programs to read. Each format tells NULL from every value."""

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

import orjson

from gateway.shell.connection import Column, Row
from gateway.shell.values import json_speller, text_speller

_NEEDS_QUOTES = re.compile(r'[",\r\n]|\A[\s\ufeff]|\s\Z|\A\Z')
_TSV_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    TSV = "tsv"
    JSON = "json"


class Lines(NamedTuple):
    heading: str
    of_row: Callable[[Row], str]


def lines_of(format_: Format, columns: Sequence[Column]) -> Lines:
    if format_ is Format.JSON:
        return _json_lines(columns)
    if format_ is Format.CSV:
        return _separated(columns, ",", _csv_field, "")
    return _separated(columns, "\t", lambda text: text.translate(_TSV_ESCAPES), "\\N")


def _csv_field(text: str) -> str:
    """Python's writer cannot tell an empty string from NULL."""
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _separated(columns: Sequence[Column], separator: str, field: Callable[[str], str], null: str) -> Lines:
    spellers = list(map(text_speller, columns))

    def line(row: Row) -> str:
        fields = (null if value is None else field(spell(value)) for spell, value in zip(spellers, row, strict=True))
        return separator.join(fields) + "\n"

    return Lines(separator.join(field(column["name"]) for column in columns) + "\n", line)


def _json_lines(columns: Sequence[Column]) -> Lines:
    """Not from a dictionary, which would lose a column whose name is taken."""
    members = [(orjson.dumps(column["name"]).decode(), json_speller(column)) for column in columns]

    def line(row: Row) -> str:
        return "{" + ",".join(f"{key}:{spell(value)}" for (key, spell), value in zip(members, row, strict=True)) + "}\n"

    return Lines("", line)
