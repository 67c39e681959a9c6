"""The statements that add and remove catalogs and secrets."""

from dataclasses import dataclass, field

from compat.syntax.nodes import Identifier, Node


@dataclass(frozen=True, slots=True)
class Option(Node):
    """A word, a number or a string, as text."""

    name: Identifier
    value: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class CreateSecret(Node):
    name: Identifier
    options: tuple[Option, ...]
    replace: bool = False
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class DropSecret(Node):
    name: Identifier
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class ShowSecrets(Node):
    pass


@dataclass(frozen=True, slots=True)
class Attach(Node):
    location: str = field(repr=False)
    name: Identifier
    options: tuple[Option, ...]
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class Detach(Node):
    name: Identifier
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class CreateCatalog(Node):
    name: Identifier
    connector: Identifier
    properties: tuple[Option, ...]
    if_not_exists: bool = False


@dataclass(frozen=True, slots=True)
class DropCatalog(Node):
    name: Identifier
    if_exists: bool = False


CatalogStatement = CreateSecret | DropSecret | ShowSecrets | Attach | Detach | CreateCatalog | DropCatalog
