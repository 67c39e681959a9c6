"""COPY. The rule starts after that word."""

from compat.syntax import nodes, statements
from compat.syntax.grammar import expressions, literals, queries
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.statements import Statement


def copy(cursor: Cursor) -> Statement:
    cursor.could_be("(")
    if cursor.kind == "(":
        query = cursor.parenthesized(queries.root_query)
    else:
        table = nodes.Table(cursor.qualified_name(), position=cursor.previous_position)
        query = nodes.Query(nodes.Select((nodes.AllColumns(),), table))
    cursor.expect("TO")
    path = literals.string(cursor)
    has_options = cursor.accept("WITH") or cursor.kind == "("
    return statements.Copy(query, path, cursor.parenthesized_list(_option) if has_options else ())


def _option(cursor: Cursor) -> nodes.Argument:
    """Trino's `format = 'csv'`, or PostgreSQL's `FORMAT csv` and bare `HEADER`."""
    position = cursor.position
    name = cursor.identifier()
    value: nodes.Expression
    if cursor.kind in (",", ")"):
        value = nodes.Literal("boolean", "true", position=position)
    elif not cursor.accept("=") and cursor.token.is_name:
        value = nodes.Literal("string", cursor.identifier().name, position=position)
    else:
        value = expressions.expression(cursor)
    return nodes.Argument(name, value, position=position)
