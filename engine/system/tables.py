"""What a built-in table is made of."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from compat.context import Column, Constraint
from compat.types import BIGINT, BOOLEAN, VARCHAR, Array, Type, ZonedTimestamp
from engine.catalogs.access import TableAccess
from engine.policy.guard import Guard
from engine.request import Identity, QueryDirectory
from engine.system.listing import ANYTHING, Listing, Scope
from engine.transactions import Transactions

Rows = Iterable[Sequence[object]]

_TYPES: dict[str, Type] = {
    "": VARCHAR,
    "bigint": BIGINT,
    "boolean": BOOLEAN,
    "array": Array(VARCHAR),
    "instant": ZonedTimestamp(3, "UTC"),
    "fine_instant": ZonedTimestamp(9, "UTC"),
}


@dataclass(frozen=True, slots=True)
class Reading:
    """One user's reading of one built-in table."""

    identity: Identity
    tables: TableAccess
    listing: Listing
    queries: QueryDirectory
    transactions: Transactions
    catalog: str
    guard: Guard | None
    constraints: Mapping[str, Constraint] = field(default_factory=dict)

    def wanted(self, column: str) -> Constraint:
        return self.constraints.get(column, ANYTHING)

    def scope(self, catalog: str, schema: str, name: str) -> Scope:
        """The constraints on these three columns."""
        return Scope(self.wanted(catalog), self.wanted(schema), self.wanted(name))


@dataclass(frozen=True, slots=True)
class BuiltInTable:
    columns: tuple[Column, ...]
    rows: Callable[[Reading], Rows]


def table(columns: str, rows: Callable[[Reading], Rows] = lambda reading: (), hidden: str = "") -> BuiltInTable:
    """Columns are separated by spaces, and are `name` for a varchar or else `name:type`."""
    declared = [column.partition(":") for column in columns.split()]
    visible = (Column(name, _TYPES[type_]) for name, _, type_ in declared)
    return BuiltInTable((*visible, *(Column(name, VARCHAR, hidden=True) for name in hidden.split())), rows)
