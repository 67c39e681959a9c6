"""The objects in a JSON file: one on each line, one after another, or in one array."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from engine.files import failures
from engine.files.formats.text import MOST_CHARACTERS, undecodable

_CHUNK_CHARACTERS = 2**20
# Files that were joined together have a byte-order mark wherever one began.
_SPACE = re.compile("[ \t\r\n\ufeff\x1e]*")
# Tabs and line breaks within strings are common, and can mean only themselves.
_DECODER = json.JSONDecoder(strict=False)


class JsonFile:
    def __init__(self, address: str, text: IO[str]) -> None:
        self._address = address
        self._text = text
        self._buffer = ""
        self._offset = 0
        self._lines_before = 0

    def records(self) -> Iterator[tuple[dict[str, Any], int]]:
        """Each with its length in characters."""
        while start := self._peek():
            if start != "[":
                yield self._record()
                continue
            self._offset += 1
            while self._peek() != "]":
                yield self._record()
                if (mark := self._peek()) not in (",", "]"):
                    reason = "expected , or ] after an object" if mark else "the array is never closed"
                    raise failures.malformed(self._address, reason, self._line(self._offset))
                self._offset += mark == ","
            self._offset += 1

    def _peek(self) -> str:
        """The next character that is not a space, or nothing at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._offset)
            self._offset = space.end() if space else self._offset
            if self._offset < len(self._buffer) or not self._fill():
                return self._buffer[self._offset : self._offset + 1]

    def _record(self) -> tuple[dict[str, Any], int]:
        if (start := self._peek()) != "{":
            found = failures.quoted(self._buffer[self._offset : self._offset + 20]) if start else "the end of the file"
            reason = f"expected a JSON object, but found {found}"
            raise failures.malformed(self._address, reason, self._line(self._offset))
        while True:
            try:
                record, end = _DECODER.raw_decode(self._buffer, self._offset)
            except json.JSONDecodeError as error:
                # It may only be cut off by the end of the buffer.
                line, problem_line = self._line(self._offset), self._line(error.pos)
                is_cut = error.msg.startswith("Unterminated") or len(self._buffer) - error.pos < len("-Infinity\\u0000")
                if is_cut and len(self._buffer) - self._offset > MOST_CHARACTERS:
                    reason = f"an object may have {MOST_CHARACTERS} characters"
                    raise failures.malformed(self._address, reason, line) from None
                if is_cut and self._fill():
                    continue
                place = "" if problem_line == line else f", on line {problem_line}"
                reason = f"the object is not valid JSON ({re.sub('( starting)? at$', '', error.msg)}{place})"
                raise failures.malformed(self._address, reason, line) from None
            except (ValueError, RecursionError):
                reason = "the object is nested too deeply, or has a number of thousands of digits"
                raise failures.malformed(self._address, reason, self._line(self._offset)) from None
            length, self._offset = end - self._offset, end
            return record, length

    def _fill(self) -> bool:
        self._lines_before = self._line(self._offset) - 1
        self._buffer, self._offset = self._buffer[self._offset :], 0
        pieces: list[str] = []
        wanted = max(_CHUNK_CHARACTERS, len(self._buffer))
        try:
            # By lines, so that a byte that cannot be decoded is placed.
            while wanted > 0 and (piece := self._text.readline(wanted)):
                pieces.append(piece)
                wanted -= len(piece)
        except UnicodeError as error:
            raise undecodable(self._address, error, self._line(len(self._buffer)) - 1 + len(pieces)) from None
        self._buffer += "".join(pieces)
        return bool(pieces)

    def _line(self, offset: int) -> int:
        return self._lines_before + self._buffer.count("\n", 0, offset) + 1
