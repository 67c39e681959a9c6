"""Showing a statement's progress, its result and its error."""

import sys
from collections.abc import Sequence
from contextlib import closing

from rich.cells import cell_len

from compat.syntax.redaction import redact
from gateway.shell.connection import Column, Row, StatementError, Step, Steps
from gateway.shell.formats import Format, Lines, lines_of
from gateway.shell.table import draw_table
from gateway.shell.terminal import ProgressLine, page, say, styled, visible

# A table is drawn whole, so its rows are held until then.
MOST_TABLE_ROWS = 10_000
_RED = 31
_CHARACTERS_BEFORE_CARET = 60
_SHOWN_CHARACTERS = 100


class Output:
    """Results go to standard output, and all else to standard error."""

    def __init__(self, format_: Format, is_interactive: bool) -> None:
        self.format = format_
        self.shows_time = is_interactive
        self._is_interactive = is_interactive
        self._is_terminal = sys.stdout.isatty()

    def show(self, steps: Steps) -> None:
        progress = ProgressLine()
        try:
            with closing(steps):
                summary, seconds = self._follow(steps, progress)
        finally:
            progress.clear()
        if self.shows_time:
            say(f"{summary} ({seconds:.2f} s)")
        elif self._is_interactive or not summary[0].isdigit():
            say(summary)
        sys.stdout.flush()

    def _follow(self, steps: Steps, progress: ProgressLine) -> tuple[str, float]:
        last, count, is_cut = Step(""), 0, False
        held: list[Row] = []
        lines: Lines | None = None
        for last in steps:
            if last.rows and not last.update_type:
                count += len(last.rows)
                if self.format is not Format.TABLE:
                    progress.clear()
                    lines = self._write(lines, last.columns, last.rows)
                elif len(held := [*held, *last.rows]) > MOST_TABLE_ROWS:
                    if is_cut := self._is_interactive:
                        break
                    progress.clear()
                    self._draw(last.columns, held)
                    held = []
            progress.show(last)
        progress.clear()
        seconds = progress.seconds
        if last.update_type:
            changed = "" if last.update_count is None else f": {_rows(last.update_count)}"
            return visible(last.update_type) + changed, seconds
        if self.format is not Format.TABLE:
            self._write(lines, last.columns, ())
        elif held or not count:
            steps.close()
            self._draw(last.columns, held[:MOST_TABLE_ROWS])
        return f"The first {_rows(MOST_TABLE_ROWS)}; .format csv gives all" if is_cut else _rows(count), seconds

    def _write(self, lines: Lines | None, columns: Sequence[Column], rows: Sequence[Row]) -> Lines:
        """The heading comes with the first rows, so that a query that fails at once prints nothing."""
        heading = ""
        if lines is None:
            lines = lines_of(self.format, columns)
            heading = lines.heading
        text = heading + "".join(map(lines.of_row, rows))
        sys.stdout.write(visible(text) if self._is_terminal else text)
        return lines

    def _draw(self, columns: Sequence[Column], rows: Sequence[Row]) -> None:
        table = draw_table(columns, rows, self._is_terminal)
        if self._is_interactive:
            page(*table)
        else:
            sys.stdout.write(table.text)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def show_problem(message: str) -> None:
    say(styled(visible(message), _RED, sys.stderr.isatty()))


def show_error(error: StatementError, sql: str, origin: str) -> None:
    """`origin` is what comes before the message, such as a file's name and line."""
    show_problem(f"{origin}{error.name}: {error}")
    lines = sql.split("\n")
    # A script's errors end up in logs.
    if error.position is None or not 0 < error.position.line <= len(lines) or redact(sql) != sql:
        return
    line, column = lines[error.position.line - 1].replace("\t", " ").rstrip("\r"), error.position.column - 1
    start = max(0, column - _CHARACTERS_BEFORE_CARET)
    lead, end = "  …" if start else "  ", start + _SHOWN_CHARACTERS
    say(lead + visible(line[start:end]) + ("…" if len(line) > end else ""))
    show_problem(" " * cell_len(lead + visible(line[start:column])) + "^")
