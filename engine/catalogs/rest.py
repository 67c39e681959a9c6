"""An Iceberg REST catalog, asked afresh for everything and always as the user."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from uuid import uuid4

from pyiceberg.table.update import SetPropertiesUpdate

from compat.errors import TrinoError
from engine.catalogs import changes, documents, failures, views
from engine.catalogs.base import REGISTERED, Backend
from engine.catalogs.documents import Document, document_of
from engine.catalogs.keys import ACCESS_KEY, REMOTE_SIGNING, Config, StorageKeys
from engine.catalogs.locations import unique_location
from engine.catalogs.rest_client import Meanings, RestClient
from engine.catalogs.shared_keys import SharedKeys
from engine.catalogs.storage import canonical
from engine.catalogs.stored import Change, Identifier, StoredTable, StoredView, TableDefinition, ViewDefinition
from engine.request import Identity
from engine.settings import CatalogSettings

_ABSENT: Meanings = {404: None}
# Catalogs without views refuse to look for one in many ways.
_NO_VIEW: Meanings = dict.fromkeys((400, 404, 405, 406, 501))


class RestCatalog:
    """What all users of one REST catalog share: its connections."""

    def __init__(self, name: str, settings: CatalogSettings) -> None:
        self._client = RestClient(name, settings)
        self._shared_keys = SharedKeys(settings.shared, settings.region) if settings.shared else None
        # AWS's catalogs cannot stage a table.
        self._can_stage = settings.signing_name is None

    def open(self, identity: Identity) -> Backend:
        return RestBackend(self._client, self._shared_keys, self._can_stage, identity)

    def close(self) -> None:
        self._client.close()


class RestBackend(Backend):
    def __init__(self, client: RestClient, shared_keys: SharedKeys | None, can_stage: bool, identity: Identity) -> None:
        super().__init__(client.name, identity)
        self._client = client
        self._shared_keys = shared_keys
        self._can_stage = can_stage

    def list_schemas(self) -> list[str]:
        pages = self._client.pages(self.identity, ("namespaces",), f"show schemas of catalog {self.name}", {})
        return [".".join(levels) for page in pages for levels in page.get("namespaces") or ()]

    def schema_properties(self, schema: str) -> dict[str, str] | None:
        answer = self._call("GET", _schema_path(schema), f"access schema {self.name}.{schema}", _ABSENT)
        return None if answer is None else dict(answer.get("properties") or {})

    def create_schema(self, schema: str, properties: Mapping[str, str]) -> None:
        body = {"namespace": schema.split("."), "properties": dict(properties)}
        meanings = {409: failures.schema_exists(self.name, schema)}
        self._call("POST", ("namespaces",), f"create schema {self.name}.{schema}", meanings, body)

    def drop_schema(self, schema: str) -> None:
        # Catalogs differ in the status by which they say that it is not empty.
        if self.list_tables(schema) or self.list_views(schema):
            raise failures.schema_not_empty(schema)
        meanings = {404: failures.schema_not_found(schema), 409: failures.schema_not_empty(schema)}
        self._call("DELETE", _schema_path(schema), f"drop schema {self.name}.{schema}", meanings)

    def list_tables(self, schema: str) -> list[str] | None:
        return self._names(schema, "tables", _ABSENT)

    def list_views(self, schema: str) -> list[str] | None:
        return self._names(schema, "views", _NO_VIEW) if self._client.config(self.identity).may_have_views else []

    def load_table(self, identifier: Identifier) -> StoredTable | None:
        action = f"access table {self.table_name(identifier)}"
        answer = self._call("GET", _path(identifier, "tables"), action, _ABSENT)
        return None if answer is None else self._table(identifier, answer)

    def load_view(self, identifier: Identifier) -> StoredView | None:
        if not self._client.config(self.identity).may_have_views:
            return None
        name = self.table_name(identifier)
        answer = self._call("GET", _path(identifier, "views"), f"access view {name}", _NO_VIEW)
        if answer is None:
            return None
        metadata = documents.view_metadata(name, answer.get("metadata") or {})
        return StoredView(name, identifier, metadata, answer.get("metadata-location", ""))

    def stage_table(self, identifier: Identifier, definition: TableDefinition) -> StoredTable:
        table = self._stage(identifier, definition)
        if table.withdraw:
            return table
        parent, _, folder = table.metadata.location.rstrip("/").rpartition("/")
        if definition.location is None and folder == identifier[1]:
            location = unique_location(parent, folder, uuid4())
            table = self._stage(identifier, dataclasses.replace(definition, location=location))
            return dataclasses.replace(table, has_new_folder=table.metadata.location == location)
        return table

    def commit(self, table: StoredTable, change: Change) -> StoredTable:
        change = table.with_staged(change)
        body = {
            "identifier": _identifier(table.identifier),
            "requirements": list(map(document_of, change.requirements)),
            "updates": list(map(document_of, change.updates)),
        }
        is_new = table.metadata_location is None
        meanings: dict[int, TrinoError | None] = {
            404: failures.schema_not_found(table.name.schema) if is_new else failures.table_not_found(table.name),
            409: failures.table_exists(table.name) if is_new else failures.conflict(table.name),
            **dict.fromkeys((500, *range(502, 600)), failures.commit_unknown(table.name)),
        }
        answer = self._call("POST", _path(table.identifier, "tables"), f"write to table {table.name}", meanings, body)
        try:
            metadata = documents.table_metadata(table.name, (answer or {}).get("metadata") or {})
        except TrinoError as error:
            raise failures.commit_unknown(table.name) from error
        return StoredTable(table.name, table.identifier, metadata, (answer or {}).get("metadata-location"), table.keys)

    def register_table(self, identifier: Identifier, metadata_location: str) -> StoredTable:
        body = {"name": identifier[1], "metadata-location": metadata_location}
        path, action = (*_schema_path(identifier[0]), "register"), f"create table {self.table_name(identifier)}"
        table = self._table(identifier, self._call("POST", path, action, self._creating(identifier), body) or {})
        return self.commit(table, Change(updates=(SetPropertiesUpdate(updates={REGISTERED: "true"}),)))

    def drop_table(self, table: StoredTable, purge: bool) -> None:
        if purge and table.may_delete_files and not self.shares_location(table):
            # Polaris lets nobody purge unless it is configured to.
            with failures.unless_denied():
                self._drop(table.identifier, purge=True)
                return
        self.forget_table(table.identifier)

    def forget_table(self, identifier: Identifier) -> None:
        self._drop(identifier, purge=False)

    def rename(self, relation: StoredTable | StoredView, target: Identifier) -> None:
        kind = "table" if isinstance(relation, StoredTable) else "view"
        body = {"source": _identifier(relation.identifier), "destination": _identifier(target)}
        meanings = {404: failures.table_not_found(relation.name), 409: failures.table_exists(self.table_name(target))}
        self._call("POST", (f"{kind}s", "rename"), f"rename {kind} {relation.name}", meanings, body)

    def save_view(self, identifier: Identifier, definition: ViewDefinition, replaces: StoredView | None) -> None:
        name = self.table_name(identifier)
        schema, version = views.next_version(definition, replaces)
        properties = dict(definition.properties)
        if replaces is None:
            body: Document = {
                "name": identifier[1],
                "schema": document_of(schema),
                "view-version": document_of(version),
                "properties": properties,
            }
            path = (*_schema_path(identifier[0]), "views")
            self._call("POST", path, f"create view {name}", self._creating(identifier), body)
            return
        # A catalog keeps one of each schema, and knows a "last added" one (-1) only if it was new.
        same = next((old.schema_id for old in replaces.metadata.schemas if old.fields == schema.fields), None)
        schema_id = -1 if same is None else same
        body = {
            "requirements": [{"type": "assert-view-uuid", "uuid": replaces.metadata.view_uuid}],
            "updates": [
                {"action": "add-schema", "schema": document_of(schema)},
                {"action": "add-view-version", "view-version": document_of(version) | {"schema-id": schema_id}},
                {"action": "set-current-view-version", "view-version-id": -1},
                {"action": "remove-properties", "removals": sorted(replaces.metadata.properties.keys() - properties)},
                {"action": "set-properties", "updates": properties},
            ],
        }
        meanings = {404: failures.table_not_found(name), 409: failures.conflict(name)}
        self._call("POST", _path(identifier, "views"), f"create view {name}", meanings, body)

    def drop_view(self, view: StoredView) -> None:
        meanings = {404: failures.table_not_found(view.name)}
        self._call("DELETE", _path(view.identifier, "views"), f"drop view {view.name}", meanings)

    def _drop(self, identifier: Identifier, purge: bool) -> None:
        name, path = self.table_name(identifier), _path(identifier, "tables")
        meanings, query = {404: failures.table_not_found(name)}, {"purgeRequested": str(purge).lower()}
        self._client.call(self.identity, "DELETE", path, f"drop table {name}", meanings, query=query)

    def _stage(self, identifier: Identifier, definition: TableDefinition) -> StoredTable:
        body = {
            "name": identifier[1],
            "schema": document_of(definition.schema),
            "partition-spec": document_of(definition.partitioning),
            "write-order": document_of(definition.sorting),
            "stage-create": self._can_stage,
            "properties": dict(definition.properties),
            **({} if definition.location is None else {"location": definition.location}),
        }
        path, action = (*_schema_path(identifier[0]), "tables"), f"create table {self.table_name(identifier)}"

        def restage(location: str) -> Document | None:
            """Until the table is committed there is none to load, so new keys come from staging it again."""
            return self._call("POST", path, action, {409: None}, body | {"location": location})

        answer = self._call("POST", path, action, self._creating(identifier), body) or {}
        if not self._can_stage:
            created = self._table(identifier, answer)
            return dataclasses.replace(created, staged=Change(), withdraw=partial(self.drop_table, created, purge=True))
        table = self._table(identifier, answer, restage)
        return dataclasses.replace(table, metadata_location=None, staged=changes.creation(table.metadata))

    def _table(
        self, identifier: Identifier, answer: Document, restage: Callable[[str], Document | None] | None = None
    ) -> StoredTable:
        name = self.table_name(identifier)
        metadata = documents.table_metadata(name, answer.get("metadata") or {})

        def renew() -> Config:
            path, action, gone = _path(identifier, "tables"), f"access table {name}", failures.table_not_found(name)
            fresh = (restage and restage(metadata.location)) or self._call("GET", path, action, {404: gone})
            return self._storage_config(metadata.location, fresh or {})

        config, sign = self._storage_config(metadata.location, answer), None
        if config.get(REMOTE_SIGNING) == "true" and ACCESS_KEY not in config:
            address = self._signer_address(identifier, config)
            sign = partial(self._client.sign, self.identity, address, f"reach the files of {name}")
        keys = StorageKeys(config, renew, sign)
        return StoredTable(name, identifier, metadata, answer.get("metadata-location"), keys)

    def _storage_config(self, location: str, answer: Document) -> Config:
        config = {**self._client.config(self.identity).properties, **(answer.get("config") or {})}
        # Comet reads keys only from `config`. Of the credentials that cover the table, the narrowest wins.
        for credential in sorted(answer.get("storage-credentials") or (), key=lambda entry: len(entry["prefix"])):
            if f"{canonical(location)}/".startswith(canonical(credential["prefix"])):
                config |= credential["config"]
        if answer.get("remote-signing-config") is not None:
            config[REMOTE_SIGNING] = "true"
        return self._shared_keys.complete(config, location) if self._shared_keys else config

    def _signer_address(self, identifier: Identifier, config: Config) -> str:
        """Catalogs name it in an older or a newer way, or leave it at the table's own path."""
        base = config.get("signer.uri") or config.get("s3.signer.uri") or self._client.uri
        endpoint = config.get("signer.endpoint") or config.get("s3.signer.endpoint")
        endpoint = endpoint or f"v1/{self._client.address(self.identity, (*_path(identifier, 'tables'), 'sign'))}"
        return endpoint if "://" in endpoint else f"{base.rstrip('/')}/{endpoint.lstrip('/')}"

    def _names(self, schema: str, kind: str, meanings: Meanings) -> list[str] | None:
        action = f"show {kind} of schema {self.name}.{schema}"
        pages = list(self._client.pages(self.identity, (*_schema_path(schema), kind), action, meanings))
        return [entry["name"] for page in pages for entry in page.get("identifiers") or ()] if pages else None

    def _creating(self, identifier: Identifier) -> Meanings:
        return {404: failures.schema_not_found(identifier[0]), 409: failures.table_exists(self.table_name(identifier))}

    def _call(
        self, method: str, path: tuple[str, ...], action: str, meanings: Meanings, body: Document | None = None
    ) -> Document | None:
        return self._client.call(self.identity, method, path, action, meanings, body)


def _schema_path(schema: str) -> tuple[str, ...]:
    """The schema `"a.b"` is the namespace `b` inside `a`."""
    return "namespaces", schema.replace(".", "\x1f")


def _path(identifier: Identifier, kind: str) -> tuple[str, ...]:
    return *_schema_path(identifier[0]), kind, identifier[1]


def _identifier(identifier: Identifier) -> Document:
    return {"namespace": identifier[0].split("."), "name": identifier[1]}
