"""Roles, grants and policies. Each rule starts after the words that choose it."""

from typing import Literal as OneOf

from compat.errors import not_supported
from compat.syntax import access_statements as access
from compat.syntax.grammar import expressions
from compat.syntax.grammar.cursor import Cursor
from compat.syntax.nodes import Identifier

MASK_KINDS = ("null", "hash", "redact", "first_four", "last_four", "year")

_PRINCIPAL_KINDS: tuple[OneOf["user", "role"], ...] = ("user", "role")
_SECURABLE_KINDS: tuple[access.SecurableKind, ...] = ("catalog", "schema", "table")
_PRIVILEGE_WORDS = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "SELECT", "UPDATE")


def principal(cursor: Cursor) -> access.Principal:
    position = cursor.position
    kind = cursor.accept_word(_PRINCIPAL_KINDS) if cursor.ahead(1).is_name else None
    return access.Principal(cursor.identifier(), kind, position=position)


def create_role(cursor: Cursor) -> access.CreateRole:
    name = cursor.identifier()
    admin: access.Principal | OneOf["current_user"] | None = None
    if cursor.accept("WITH", "ADMIN"):
        if cursor.accept("CURRENT_ROLE"):
            raise not_supported("WITH ADMIN CURRENT_ROLE", cursor.previous_position)
        admin = "current_user" if cursor.accept("CURRENT_USER") else principal(cursor)
    return access.CreateRole(name, admin, _in_catalog(cursor))


def drop_role(cursor: Cursor) -> access.DropRole:
    if_exists = cursor.accept_pair("IF", "EXISTS")
    return access.DropRole(cursor.identifier(), if_exists, _in_catalog(cursor))


def _in_catalog(cursor: Cursor) -> Identifier | None:
    return cursor.identifier() if cursor.accept("IN") else None


def grant(cursor: Cursor) -> access.AccessChange:
    if _names_roles(cursor, "TO"):
        roles = cursor.list_of(_role)
        cursor.expect("TO")
        grantees = cursor.list_of(principal)
        admin_option = cursor.accept("WITH", "ADMIN", "OPTION")
        _granted_by(cursor)
        return access.ChangeRoles("GRANT", roles, grantees, admin_option, _in_catalog(cursor))
    privileges, on, grantee = _privileges_on(cursor, "TO")
    return access.ChangePrivileges("GRANT", privileges, on, grantee, cursor.accept("WITH", "GRANT", "OPTION"))


def deny(cursor: Cursor) -> access.AccessChange:
    return access.ChangePrivileges("DENY", *_privileges_on(cursor, "TO"))


def revoke(cursor: Cursor) -> access.AccessChange:
    grant_option = cursor.accept_pair("GRANT", "OPTION", "FOR")
    admin_option = not grant_option and cursor.accept_pair("ADMIN", "OPTION", "FOR")
    if grant_option or not (admin_option or _names_roles(cursor, "FROM")):
        return access.ChangePrivileges("REVOKE", *_privileges_on(cursor, "FROM"), grant_option)
    roles = cursor.list_of(_role)
    cursor.expect("FROM")
    grantees = cursor.list_of(principal)
    _granted_by(cursor)
    return access.ChangeRoles("REVOKE", roles, grantees, admin_option, _in_catalog(cursor))


def _names_roles(cursor: Cursor, preposition: str) -> bool:
    """Whether a list of single words leads to the grantee with no ON between."""
    distance = 1
    while cursor.peek(distance) == ",":
        distance += 2
    return cursor.peek(distance) == preposition


def _role(cursor: Cursor) -> Identifier:
    if cursor.kind not in _PRIVILEGE_WORDS:
        return cursor.identifier()
    cursor.reject("May not use a privilege name as a role name", cursor.position)
    return Identifier(cursor.advance().text)


def _granted_by(cursor: Cursor) -> None:
    position = cursor.position
    if cursor.accept("GRANTED", "BY") and not cursor.accept("CURRENT_USER"):
        raise not_supported("GRANTED BY other than CURRENT_USER", position)


def _privileges_on(
    cursor: Cursor, preposition: str
) -> tuple[tuple[access.NamedPrivilege, ...] | None, access.Securable, access.Principal]:
    privileges = None if cursor.accept_pair("ALL", "PRIVILEGES") else cursor.list_of(_privilege)
    cursor.expect("ON")
    on = _securable(cursor, preposition)
    cursor.expect(preposition)
    return privileges, on, principal(cursor)


def _privilege(cursor: Cursor) -> access.NamedPrivilege:
    name = cursor.advance().text if cursor.kind in _PRIVILEGE_WORDS else cursor.identifier().text
    return access.NamedPrivilege(name, cursor.column_names())


def _securable(cursor: Cursor, next_word: str | None = None) -> access.Securable:
    """CATALOG and SCHEMA are not reserved, so either may be a table's name."""
    has_kind = cursor.kind == "TABLE" or (cursor.ahead(1).is_name and cursor.peek() != next_word)
    kind = cursor.accept_word(_SECURABLE_KINDS) if has_kind else None
    return access.Securable(kind or "table", (cursor.identifier(),) if kind == "catalog" else cursor.qualified_name())


def create_policy(cursor: Cursor, replace: bool) -> access.CreatePolicy:
    name = cursor.identifier()
    cursor.expect("ON")
    table = cursor.qualified_name()
    column = mask_kind = None
    if not cursor.accept("FILTER"):
        cursor.expect("MASK")
        column = cursor.identifier()
        cursor.expect("WITH")
        mask_kind = cursor.accept_word(MASK_KINDS)
    text = "" if mask_kind else cursor.parenthesized(_expression_text)
    to = cursor.list_of(principal) if cursor.accept("TO") else ()
    exempt = cursor.list_of(principal) if cursor.accept("EXCEPT") else ()
    return access.CreatePolicy(name, table, column, text, mask_kind, to, exempt, replace)


def _expression_text(cursor: Cursor) -> str:
    first, marks = cursor.token, cursor.parameter_count
    expression = expressions.expression(cursor)
    if cursor.parameter_count > marks:
        raise not_supported("A parameter in a policy", expression.position)
    return cursor.text_from(first)


def drop_policy(cursor: Cursor) -> access.DropPolicy:
    if_exists = cursor.accept_pair("IF", "EXISTS")
    name = cursor.identifier()
    cursor.expect("ON")
    return access.DropPolicy(name, cursor.qualified_name(), if_exists)


def show(cursor: Cursor) -> access.AccessInspection | None:
    if cursor.accept("GRANTS"):
        return access.ShowGrants(_securable(cursor) if cursor.accept("ON") else None)
    if cursor.accept("POLICIES"):
        return access.ShowPolicies(cursor.qualified_name() if cursor.accept("ON") else None)
    if not cursor.accept("EFFECTIVE", "POLICY", "ON"):
        return None
    table = cursor.qualified_name()
    cursor.expect("FOR")
    user = cursor.identifier()
    return access.ShowEffectivePolicy(
        table, user, cursor.list_of(Cursor.identifier) if cursor.accept("WITH", "ROLES") else ()
    )
