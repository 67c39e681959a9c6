"""`.summarize`: a few figures for each column of a table or a query, from one scan."""

import re
from contextlib import closing
from dataclasses import replace

from gateway.shell.connection import Column, Connection, Row, Steps
from gateway.shell.values import is_number

_QUERY = re.compile(r"(select|with|values|table)\b", re.IGNORECASE)
_ORDERED = re.compile("boolean|varchar|char|date|time.*|interval.*|uuid|ipaddress", re.IGNORECASE)
_FIGURES = {"min": "varchar", "max": "varchar", "approx_distinct": "bigint", "avg": "double", "stddev": "double"}
_HEADINGS = {"column": "varchar", "type": "varchar", **_FIGURES, "nulls": "bigint", "rows": "bigint"}
_COLUMNS = [
    {"name": name, "type": type_, "typeSignature": {"rawType": type_, "arguments": []}}
    for name, type_ in _HEADINGS.items()
]


def summarize(connection: Connection, subject: str) -> Steps:
    source = f"({subject}\n)" if _QUERY.match(subject) else f"(SELECT * FROM {subject}\n)"
    with closing(connection.run(f"SELECT * FROM {source} LIMIT 0")) as steps:
        for step in steps:
            yield replace(step, columns=())
    # The columns get names of our own, since theirs may repeat.
    named = {f"c{index}": column for index, column in enumerate(step.columns)}
    figures = ", ".join(
        f"{', '.join(_figures(name, column))}, count(*) - count({name})" for name, column in named.items()
    )
    values: Row = ()
    with closing(connection.run(f"SELECT count(*), {figures} FROM {source} AS t ({', '.join(named)})")) as steps:
        for step in steps:
            values = step.rows[0] if step.rows else values
            yield replace(step, columns=(), rows=())
    count, each = values[0], len(_FIGURES) + 1
    rows = [
        [column["name"], column["type"], *values[1 + index * each :][:each], count]
        for index, column in enumerate(named.values())
    ]
    yield replace(step, columns=_COLUMNS, rows=[[*row[:2], *map(_text, row[2:4]), *row[4:]] for row in rows])


def _figures(name: str, column: Column) -> list[str]:
    is_ordered = is_number(column) or _ORDERED.fullmatch(column["typeSignature"]["rawType"])
    ordered = [f"{function}({name})" if is_ordered else "NULL" for function in ("min", "max", "approx_distinct")]
    moments = [f"{function}(CAST({name} AS double))" if is_number(column) else "NULL" for function in ("avg", "stddev")]
    return ordered + moments


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)
