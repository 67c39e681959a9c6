"""What the statements on roles, grants and policies have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from compat.errors import ErrorCode, TrinoError
from compat.syntax import access_statements as access
from compat.syntax.nodes import Node
from engine.catalogs import failures
from engine.policy.built_in.records import Principal, Snapshot, role, user
from engine.policy.built_in.rules import BuiltInRules, built_in_rules
from engine.statements.execution import Execution

if TYPE_CHECKING:
    from engine.policy.built_in.store import Edit


def require_built_in(execution: Execution, words: str) -> BuiltInRules:
    rules = built_in_rules(execution.guard)
    if rules is None:
        reason = f"{words} needs the built-in policy: [policy.built_in] is not configured"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason)
    return rules


def require_admin(execution: Execution, action: str) -> None:
    if not execution.request.identity.is_admin:
        raise failures.denied(action)


@contextmanager
def editing(execution: Execution, rules: BuiltInRules) -> Iterator["Edit"]:
    """Every gateway's edits wait for the block, so it must ask no catalog."""
    execution.require_autocommit("system")
    with rules.store.editing() as edit:
        yield edit


def require_role(snapshot: Snapshot, name: str, statement: Node) -> None:
    if name not in snapshot.roles:
        raise TrinoError(ErrorCode.ROLE_NOT_FOUND, f"Role '{name}' does not exist", statement.position)


def principal(snapshot: Snapshot, named: access.Principal, statement: Node, *, restricts: bool = False) -> Principal:
    """A bare name is a user, as in Trino. If it `restricts`, taking a role for a user would leave the role free."""
    as_role = role(named.name.text)
    if named.kind == "role":
        require_role(snapshot, as_role.name, statement)
        return as_role
    if restricts and named.kind is None and as_role.name in snapshot.roles:
        reason = f"'{as_role.name}' is also a role: write {as_role} or {user(as_role.name)}"
        raise TrinoError(ErrorCode.AMBIGUOUS_NAME, reason, named.position)
    return user(named.name.text)
