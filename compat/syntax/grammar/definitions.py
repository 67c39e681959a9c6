"""CREATE, DROP, ALTER and COMMENT. Each rule starts after that word."""

from typing import Literal as OneOf

from compat.errors import Position, not_supported
from compat.syntax import statements
from compat.syntax.catalog_statements import DropSecret
from compat.syntax.grammar import access, catalogs, expressions, literals, queries, relations, routines, types
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.nodes import QualifiedName
from compat.syntax.statements import Property, RelationKind, Statement

_COMMENT_TARGETS: tuple[OneOf["table", "view", "column"], ...] = ("table", "view", "column")
_SECURITY_MODES: tuple[OneOf["definer", "invoker"], ...] = ("definer", "invoker")
_TABLE_OR_VIEW: tuple[OneOf["table", "view"], ...] = ("table", "view")


def create(cursor: Cursor) -> Statement:
    position = cursor.previous_position
    replace = cursor.accept("OR", "REPLACE")
    if cursor.accept("TABLE"):
        return _create_table(cursor, replace, position)
    if cursor.accept("VIEW"):
        return _create_view(cursor, replace)
    if cursor.accept("MATERIALIZED", "VIEW"):
        return _create_materialized_view(cursor, replace)
    if cursor.accept("BRANCH"):
        return _create_branch(cursor, replace, position)
    if cursor.accept("SECRET"):
        return catalogs.create_secret(cursor, replace)
    if not replace and cursor.accept("CATALOG"):
        return catalogs.create_catalog(cursor)
    if not replace and cursor.accept("SCHEMA"):
        return _create_schema(cursor)
    if cursor.accept("POLICY"):
        return access.create_policy(cursor, replace)
    if not replace and cursor.accept("ROLE"):
        return access.create_role(cursor)
    first = cursor.token
    function = routines.function(cursor)
    return statements.CreateFunction(function, cursor.text_from(first), replace)


def _create_schema(cursor: Cursor) -> Statement:
    if_not_exists = _if_not_exists(cursor)
    name = cursor.qualified_name()
    owner = access.principal(cursor) if cursor.accept("AUTHORIZATION") else None
    return statements.CreateSchema(name, if_not_exists, owner, with_properties(cursor))


def _create_table(cursor: Cursor, replace: bool, position: Position) -> Statement:
    if_not_exists = _if_not_exists(cursor)
    _check_save_mode(cursor, replace, if_not_exists, position)
    name = cursor.qualified_name()
    if cursor.kind == "(" and not (cursor.ahead(1).is_name and cursor.peek(2) in (",", ")")):
        elements = cursor.parenthesized_list(_table_element)
        return statements.CreateTable(name, elements, replace, if_not_exists, _comment(cursor), with_properties(cursor))
    columns = cursor.column_names()
    comment = _comment(cursor)
    properties = with_properties(cursor)
    cursor.expect("AS")
    is_wrapped = cursor.kind == "(" and cursor.peek() == "WITH"
    query = cursor.parenthesized(queries.root_query) if is_wrapped else queries.root_query(cursor)
    with_data = True
    if cursor.accept("WITH"):
        with_data = not cursor.accept("NO")
        cursor.expect("DATA")
    return statements.CreateTableAs(name, query, columns, replace, if_not_exists, comment, properties, with_data)


def _check_save_mode(cursor: Cursor, replace: bool, if_not_exists: bool, position: Position) -> None:
    if replace and if_not_exists:
        cursor.reject("'OR REPLACE' and 'IF NOT EXISTS' clauses can not be used together", position)


def _table_element(cursor: Cursor) -> statements.ColumnDefinition | statements.LikeTable:
    position = cursor.position
    if not cursor.accept("LIKE"):
        return _column(cursor)
    name = cursor.qualified_name()
    option = cursor.accept_word(("including", "excluding"))
    if option:
        cursor.expect("PROPERTIES")
    return statements.LikeTable(name, option == "including", position=position)


def _column(cursor: Cursor) -> statements.ColumnDefinition:
    position = cursor.position
    name = cursor.qualified_name()
    column_type = types.type_name(cursor)
    default = expressions.value(cursor) if cursor.accept("DEFAULT") else None
    nullable = not cursor.accept("NOT", "NULL")
    comment = _comment(cursor)
    properties = with_properties(cursor)
    return statements.ColumnDefinition(name, column_type, nullable, comment, properties, default, position=position)


def _create_view(cursor: Cursor, replace: bool) -> Statement:
    name = cursor.qualified_name()
    comment = _comment(cursor)
    security = cursor.expect_word(_SECURITY_MODES) if cursor.accept("SECURITY") else None
    properties = with_properties(cursor)
    cursor.expect("AS")
    first = cursor.token
    query = queries.root_query(cursor)
    return statements.CreateView(name, query, cursor.text_from(first), replace, comment, security, properties)


def _create_materialized_view(cursor: Cursor, replace: bool) -> Statement:
    if_not_exists = _if_not_exists(cursor)
    name = cursor.qualified_name()
    grace_period = literals.interval(cursor) if cursor.accept("GRACE", "PERIOD") else None
    comment = _comment(cursor)
    properties = with_properties(cursor)
    cursor.expect("AS")
    first = cursor.token
    query = queries.root_query(cursor)
    return statements.CreateMaterializedView(
        name, query, cursor.text_from(first), replace, if_not_exists, grace_period, comment, properties
    )


def _create_branch(cursor: Cursor, replace: bool, position: Position) -> Statement:
    if_not_exists = _if_not_exists(cursor)
    _check_save_mode(cursor, replace, if_not_exists, position)
    branch = cursor.identifier()
    properties = with_properties(cursor)
    table = _in_table(cursor)
    source = cursor.identifier() if cursor.accept("FROM") else None
    return statements.CreateBranch(branch, table, source, replace, if_not_exists, properties)


def _in_table(cursor: Cursor) -> QualifiedName:
    cursor.expect("IN", "TABLE")
    return cursor.qualified_name()


def drop(cursor: Cursor) -> Statement:
    if kind := relation_kind(cursor):
        if_exists = _if_exists(cursor)
        return statements.Drop(kind, cursor.qualified_name(), if_exists)
    if cursor.accept("ROLE"):
        return access.drop_role(cursor)
    if cursor.accept("POLICY"):
        return access.drop_policy(cursor)
    word = cursor.expect_word(("schema", "function", "branch", "catalog", "secret"))
    if_exists = _if_exists(cursor)
    if word == "schema":
        name = cursor.qualified_name()
        return statements.DropSchema(name, if_exists, cursor.accept_word(("cascade", "restrict")) == "cascade")
    if word == "function":
        name = cursor.qualified_name()
        return statements.DropFunction(name, cursor.parenthesized_list(types.row_field, may_be_empty=True), if_exists)
    if word == "branch":
        return statements.DropBranch(cursor.identifier(), _in_table(cursor), if_exists)
    return catalogs.drop_catalog(cursor, if_exists) if word == "catalog" else DropSecret(cursor.identifier(), if_exists)


def relation_kind(cursor: Cursor) -> RelationKind | None:
    return "materialized view" if cursor.accept("MATERIALIZED", "VIEW") else cursor.accept_word(_TABLE_OR_VIEW)


def alter(cursor: Cursor) -> Statement:
    position = cursor.previous_position
    if cursor.accept("BRANCH"):
        branch, table = cursor.identifier(), _in_table(cursor)
        cursor.expect("FAST", "FORWARD", "TO")
        return statements.FastForwardBranch(branch, table, cursor.identifier())
    kind: RelationKind | OneOf["schema"] = relation_kind(cursor) or "schema"
    if kind == "schema":
        cursor.expect("SCHEMA")
    if_exists = kind in ("table", "materialized view") and _if_exists(cursor)
    name = cursor.qualified_name()
    if not if_exists and cursor.accept("SET"):
        if (kind == "table" or kind == "materialized view") and cursor.accept("PROPERTIES"):
            return statements.SetProperties(kind, name, cursor.list_of(_property))
        cursor.expect("AUTHORIZATION")
        raise not_supported(f"ALTER {kind.upper()} SET AUTHORIZATION", position)
    if kind == "table":
        return _alter_table(cursor, name, if_exists)
    cursor.expect("RENAME", "TO")
    if kind == "schema":
        return statements.RenameSchema(name, cursor.identifier())
    return statements.Rename(kind, name, cursor.qualified_name(), if_exists)


def _alter_table(cursor: Cursor, table: QualifiedName, if_table_exists: bool) -> Statement:
    if cursor.accept("RENAME"):
        if cursor.accept("TO"):
            return statements.Rename("table", table, cursor.qualified_name(), if_table_exists)
        cursor.expect("COLUMN")
        if_exists, column = _if_exists(cursor), cursor.qualified_name()
        cursor.expect("TO")
        return statements.RenameColumn(table, column, cursor.identifier(), if_table_exists, if_exists)
    if cursor.accept("ADD", "COLUMN"):
        if_not_exists, definition = _if_not_exists(cursor), _column(cursor)
        place = cursor.accept_word(("first", "last", "after"))
        after = cursor.identifier() if place == "after" else None
        return statements.AddColumn(table, definition, if_table_exists, if_not_exists, place == "first", after)
    if cursor.accept("DROP", "COLUMN"):
        if_exists = _if_exists(cursor)
        return statements.DropColumn(table, cursor.qualified_name(), if_table_exists, if_exists)
    if not if_table_exists and cursor.accept("EXECUTE"):
        procedure = cursor.identifier()
        cursor.could_be("(")
        has_arguments = cursor.kind == "("
        arguments = cursor.parenthesized_list(relations.procedure_argument, may_be_empty=True) if has_arguments else ()
        return statements.TableExecute(table, procedure, arguments, expressions.where(cursor))
    cursor.expect("ALTER", "COLUMN")
    return _alter_column(cursor, table, if_table_exists)


def _alter_column(cursor: Cursor, table: QualifiedName, if_table_exists: bool) -> Statement:
    column = cursor.qualified_name()
    if cursor.accept("SET"):
        if cursor.accept("DEFAULT"):
            return statements.SetColumnDefault(table, column, expressions.value(cursor), if_table_exists)
        cursor.expect("DATA", "TYPE")
        return statements.SetColumnType(table, column, types.type_name(cursor), if_table_exists)
    cursor.expect("DROP")
    if len(column) == 1 and cursor.accept("NOT", "NULL"):
        return statements.DropNotNull(table, column[0], if_table_exists)
    cursor.expect("DEFAULT")
    return statements.SetColumnDefault(table, column, None, if_table_exists)


def comment_on(cursor: Cursor) -> Statement:
    cursor.expect("ON")
    kind = cursor.expect_word(_COMMENT_TARGETS)
    name = cursor.qualified_name()
    cursor.expect("IS")
    return statements.Comment(kind, name, None if cursor.accept("NULL") else literals.string(cursor))


def with_properties(cursor: Cursor) -> tuple[Property, ...]:
    return cursor.parenthesized_list(_property) if cursor.accept("WITH") else ()


def _property(cursor: Cursor) -> Property:
    name = cursor.identifier()
    cursor.expect("=")
    is_default = cursor.peek() not in expressions.CONTINUATIONS and cursor.accept("DEFAULT")
    return Property(name, None if is_default else expressions.expression(cursor), position=name.position)


def _comment(cursor: Cursor) -> str | None:
    return literals.string(cursor) if cursor.accept("COMMENT") else None


def _if_exists(cursor: Cursor) -> bool:
    return cursor.accept_pair("IF", "EXISTS")


def _if_not_exists(cursor: Cursor) -> bool:
    return cursor.accept_pair("IF", "NOT", "EXISTS")
