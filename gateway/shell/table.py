"""Results as a table for people to read."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from rich.cells import cell_len

from gateway.shell.connection import Column, Row
from gateway.shell.terminal import styled, visible
from gateway.shell.values import is_number, text_speller

_PLAIN, _BOLD, _FAINT = 0, 1, 2
# One long value must not pad every row of its column.
_MOST_COLUMN_CELLS = 1000
_MOST_TYPE_CELLS = 30


class _Cell(NamedTuple):
    lines: list[str]
    style: int


class Table(NamedTuple):
    text: str
    width: int


def _cell(text: str, style: int = _PLAIN) -> _Cell:
    return _Cell(visible(text).replace("\t", "\\t").split("\n"), style)


def draw_table(columns: Sequence[Column], rows: Sequence[Row], is_terminal: bool) -> Table:
    spellers = list(map(text_speller, columns))
    head = [[_cell(column["name"], _BOLD) for column in columns], [_type_cell(column["type"]) for column in columns]]
    body = [
        [
            _cell("NULL", _FAINT) if value is None else _cell(spell(value))
            for spell, value in zip(spellers, row, strict=True)
        ]
        for row in rows
    ]
    widths = [
        min(_MOST_COLUMN_CELLS, max(cell_len(line) for cell in cells for line in cell.lines))
        for cells in zip(*head, *body, strict=True)
    ]
    to_the_right = list(map(is_number, columns))

    def rule(left: str, middle: str, right: str) -> str:
        return left + middle.join("─" * (width + 2) for width in widths) + right

    def padded(text: str, style: int, width: int, is_right: bool) -> str:
        space, shown = " " * (width - cell_len(text)), styled(text, style, is_terminal and style != _PLAIN)
        return space + shown if is_right else shown + space

    def lines(block: list[list[_Cell]]) -> Iterator[str]:
        for cells in block:
            styles = [cell.style for cell in cells]
            for texts in zip_longest(*(cell.lines for cell in cells), fillvalue=""):
                yield "│ " + " │ ".join(map(padded, texts, styles, widths, to_the_right)) + " │"

    middle = [rule(*"├┼┤"), *lines(body)] if body else []
    return Table("\n".join([rule(*"┌┬┐"), *lines(head), *middle, rule(*"└┴┘"), ""]), sum(widths) + 3 * len(widths) + 1)


def _type_cell(name: str) -> _Cell:
    name = name.replace(" with time zone", " tz")
    return _cell(name if len(name) <= _MOST_TYPE_CELLS else name[: _MOST_TYPE_CELLS - 1] + "…", _FAINT)
