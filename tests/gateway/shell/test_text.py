"""Reading scripts, and writing values."""

import csv
import io
import json
import random
import re

import pytest

from compat.errors import Position
from gateway.shell.connection import StatementError
from gateway.shell.formats import Format, lines_of
from gateway.shell.output import show_error
from gateway.shell.scripts import is_complete, pieces
from gateway.shell.table import draw_table
from gateway.shell.terminal import visible

COLUMNS = [{"name": name, "type": "varchar", "typeSignature": {"rawType": "varchar", "arguments": []}} for name in "ab"]


def awkward_rows():
    generator = random.Random(7)
    parts = [*',"\t\r\n\\ é界\x1b\x9b\u202e', "\\N", "NULL", "=1"]

    def value():
        return None if generator.random() < 0.1 else "".join(generator.choices(parts, k=generator.randrange(4)))

    return [[value(), value()] for _ in range(500)]


def written(format_, rows):
    lines = lines_of(format_, COLUMNS)
    return lines.heading + "".join(map(lines.of_row, rows))


def test_csv_reads_back_and_tells_null_from_an_empty_string():
    rows = awkward_rows()
    read = list(csv.reader(io.StringIO(written(Format.CSV, rows), newline="")))
    assert read == [["a", "b"], *([value or "" for value in row] for row in rows)]
    assert written(Format.CSV, [[None, ""]]) == 'a,b\n,""\n'


def test_tsv_reads_back():
    def value(field):
        escapes = {"t": "\t", "n": "\n", "r": "\r", "\\": "\\"}
        return None if field == "\\N" else re.sub(r"\\(.)", lambda escape: escapes[escape[1]], field)

    rows = awkward_rows()
    assert [list(map(value, line.split("\t"))) for line in written(Format.TSV, rows).split("\n")[1:-1]] == rows


def test_json_reads_back_even_as_a_terminal_gets_it():
    rows = awkward_rows()
    assert [list(json.loads(line).values()) for line in visible(written(Format.JSON, rows)).splitlines()] == rows


def test_a_table_holds_nothing_that_drives_a_terminal():
    assert all(line.isprintable() for line in draw_table(COLUMNS, awkward_rows(), False).text.split("\n"))
    assert draw_table(COLUMNS, [["界\nx", "\x1b[2J"], [None, "\t"]], False).text.splitlines()[3:] == [
        "├─────────┼───────────┤",
        "│ 界      │ \\u001b[2J │",
        "│ x       │           │",
        "│ NULL    │ \\t        │",
        "└─────────┴───────────┘",
    ]


def test_commands_are_told_from_statements():
    script = ".timer on\nSELECT ';\n.help';\n-- it's\n.read it's.sql\n/*\n.quit\n*/ SELECT t\n.a FROM t;\nSELECT 2"
    assert [tuple(piece) for piece in pieces(script)] == [
        (1, ".timer on", True, True),
        (2, "SELECT ';\n.help'", False, True),
        (5, ".read it's.sql", True, True),
        (8, "SELECT t\n.a FROM t", False, True),
        (10, "SELECT 2", False, False),
    ]


@pytest.mark.parametrize("text", ["SELECT 1", "SELECT ';", "SELECT 1 -- ;", "SELECT 1; /* ;", "SELECT 1; SELECT"])
def test_a_statement_goes_on_until_its_semicolon(text):
    assert not is_complete(text)
    assert is_complete("SELECT 1; -- done")


@pytest.mark.parametrize(
    ("sql", "is_shown"),
    [
        ("SELECT 'hush' x y", True),
        ("CREATE SECRET s (TYPE bearer, TOKN 'hush')", False),
        ("SELECT x FROM 'https://files.example.com/a.csv?token=hush'", False),
    ],
)
def test_an_error_repeats_no_line_that_can_hold_credentials(capsys, sql, is_shown):
    show_error(StatementError("SYNTAX_ERROR", "wrong", Position(1, 8)), sql, "")
    assert ("hush" in capsys.readouterr().err) == is_shown
