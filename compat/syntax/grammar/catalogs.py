"""ATTACH, DETACH, and creating and dropping catalogs and secrets. Each rule starts after the words that name it."""

from compat.errors import not_supported
from compat.syntax import catalog_statements as statements
from compat.syntax.grammar import literals
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.statements import Statement


def create_secret(cursor: Cursor, replace: bool) -> Statement:
    if_not_exists = not replace and cursor.accept_pair("IF", "NOT", "EXISTS")
    return statements.CreateSecret(cursor.identifier(), cursor.parenthesized_list(_option), replace, if_not_exists)


def attach(cursor: Cursor) -> Statement:
    if_not_exists = cursor.accept("IF", "NOT", "EXISTS")
    location = literals.string(cursor)
    cursor.expect("AS")
    return statements.Attach(location, cursor.identifier(), cursor.parenthesized_list(_option), if_not_exists)


def detach(cursor: Cursor) -> Statement:
    if_exists = cursor.accept_pair("IF", "EXISTS")
    return statements.Detach(cursor.identifier(), if_exists)


def create_catalog(cursor: Cursor) -> Statement:
    if_not_exists = cursor.accept_pair("IF", "NOT", "EXISTS")
    name = cursor.identifier()
    cursor.expect("USING")
    connector = cursor.identifier()
    if cursor.accept("COMMENT"):
        literals.string(cursor)
    if cursor.accept("AUTHORIZATION"):
        raise not_supported("CREATE CATALOG with AUTHORIZATION", cursor.previous_position)
    properties = cursor.parenthesized_list(_property) if cursor.accept("WITH") else ()
    return statements.CreateCatalog(name, connector, properties, if_not_exists)


def drop_catalog(cursor: Cursor, if_exists: bool) -> Statement:
    name = cursor.identifier()
    if cursor.accept_word(("cascade", "restrict")) == "cascade":
        raise not_supported("DROP CATALOG with CASCADE", cursor.previous_position)
    return statements.DropCatalog(name, if_exists)


def _option(cursor: Cursor) -> statements.Option:
    name = cursor.identifier()
    if cursor.token.is_name:
        value = cursor.identifier().text
    elif cursor.kind in ("TRUE", "FALSE", *literals.NUMBERS):
        value = cursor.advance().text
    else:
        value = literals.string(cursor)
    return statements.Option(name, value, position=name.position)


def _property(cursor: Cursor) -> statements.Option:
    name = cursor.identifier()
    cursor.expect("=")
    position = cursor.position
    if cursor.kind in literals.STRINGS:
        value = literals.string(cursor)
        if cursor.kind not in ("||", "["):
            return statements.Option(name, value, position=name.position)
    raise not_supported("A catalog property that is not a plain string", position)
