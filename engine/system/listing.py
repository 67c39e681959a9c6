"""Everything that one user can see in every catalog, asking each catalog for as little as the filters allow."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import structlog

from compat.context import Column, Constraint, TableName
from compat.errors import ErrorCode, TrinoError
from engine.catalogs.access import TableAccess
from engine.catalogs.failures import TokenRefused
from engine.catalogs.stored import StoredTable, StoredView
from engine.catalogs.views import definition_of
from engine.materialized import materialization_of
from engine.policy import listings
from engine.policy.guard import Guard
from engine.request import Control
from engine.system.functions import holds_function

SYSTEM = "system"
INFORMATION_SCHEMA = "information_schema"
ANYTHING = Constraint()

_CONCURRENT_LOADS = 8
_log = structlog.get_logger()

Item = TypeVar("Item")
Found = TypeVar("Found")
# The columns of the tables that no catalog stores, by catalog, then schema and table.
BuiltIn = Callable[[str], Mapping[str, Mapping[str, tuple[Column, ...]]]]


def only(value: str) -> Constraint:
    return Constraint(frozenset({value}))


class Scope(NamedTuple):
    catalog: Constraint = ANYTHING
    schema: Constraint = ANYTHING
    name: Constraint = ANYTHING


@dataclass(frozen=True, slots=True)
class Relation:
    name: TableName
    columns: tuple[Column, ...]
    stored: StoredTable | StoredView | None = None  # None if it is built in.

    @property
    def comment(self) -> str | None:
        return self.stored.comment if self.stored else None

    @property
    def visible_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.hidden]


def relation_of(stored: StoredTable | StoredView) -> Relation:
    if isinstance(stored, StoredView):
        return Relation(stored.name, definition_of(stored).columns, stored)
    view = materialization_of(stored)
    return Relation(stored.name, view.columns(stored.columns) if view else stored.columns, stored)


class Listing:
    def __init__(
        self, tables: TableAccess, catalogs: Sequence[str], built_in: BuiltIn, control: Control, guard: Guard | None
    ) -> None:
        self._guard = guard
        self._tables = tables
        self.known_catalogs = sorted([SYSTEM, *catalogs])  # Whether or not the user may see them.
        self._built_in = built_in
        self._control = control

    def catalogs(self, wanted: Constraint = ANYTHING) -> list[str]:
        catalogs = list(filter(wanted.allows, self.known_catalogs))
        return listings.visible_catalogs(self._guard, catalogs) if self._guard else catalogs

    def _may_access(self, catalog: str) -> bool:
        return self._guard is None or self._guard.may_access(catalog)

    def schemas(self, catalog: str, wanted: Constraint = ANYTHING) -> list[str]:
        schemas = self._all_schemas(catalog, wanted) if self._may_access(catalog) else []
        return listings.visible_schemas(self._guard, catalog, schemas) if self._guard else schemas

    def _all_schemas(self, catalog: str, wanted: Constraint) -> list[str]:
        stored = [] if catalog == SYSTEM else self._tables.catalog(catalog).list_schemas()
        return sorted(schema for schema in {*stored, *self._built_in(catalog)} if wanted.allows(schema))

    def schema_properties(self, catalog: str, schema: str) -> dict[str, str] | None:
        """None if there is no such schema. Raises CATALOG_NOT_FOUND."""
        stored = None if catalog == SYSTEM else self._tables.catalog(catalog)
        if schema in self._built_in(catalog):
            return {}
        return stored.schema_properties(schema) if stored else None

    def names(self, scope: Scope, *, views: bool) -> list[TableName]:
        """Either the views or the tables, without loading any."""
        return self._visible(self.all_names(scope, views=views))

    def _visible(self, names: list[TableName]) -> list[TableName]:
        return listings.visible_tables(self._guard, names) if self._guard else names

    def with_visible_columns(self, relation: Relation) -> Relation:
        if self._guard is None:
            return relation
        return replace(relation, columns=listings.visible_columns(self._guard, relation.name, relation.columns))

    def all_names(self, scope: Scope, *, views: bool) -> list[TableName]:
        """Also those that the policy hides."""

        def in_schema(place: tuple[str, str]) -> list[TableName]:
            names = self._names_in(*place, views=views)
            return [TableName(*place, name) for name in names if scope.name.allows(name)]

        return [name for names in self._concurrently(in_schema, self._places(scope)) for name in names]

    def relations(self, scope: Scope, *, tables: bool = True, views: bool = True) -> list[Relation]:
        """Leaves out what cannot be loaded, so that one broken or forbidden table does not hide the others."""
        if scope.name.values is not None and scope.schema.values is not None:
            wanted = _exact_names(scope.name)
            names = self._visible([TableName(*place, name) for place in self._places(scope) for name in wanted])
        else:
            names = self.names(scope, views=False) if tables else []
            names += self.names(scope, views=True) if views else []
        return [
            self.with_visible_columns(relation)
            for relation in self._concurrently(self._try_load, names)
            if relation and (views if isinstance(relation.stored, StoredView) else tables)
        ]

    def _places(self, scope: Scope) -> list[tuple[str, str]]:
        """The schemas to look in. Those that the filters name are not checked: a missing one lists nothing."""
        return [
            (catalog, schema)
            for catalog in self.known_catalogs
            if scope.catalog.allows(catalog) and self._may_access(catalog)
            for schema in (
                self._all_schemas(catalog, scope.schema) if scope.schema.values is None else _exact_names(scope.schema)
            )
        ]

    def _names_in(self, catalog: str, schema: str, *, views: bool) -> list[str]:
        built_in = self._built_in(catalog)
        if catalog == SYSTEM or schema in built_in:
            return [] if views else sorted(built_in.get(schema, ()))
        stored = self._tables.catalog(catalog)
        if views:
            return [name for name in stored.list_views(schema) if not holds_function(name)]
        return stored.list_tables(schema)

    def _try_load(self, name: TableName) -> Relation | None:
        built_in = self._built_in(name.catalog)
        if name.catalog == SYSTEM or name.schema in built_in:
            columns = built_in.get(name.schema, {}).get(name.name)
            return Relation(name, columns) if columns else None
        if holds_function(name.name):
            return None
        try:
            stored = self._tables.catalog(name.catalog).load(name.schema, name.name)
            return relation_of(stored) if stored else None
        except TrinoError as error:
            # A catalog that is down would otherwise look like one with no tables.
            if error.code == ErrorCode.ICEBERG_CATALOG_ERROR or isinstance(error, TokenRefused):
                raise
            _log.warning("table left out of a listing", table=str(name), error=error.code.name)
            return None

    def _concurrently(self, find: Callable[[Item], Found], items: Sequence[Item]) -> Iterator[Found]:
        def checked(item: Item) -> Found:
            self._control.raise_if_cancelled()
            return find(item)

        if len(items) <= 2:
            yield from map(checked, items)
            return
        with ThreadPoolExecutor(_CONCURRENT_LOADS, "listing") as pool:
            yield from pool.map(checked, items)


def _exact_names(wanted: Constraint) -> list[str]:
    # Names are in lower case, so a filter on any other spelling matches nothing.
    return sorted(name for name in wanted.values or () if name and name == name.lower() and wanted.allows(name))
