"""The roles and grants that one user may list."""

from collections.abc import Iterable, Sequence

from engine.policy.built_in.records import OWNERSHIP, Effect, Grant, Membership, Principal
from engine.policy.built_in.rules import BuiltInRules


def role_names(principals: Iterable[Principal]) -> list[str]:
    return sorted({principal.name for principal in principals if principal.kind == "ROLE"})


def memberships(rules: BuiltInRules) -> list[Membership]:
    """Those of the user, by token or by grant, and those of their roles."""
    granted = rules.snapshot.memberships_of(rules.applicable)
    own = {membership.role for membership in granted if membership.member == rules.user}
    brought = [Membership(name, rules.user) for name in role_names(rules.token_roles) if name not in own]
    return sorted([*granted, *brought], key=lambda membership: (membership.member, membership.role))


def visible_grants(rules: BuiltInRules, grants: Iterable[Grant]) -> list[Grant]:
    """A user sees what is granted or denied to them, and the grants that they could revoke."""

    def may_revoke(grant: Grant) -> bool:
        return grant.effect != Effect.DENY and any(
            own.is_grantable and own.privilege in (grant.privilege, OWNERSHIP) and not own.column
            for own in rules.grants_by_name(grant.place)
        )

    visible = (grant for grant in grants if rules.is_admin or grant.grantee in rules.applicable or may_revoke(grant))
    return sorted(visible, key=lambda grant: (grant.place, grant.grantee, _privilege_text(grant)))


def grant_row(grant: Grant) -> Sequence[str | None]:
    """As SHOW GRANTS and `table_privileges` have it."""
    catalog, schema, table = (*grant.place, None, None)[:3]
    parties = grant.grantor, "USER", grant.grantee.name, grant.grantee.kind
    is_grantable = "YES" if grant.is_grantable else "NO"
    return *parties, catalog, schema, table, _privilege_text(grant), is_grantable, None


def is_table_privilege(grant: Grant) -> bool:
    """Tools take each row of `table_privileges` for a grant on a whole table, and revoke those they did not make."""
    return len(grant.place) == 3 and not grant.column and grant.effect != Effect.DENY and grant.privilege != OWNERSHIP


def _privilege_text(grant: Grant) -> str:
    text = f"{grant.privilege} ({grant.column.name})" if grant.column else grant.privilege
    return f"DENY {text}" if grant.effect == Effect.DENY else text
