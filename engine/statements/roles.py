"""CREATE, DROP, GRANT, REVOKE, SET and SHOW of roles. Without the built-in policy, only tokens bring roles."""

from dataclasses import replace

from compat.errors import ErrorCode, TrinoError
from compat.syntax import access_statements as access
from compat.syntax import statements
from compat.syntax.nodes import Identifier, Node
from compat.types import VARCHAR
from engine.catalogs import failures
from engine.policy.built_in.listings import memberships, role_names
from engine.policy.built_in.records import PUBLIC, Membership, Role, role
from engine.policy.built_in.rules import built_in_rules
from engine.policy.privileges import fold
from engine.request import Result, StateChanges
from engine.statements.administration import editing, principal, require_admin, require_built_in, require_role
from engine.statements.execution import Execution
from engine.statements.results import done, literal_rows
from engine.system.information_schema import no_catalog_roles
from engine.system.listing import SYSTEM


def _refuse_catalog_roles(execution: Execution, catalog: Identifier | None, statement: Node) -> None:
    if catalog:
        execution.catalog_name(catalog.name, statement)
        raise no_catalog_roles()


def _refuse_public(names: list[str], statement: Node) -> None:
    if PUBLIC.name in names:
        raise TrinoError(ErrorCode.GENERIC_USER_ERROR, "Every user holds the role 'public'", statement.position)


def create_role(execution: Execution, statement: access.CreateRole) -> Result:
    _refuse_catalog_roles(execution, statement.catalog, statement)
    rules, name = require_built_in(execution, "CREATE ROLE"), fold(statement.name.text)
    require_admin(execution, f"create role {name}")
    with editing(execution, rules) as edit:
        if name in edit.before.roles:
            raise TrinoError(ErrorCode.ROLE_ALREADY_EXISTS, f"Role '{name}' already exists", statement.position)
        edit.added.append(Role(name))
        if named := statement.admin:
            admin = principal(edit.before, named, statement) if isinstance(named, access.Principal) else rules.user
            edit.added.append(Membership(name, admin, is_admin=True))
    return done("CREATE ROLE")


def drop_role(execution: Execution, statement: access.DropRole) -> Result:
    _refuse_catalog_roles(execution, statement.catalog, statement)
    rules, dropped = require_built_in(execution, "DROP ROLE"), role(statement.name.text)
    require_admin(execution, f"drop role {dropped.name}")
    _refuse_public([dropped.name], statement)
    with editing(execution, rules) as edit:
        before = edit.before
        if dropped.name in before.roles or not statement.if_exists:
            require_role(before, dropped.name, statement)
            if policy := next((each for each in before.policies if dropped in (*each.bound, *each.exempt)), None):
                reason = f"Role '{dropped.name}' is named by policy {policy.name} on {'.'.join(policy.place)}"
                raise TrinoError(ErrorCode.GENERIC_USER_ERROR, reason, statement.position)
            edit.removed.append(Role(dropped.name))
            edit.removed += [each for each in before.memberships if dropped in (role(each.role), each.member)]
            edit.removed += [each for each in before.grants if each.grantee == dropped]
    return done("DROP ROLE")


def change_roles(execution: Execution, statement: access.ChangeRoles) -> Result:
    _refuse_catalog_roles(execution, statement.catalog, statement)
    rules = require_built_in(execution, statement.verb)
    names = list(dict.fromkeys(fold(name.text) for name in statement.roles))
    _refuse_public(names, statement)
    with editing(execution, rules) as edit:
        before = edit.before
        for name in names:
            require_role(before, name, statement)
        members = list(dict.fromkeys(principal(before, named, statement) for named in statement.grantees))
        administered = {each.role for each in before.memberships_of(rules.enabled) if each.is_admin}
        if not (rules.is_admin or administered.issuperset(names)):
            whom = f"{'to' if statement.verb == 'GRANT' else 'from'} [{', '.join(map(str, members))}]"
            raise failures.denied(f"{statement.verb.lower()} roles [{', '.join(names)}] {whom}")
        held = [each for each in before.memberships_of(members) if each.role in names]
        if statement.verb == "REVOKE":
            edit.removed += held
            edit.added += [replace(each, is_admin=False) for each in held if statement.admin_option]
            return done("REVOKE ROLE")
        if circular := before.with_inherited(map(role, names)).intersection(members):
            reason = f"Role '{min(circular).name}' cannot be a member of itself"
            raise TrinoError(ErrorCode.GENERIC_USER_ERROR, reason, statement.position)
        admins = {(each.role, each.member) for each in held if each.is_admin}
        edit.removed += held
        for name in names:
            edit.added += [Membership(name, each, statement.admin_option or (name, each) in admins) for each in members]
    return done("GRANT ROLE")


def set_role(execution: Execution, statement: statements.SetRole) -> Result:
    _refuse_catalog_roles(execution, statement.catalog, statement)
    if not isinstance(statement.role, Identifier):
        return done("SET ROLE", StateChanges(roles={SYSTEM: statement.role.upper()}))
    name, rules = fold(statement.role.text), built_in_rules(execution.guard)
    if name not in (role_names(rules.applicable) if rules else map(fold, execution.request.identity.roles)):
        if rules and name in rules.snapshot.roles:
            raise failures.denied(f"set role {name}")
        raise TrinoError(ErrorCode.ROLE_NOT_FOUND, f"Role '{name}' does not exist", statement.position)
    return done("SET ROLE", StateChanges(roles={SYSTEM: f"ROLE{{{name}}}"}))


def show_roles(execution: Execution, statement: statements.ShowRoles) -> Result:
    _refuse_catalog_roles(execution, statement.catalog, statement)
    rules = built_in_rules(execution.guard)
    if rules is None:
        names = sorted(execution.request.identity.roles)
    elif statement.kind == "role grants":
        names = [membership.role for membership in memberships(rules) if membership.member == rules.user]
    else:
        names = role_names(rules.enabled if statement.kind == "current roles" else rules.known_roles)
    column = "Role Grants" if statement.kind == "role grants" else "Role"
    return literal_rows({column: VARCHAR}, [(name,) for name in names])
