"""The syntax tree of the statements on roles, grants and policies."""

from dataclasses import dataclass
from typing import Literal as OneOf

from compat.syntax.nodes import Identifier, Node, QualifiedName

SecurableKind = OneOf["catalog", "schema", "table"]


@dataclass(frozen=True, slots=True)
class Principal(Node):
    name: Identifier
    kind: OneOf["user", "role"] | None = None


@dataclass(frozen=True, slots=True)
class Securable(Node):
    kind: SecurableKind
    name: QualifiedName


@dataclass(frozen=True, slots=True)
class NamedPrivilege(Node):
    name: str  # As written.
    columns: tuple[Identifier, ...] | None = None


@dataclass(frozen=True, slots=True)
class ChangePrivileges(Node):
    verb: OneOf["GRANT", "DENY", "REVOKE"]
    privileges: tuple[NamedPrivilege, ...] | None  # None is ALL PRIVILEGES.
    on: Securable
    grantee: Principal
    grant_option: bool = False


@dataclass(frozen=True, slots=True)
class CreateRole(Node):
    name: Identifier
    admin: Principal | OneOf["current_user"] | None = None
    catalog: Identifier | None = None


@dataclass(frozen=True, slots=True)
class DropRole(Node):
    name: Identifier
    if_exists: bool = False
    catalog: Identifier | None = None


@dataclass(frozen=True, slots=True)
class ChangeRoles(Node):
    verb: OneOf["GRANT", "REVOKE"]
    roles: tuple[Identifier, ...]
    grantees: tuple[Principal, ...]
    admin_option: bool = False
    catalog: Identifier | None = None


@dataclass(frozen=True, slots=True)
class CreatePolicy(Node):
    """A mask if it has a `column`, else a row filter. With no `to`, it binds everyone."""

    name: Identifier
    table: QualifiedName
    column: Identifier | None
    text: str  # The expression, unless the mask is of a named kind.
    mask_kind: str | None = None
    to: tuple[Principal, ...] = ()
    exempt: tuple[Principal, ...] = ()
    replace: bool = False


@dataclass(frozen=True, slots=True)
class DropPolicy(Node):
    name: Identifier
    table: QualifiedName
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class ShowGrants(Node):
    on: Securable | None = None


@dataclass(frozen=True, slots=True)
class ShowPolicies(Node):
    table: QualifiedName | None = None


@dataclass(frozen=True, slots=True)
class ShowEffectivePolicy(Node):
    table: QualifiedName
    user: Identifier
    roles: tuple[Identifier, ...] = ()  # Those that the user's token would bring.


AccessChange = ChangePrivileges | CreateRole | DropRole | ChangeRoles | CreatePolicy | DropPolicy
AccessInspection = ShowGrants | ShowPolicies | ShowEffectivePolicy
