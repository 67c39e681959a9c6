"""The few privileges that the many operations come down to, for sources that think in privileges."""

from collections.abc import Sequence
from enum import StrEnum

from engine.policy.source import MaskKind, Operation, Resource, Rule

# A catalog, a schema or a table, by the parts of its name.
Place = tuple[str, ...]


class Privilege(StrEnum):
    SELECT = "SELECT"
    INSERT = "INSERT"
    UPDATE = "UPDATE"
    DELETE = "DELETE"
    CREATE = "CREATE"
    ALTER = "ALTER"
    DROP = "DROP"
    MAINTAIN = "MAINTAIN"
    EXECUTE = "EXECUTE"


TABLE_PRIVILEGES = [each for each in Privilege if each not in (Privilege.CREATE, Privilege.EXECUTE)]
# These need no privilege. They touch no data, or, as a procedure does, ask again about the table.
FREE_OPERATIONS = frozenset(
    {
        Operation.EXECUTE_QUERY,
        Operation.IMPERSONATE_USER,
        Operation.SET_SYSTEM_SESSION_PROPERTY,
        Operation.SET_CATALOG_SESSION_PROPERTY,
        Operation.EXECUTE_PROCEDURE,
    }
)

_BY_FIRST_WORD = {
    "ACCESS": None,
    "FILTER": None,
    "SHOW": None,
    "SELECT": Privilege.SELECT,
    "INSERT": Privilege.INSERT,
    "UPDATE": Privilege.UPDATE,
    "DELETE": Privilege.DELETE,
    "TRUNCATE": Privilege.DELETE,
    "CREATE": Privilege.CREATE,
    "ADD": Privilege.ALTER,
    "ALTER": Privilege.ALTER,
    "RENAME": Privilege.ALTER,
    "SET": Privilege.ALTER,
    "DROP": Privilege.DROP,
    "EXECUTE": Privilege.MAINTAIN,
    "REFRESH": Privilege.MAINTAIN,
}
_EXCEPTIONS = {Operation.DROP_COLUMN: Privilege.ALTER, Operation.EXECUTE_FUNCTION: Privilege.EXECUTE}

# None is for an operation that only shows that something exists, or how it is defined.
NEEDED: dict[Operation, Privilege | None] = {
    operation: _EXCEPTIONS.get(operation) or _BY_FIRST_WORD[operation.name.partition("_")[0]]
    for operation in Operation
    if operation not in FREE_OPERATIONS
}


def place_of(resource: Resource) -> Place:
    return tuple(part for part in (resource.catalog, resource.schema, resource.table) if part is not None)


def is_open(place: Place) -> bool:
    """Clients need the built-in tables to work at all, and those list only what the user may see."""
    return place[0] == "system" or place[1:2] == ("information_schema",)


def fold(name: str) -> str:
    """A user's or role's name in lower case. A look-alike of a capital, such as the Kelvin sign, stays apart."""
    if name.isascii():
        return name.lower()
    return "".join(letter.lower() if letter.lower().upper() == letter else letter for letter in name)


def one_mask(masks: Sequence[Rule]) -> Rule:
    """Of masks that disagree, NULL is the only one that shows no more than each."""
    first = masks[0]
    if all((mask.text, mask.kind, mask.columns) == (first.text, first.kind, first.columns) for mask in masks):
        return first
    return Rule(", ".join(mask.name for mask in masks), kind=MaskKind.NULL)
