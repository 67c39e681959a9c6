"""What identifies a table and its columns, whatever they are called today."""

from collections.abc import Mapping
from dataclasses import dataclass

from engine.catalogs.base import Catalog
from engine.catalogs.stored import StoredTable, StoredView
from engine.policy.built_in.records import KnownColumn
from engine.system.listing import relation_of


@dataclass(frozen=True, slots=True)
class Layout:
    table_id: str
    column_ids: Mapping[str, str]  # By name.

    def column(self, name: str) -> KnownColumn:
        """If there is none of this name, one that no table has."""
        return KnownColumn(name, self.column_ids.get(name, ""))

    def name_of(self, column: KnownColumn) -> str | None:
        return next((name for name, column_id in self.column_ids.items() if column_id == column.id), None)


def layout_of(stored: StoredTable | StoredView, catalog: Catalog) -> Layout:
    """A view numbers its columns afresh at each change, and each gateway makes its own `tpch`: those go by name."""
    if isinstance(stored, StoredTable) and not catalog.is_read_only:
        fields = stored.metadata.schema().fields
        return Layout(str(stored.metadata.table_uuid), {field.name.lower(): str(field.field_id) for field in fields})
    table_id = str(stored.metadata.view_uuid if isinstance(stored, StoredView) else stored.name)
    return Layout(table_id, {column.name: column.name for column in relation_of(stored).columns})
