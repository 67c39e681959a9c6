"""What FROM can hold: tables, joins, subqueries, UNNEST, samples and table functions."""

from typing import Literal as OneOf

from compat.errors import not_supported
from compat.files import FUNCTIONS
from compat.syntax import nodes
from compat.syntax.grammar import expressions, literals, queries, sql_json, types
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.nodes import Expression, Identifier, Relation

_OUTER_JOINS: tuple[OneOf["left", "right", "full"], ...] = ("left", "right", "full")
_SAMPLING_METHODS: tuple[OneOf["bernoulli", "system"], ...] = ("bernoulli", "system")
_PERIODS: dict[str, OneOf["version", "timestamp"]] = {
    "VERSION": "version",
    "TIMESTAMP": "timestamp",
    "SYSTEM_VERSION": "version",
    "SYSTEM_TIME": "timestamp",
}


def from_list(cursor: Cursor) -> Relation:
    position = cursor.position
    beside = cursor.start_chain()
    result = relation(cursor)
    while cursor.accept(","):
        result = nodes.Join("cross", result, relation(cursor), position=position)
        cursor.extend_chain()
    cursor.end_chain(beside)
    return result


def relation(cursor: Cursor) -> Relation:
    position = cursor.position
    beside = cursor.start_chain()
    cursor.enter()
    result = _sampled(cursor)
    while True:
        if cursor.accept("CROSS", "JOIN"):
            result = nodes.Join("cross", result, _sampled(cursor), position=position)
        elif cursor.accept("NATURAL"):
            raise not_supported("NATURAL JOIN", position)
        elif kind := _join_kind(cursor):
            right = relation(cursor)
            if cursor.accept("USING"):
                using = cursor.parenthesized_list(Cursor.identifier)
                result = nodes.Join(kind, result, right, using=using, position=position)
            else:
                cursor.expect("ON")
                result = nodes.Join(kind, result, right, expressions.expression(cursor), position=position)
        else:
            break
        cursor.extend_chain()
    cursor.leave()
    cursor.end_chain(beside)
    return result


def _join_kind(cursor: Cursor) -> OneOf["inner", "left", "right", "full"] | None:
    if cursor.accept("JOIN") or cursor.accept("INNER", "JOIN"):
        return "inner"
    kind = cursor.accept_word(_OUTER_JOINS)
    if kind:
        cursor.accept("OUTER")
        cursor.expect("JOIN")
    return kind


def _sampled(cursor: Cursor) -> Relation:
    position = cursor.position
    result = _primary(cursor)
    is_sample = cursor.kind == "TABLESAMPLE" and cursor.peek().lower() in _SAMPLING_METHODS
    if not is_sample and not _starts_pattern(cursor) and (alias := queries.alias(cursor)):
        result = nodes.Aliased(result, alias, cursor.column_names(), position=position)
    if _starts_pattern(cursor):
        raise not_supported("MATCH_RECOGNIZE", cursor.position)
    if not cursor.accept("TABLESAMPLE"):
        return result
    method = cursor.expect_word(_SAMPLING_METHODS)
    return nodes.Sampled(result, method, cursor.parenthesized(expressions.expression), position=position)


def _starts_pattern(cursor: Cursor) -> bool:
    return cursor.kind == "MATCH_RECOGNIZE" and cursor.peek() == "("


def _primary(cursor: Cursor) -> Relation:
    position = cursor.position
    if queries.is_in_parentheses(cursor, 0):
        return nodes.DerivedTable(cursor.parenthesized(queries.query), position=position)
    if cursor.accept("("):
        cursor.could_be("<query>")
        inner = relation(cursor)
        cursor.expect(")")
        return inner
    if cursor.accept("UNNEST"):
        values = cursor.parenthesized_list(expressions.expression)
        # In CREATE TABLE AS, WITH [NO] DATA may come next.
        with_ordinality = cursor.peek() not in ("NO", "DATA") and cursor.accept("WITH", "ORDINALITY")
        return nodes.Unnest(values, with_ordinality, position=position)
    if cursor.accept_pair("LATERAL", "("):
        lateral = nodes.DerivedTable(queries.query(cursor), True, position=position)
        cursor.expect(")")
        return lateral
    if cursor.accept("TABLE"):
        return cursor.parenthesized(_table_function)
    if cursor.kind == "JSON_TABLE":
        return sql_json.table(cursor)
    if found := files(cursor):
        return found
    name = cursor.qualified_name()
    if not cursor.accept("FOR"):
        return nodes.Table(name, position=position)
    if cursor.kind not in _PERIODS:
        raise cursor.mismatch("TIMESTAMP", "VERSION")
    period = _PERIODS[cursor.advance().kind]
    cursor.expect("AS", "OF")
    return nodes.Table(name, (period, expressions.value(cursor)), position=position)


def files(cursor: Cursor) -> Relation | None:
    """`'path'`, or a file function without TABLE around it."""
    if cursor.kind in literals.STRINGS:
        path = literals.string_literal(cursor)
        return nodes.FilePath(path, position=path.position)
    return _table_function(cursor) if cursor.kind.lower() in FUNCTIONS and cursor.peek() == "(" else None


def _table_function(cursor: Cursor) -> nodes.TableFunction:
    position = cursor.position
    name = cursor.qualified_name()
    arguments = cursor.parenthesized_list(_table_function_argument, may_be_empty=True)
    return nodes.TableFunction(name, arguments, position=position)


def _argument_name(cursor: Cursor) -> Identifier | None:
    if cursor.peek() != "=>" or not cursor.token.is_name:
        return None
    name = cursor.identifier()
    cursor.advance()
    return name


def procedure_argument(cursor: Cursor) -> nodes.Argument:
    position = cursor.position
    return nodes.Argument(_argument_name(cursor), expressions.expression(cursor), position=position)


def _table_function_argument(cursor: Cursor) -> nodes.Argument:
    position = cursor.position
    name = _argument_name(cursor)
    start = cursor.position
    value: Expression | Relation | nodes.Descriptor
    if cursor.accept("TABLE"):
        value = _table_argument(cursor)
    elif cursor.kind == "DESCRIPTOR" and cursor.peek() == "(" and cursor.ahead(2).is_name:
        cursor.advance()
        value = nodes.Descriptor(cursor.parenthesized_list(_descriptor_field), position=start)
    else:
        value = expressions.expression(cursor)
    if cursor.kind == "COPARTITION":
        raise not_supported("COPARTITION", cursor.position)
    return nodes.Argument(name, value, position=position)


def _table_argument(cursor: Cursor) -> Relation:
    position = cursor.position
    table: Relation
    if cursor.peek() in queries.STARTS:
        table = nodes.DerivedTable(cursor.parenthesized(queries.query), position=position)
    else:
        table = nodes.Table(cursor.parenthesized(Cursor.qualified_name), position=position)
    if cursor.peek() not in ("BY", "WHEN") and cursor.kind != "COPARTITION" and (alias := queries.alias(cursor)):
        table = nodes.Aliased(table, alias, cursor.column_names(), position=position)
    if cursor.kind in ("PARTITION", "ORDER", "PRUNE", "KEEP"):
        raise not_supported(f"{cursor.kind} on a table function's argument", cursor.position)
    return table


def _descriptor_field(cursor: Cursor) -> Identifier:
    name = cursor.identifier()
    if cursor.token.is_name:
        raise not_supported("A type in a descriptor", types.type_name(cursor).position)
    return name
