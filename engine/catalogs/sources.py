"""Which backend serves which settings."""

from pathlib import Path
from typing import Protocol

from compat.errors import TrinoError
from engine.catalogs.base import Backend
from engine.catalogs.embedded import EMBEDDED, Warehouse
from engine.catalogs.hadoop import HadoopCatalog
from engine.catalogs.pointed import PointedCatalog
from engine.catalogs.pointers import Pointers
from engine.catalogs.rest import RestCatalog
from engine.catalogs.shared_keys import SharedKeys
from engine.catalogs.sql_pointers import SqlPointers
from engine.catalogs.stores import local_path, store_of
from engine.request import Identity
from engine.settings import CatalogSettings, SetupError


class Source(Protocol):
    """What all users of one catalog share."""

    def open(self, identity: Identity) -> Backend: ...

    def close(self) -> None: ...


def source_of(name: str, settings: CatalogSettings) -> Source:
    """Calls no server. Raises SetupError."""
    if name != name.lower() or name == "system":
        raise SetupError(f"Rename the catalog '{name}': names are in lower case, and 'system' is taken.")
    if settings.type == "rest":
        return RestCatalog(name, settings)
    assert settings.shared, "only a REST catalog can tell users apart"
    keys, warehouse = SharedKeys(settings.shared, settings.region), settings.warehouse or ""
    if warehouse and store_of(warehouse) is None:
        raise SetupError(
            f"Correct the warehouse of the catalog '{name}', as in abfss://lake@account.dfs.core.windows.net."
        )
    if settings.type == "floegate":
        return _other_data_directory(name, local_path(warehouse))
    if settings.type == "hadoop":
        if (folder := local_path(warehouse)) and not folder.is_dir():
            raise SetupError(f"Create the folder {folder} of the catalog '{name}', or correct its path.")
        return HadoopCatalog(name, warehouse, keys)
    return PointedCatalog(name, _pointers(name, settings, keys), settings.warehouse, keys)


def _other_data_directory(name: str, folder: Path | None) -> Source:
    for candidate in (folder / EMBEDDED, folder) if folder else ():
        if (candidate / "catalog.db").is_file():
            try:
                return Warehouse(name, candidate)
            except TrinoError as error:
                raise SetupError(f"{error.reason}.") from None
    raise SetupError(f"Correct the path of the catalog '{name}', which is not a data directory of Floegate's.")


def _pointers(name: str, settings: CatalogSettings, keys: SharedKeys) -> Pointers:
    # Each client is slow to import, and most servers need none.
    if settings.type == "glue":
        from engine.catalogs.glue import GluePointers

        return GluePointers(name, settings, keys)
    if settings.type == "hive":
        from engine.catalogs.hive import HivePointers

        return HivePointers(name, settings)
    from engine.catalogs.jdbc import JdbcDatabase

    return SqlPointers(settings.catalog_name or name, JdbcDatabase(name, settings))
