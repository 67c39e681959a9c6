"""The server's catalogs by name: built in, configured and attached."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import structlog

from compat.errors import ErrorCode, TrinoError
from engine.catalogs import failures
from engine.catalogs.access import TableAccess
from engine.catalogs.base import Catalog
from engine.catalogs.credentials import Secret
from engine.catalogs.embedded import EMBEDDED, Warehouse
from engine.catalogs.relay import Relay
from engine.catalogs.sources import Source, source_of
from engine.catalogs.stores import LOCAL, S3, store_of
from engine.catalogs.tpch import TpchCatalog
from engine.catalogs.vault import Contents, Vault
from engine.request import Control, Identity
from engine.settings import CatalogSettings, SetupError

_log = structlog.get_logger()


@dataclass(slots=True)
class _Attached:
    """Once detached, it lives on until the statements that use it have ended."""

    settings: CatalogSettings
    source: Source | None = None  # Made when first used, so that a missing folder does not stop the server.


class Catalogs:
    def __init__(
        self, settings: Mapping[str, CatalogSettings], data_directory: Path, secrets_key: str | None = None
    ) -> None:
        self._configured = settings
        self._fixed = {name: source_of(name, catalog) for name, catalog in settings.items()}
        if EMBEDDED not in settings:
            try:
                self._fixed[EMBEDDED] = Warehouse(EMBEDDED, data_directory / EMBEDDED)
            except (OSError, TrinoError) as error:
                raise SetupError(f"Cannot keep tables in {data_directory} ({error}): use --data-dir.") from error
        if "tpch" not in settings:
            self._fixed["tpch"] = TpchCatalog("tpch", data_directory / "tpch")
        self._lock = threading.Lock()
        self._vault = Vault(data_directory, secrets_key)
        self._stamp = self._vault.stamp()
        self._attached: dict[str, _Attached] = {}
        try:
            self._adopt(self._vault.read())
        except TrinoError as error:
            raise SetupError(f"{error.reason}.") from None
        self._relay = Relay()
        self.relay_uri = self._relay.uri

    @property
    def names(self) -> list[str]:
        self._refresh()
        return sorted(self._fixed.keys() | self._attached.keys())

    def is_fixed(self, name: str) -> bool:
        """Whether it is built in or configured."""
        return name in self._fixed or name == "system"

    def secrets(self) -> Mapping[str, Secret]:
        self._refresh()
        return self._secrets

    def expects_object_storage(self, is_spark_local: bool) -> bool:
        """Whether Spark should start with a cloud's client. Only a local one can load it later."""
        for settings in (*self._configured.values(), *(attached.settings for attached in self._attached.values())):
            store = store_of(settings.warehouse or "")
            if settings.type in ("rest", "glue") or store is S3 or (store is not LOCAL and not is_spark_local):
                return True
        return False

    def open(self, name: str, identity: Identity) -> Catalog:
        return Catalog((self._fixed.get(name) or self._attached_source(name)).open(identity))

    def access(self, identity: Identity, control: Control, zone: str = "UTC") -> TableAccess:
        opened: dict[str, Catalog] = {}

        def open_once(name: str) -> Catalog:
            """A name means one catalog for the whole statement, whatever is detached or attached meanwhile."""
            return opened.get(name) or opened.setdefault(name, self.open(name, identity))

        return TableAccess(open_once, self._relay, identity, control, zone)

    @contextmanager
    def changing(self) -> Iterator[Contents]:
        """Stores what the block leaves in the contents, if every attached catalog still has what it needs."""
        with self._vault.changing() as contents:
            yield contents
            for attachment in contents.catalogs.values():
                attachment.settings(contents.secrets)
        with self._lock:
            self._stamp = object()

    def close(self) -> None:
        self._relay.close()
        for source in (*self._fixed.values(), *(attached.source for attached in self._attached.values())):
            if source:
                source.close()

    def _attached_source(self, name: str) -> Source:
        self._refresh()
        if (attached := self._attached.get(name)) is None:
            raise failures.catalog_not_found(name)
        if attached.source is None:
            try:
                attached.source = source_of(name, attached.settings)
            except SetupError as error:
                _log.error("catalog_unavailable", reason=str(error))
                reason = f"Catalog '{name}' cannot be opened: the server's log says why"
                raise TrinoError(ErrorCode.CATALOG_UNAVAILABLE, reason) from None
        return attached.source

    def _refresh(self) -> None:
        """Another process may have the same data directory."""
        with self._lock:
            if (stamp := self._vault.stamp()) != self._stamp:
                self._stamp = stamp
                try:
                    self._adopt(self._vault.read())
                except TrinoError as error:
                    # Whatever it says now may have been the removal of a catalog or a secret.
                    _log.error("attached_catalogs_lost", reason=error.reason)
                    self._adopt(Contents())

    def _adopt(self, contents: Contents) -> None:
        attached = {}
        for name, attachment in contents.catalogs.items():
            settings, known = attachment.settings(contents.secrets), self._attached.get(name)
            attached[name] = known if known and known.settings == settings else _Attached(settings)
        self._attached, self._secrets = attached, contents.secrets
