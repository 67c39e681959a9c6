"""Reads Trino's SQL into a syntax tree, or raises the error that Trino would."""

import sys
import threading
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from cachetools import LRUCache

from compat.errors import ErrorCode, TrinoError
from compat.limits import MAX_STATEMENT_CHARACTERS, RECURSION_FRAMES
from compat.syntax.grammar import commands, expressions, queries, routines, types
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.nodes import Expression, FunctionDefinition, Query, TypeName
from compat.syntax.statements import ExecuteImmediate, Statement

Tree = TypeVar("Tree")

_REMEMBERED_CHARACTERS = 2**19

# Whoever walks a syntax tree has imported this module to get it.
sys.setrecursionlimit(max(sys.getrecursionlimit(), RECURSION_FRAMES))


class Parsed(NamedTuple):
    statement: Statement
    parameter_count: int


# Dashboards repeat their queries. Other statements seldom come twice, and some hold secrets.
_queries: LRUCache[str, tuple[Parsed, int]] = LRUCache(_REMEMBERED_CHARACTERS, lambda entry: entry[1])
_queries_lock = threading.Lock()


def parse(sql: str) -> Parsed:
    with _queries_lock:
        if known := _queries.get(sql):
            return known[0]
    parsed = _read(sql, lambda cursor: Parsed(commands.statement(cursor), cursor.parameter_count))
    statement = parsed.statement.statement if isinstance(parsed.statement, ExecuteImmediate) else parsed.statement
    if isinstance(statement, Query) and len(sql) <= _REMEMBERED_CHARACTERS // 16:
        with _queries_lock:
            _queries[sql] = parsed, len(sql)
    return parsed


def parse_query(sql: str) -> Query:
    return _read(sql, queries.root_query)


def parse_expression(sql: str) -> Expression:
    return _read(sql, expressions.expression)


def parse_type(sql: str) -> TypeName:
    return _read(sql, types.type_name)


def parse_function(sql: str) -> FunctionDefinition:
    """Reads the `function_text` of a CREATE FUNCTION."""
    return _read(sql, routines.function)


def _read(sql: str, rule: Callable[[Cursor], Tree]) -> Tree:
    if len(sql) > MAX_STATEMENT_CHARACTERS:
        reason = f"Query text length ({len(sql)}) exceeds the maximum length ({MAX_STATEMENT_CHARACTERS})"
        raise TrinoError(ErrorCode.QUERY_TEXT_TOO_LARGE, reason)
    cursor = Cursor(sql)
    tree = rule(cursor)
    cursor.finish()
    return tree
