"""The one interface between the engine and whatever holds the policy. Names are in lower case."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from compat.context import Column, TableName
from engine.request import Request

if TYPE_CHECKING:
    from engine.catalogs.access import TableAccess


class Operation(StrEnum):
    """Each value is the name that Trino's OPA plugin gives the operation."""

    EXECUTE_QUERY = "ExecuteQuery"
    IMPERSONATE_USER = "ImpersonateUser"
    SET_SYSTEM_SESSION_PROPERTY = "SetSystemSessionProperty"

    # On a catalog.
    ACCESS_CATALOG = "AccessCatalog"
    FILTER_CATALOGS = "FilterCatalogs"
    SHOW_SCHEMAS = "ShowSchemas"
    SET_CATALOG_SESSION_PROPERTY = "SetCatalogSessionProperty"

    # On a schema.
    FILTER_SCHEMAS = "FilterSchemas"
    CREATE_SCHEMA = "CreateSchema"
    DROP_SCHEMA = "DropSchema"
    RENAME_SCHEMA = "RenameSchema"
    SHOW_CREATE_SCHEMA = "ShowCreateSchema"
    SHOW_TABLES = "ShowTables"
    SHOW_FUNCTIONS = "ShowFunctions"

    # On a table, view or materialized view.
    FILTER_TABLES = "FilterTables"
    SHOW_COLUMNS = "ShowColumns"
    SHOW_CREATE_TABLE = "ShowCreateTable"
    SELECT_FROM_COLUMNS = "SelectFromColumns"
    INSERT_INTO_TABLE = "InsertIntoTable"
    UPDATE_TABLE_COLUMNS = "UpdateTableColumns"
    DELETE_FROM_TABLE = "DeleteFromTable"
    TRUNCATE_TABLE = "TruncateTable"
    CREATE_TABLE = "CreateTable"
    DROP_TABLE = "DropTable"
    RENAME_TABLE = "RenameTable"
    SET_TABLE_PROPERTIES = "SetTableProperties"
    SET_TABLE_COMMENT = "SetTableComment"
    SET_COLUMN_COMMENT = "SetColumnComment"
    ADD_COLUMN = "AddColumn"
    ALTER_COLUMN = "AlterColumn"
    DROP_COLUMN = "DropColumn"
    RENAME_COLUMN = "RenameColumn"
    EXECUTE_TABLE_PROCEDURE = "ExecuteTableProcedure"
    CREATE_VIEW = "CreateView"
    DROP_VIEW = "DropView"
    RENAME_VIEW = "RenameView"
    SET_VIEW_COMMENT = "SetViewComment"
    CREATE_MATERIALIZED_VIEW = "CreateMaterializedView"
    DROP_MATERIALIZED_VIEW = "DropMaterializedView"
    RENAME_MATERIALIZED_VIEW = "RenameMaterializedView"
    REFRESH_MATERIALIZED_VIEW = "RefreshMaterializedView"
    SET_MATERIALIZED_VIEW_PROPERTIES = "SetMaterializedViewProperties"

    # On a stored function or a procedure.
    FILTER_FUNCTIONS = "FilterFunctions"
    EXECUTE_FUNCTION = "ExecuteFunction"
    CREATE_FUNCTION = "CreateFunction"
    DROP_FUNCTION = "DropFunction"
    SHOW_CREATE_FUNCTION = "ShowCreateFunction"
    EXECUTE_PROCEDURE = "ExecuteProcedure"


@dataclass(frozen=True, slots=True)
class Resource:
    """What an operation acts on. Only the parts that it needs are given."""

    catalog: str | None = None
    schema: str | None = None
    table: str | None = None
    columns: tuple[str, ...] | None = None  # Those selected or updated. `count(*)` selects none.
    function: str | None = None  # A function or procedure of the schema, or, in upper case, one of the table.
    session_property: str | None = None
    user: str | None = None
    properties: Mapping[str, object] | None = field(default=None, hash=False)  # Of a WITH clause.


class MaskKind(StrEnum):
    NULL = "null"
    HASH = "hash"
    REDACT = "redact"
    FIRST_FOUR = "first_four"
    LAST_FOUR = "last_four"
    YEAR = "year"


@dataclass(frozen=True, slots=True)
class Rule:
    """A row filter or a mask.

    Trino's expression in `text` sees the table's real values, and finds other tables from the table's schema. It reads
    them with the rights of the user named `identity`, or else of the user who queries, or, if it `is_trusted`, whole.
    """

    name: str  # For the audit log.
    text: str = ""
    kind: MaskKind | None = None  # For a mask, in place of `text`.
    identity: str | None = None
    is_trusted: bool = False
    # If given, the only columns that `text` sees: each name in it, and today's name of that column.
    columns: Mapping[str, str] | None = field(default=None, hash=False)
    schema: tuple[str, str] | None = None  # Where `text` finds other tables, if not in the table's own schema.


class Rules(Protocol):
    """The policy for one statement of one user. Each method may block, and raises TrinoError if it cannot tell."""

    roles: frozenset[str]  # Those that the user holds in this statement, which `current_groups()` gives.

    def together(self, questions: Sequence[Callable[[], object]]) -> None:
        """Calls all of them, at the same time if that saves waiting."""
        for ask in questions:
            ask()

    def allows(self, operation: Operation, resource: Resource, target: Resource | None = None) -> bool:
        """`target` is the new name, when something is renamed."""
        ...

    def visible(self, operation: Operation, resources: Sequence[Resource]) -> Sequence[Resource]:
        """Those of the catalogs, schemas, tables or functions that a listing may show."""
        ...

    def visible_columns(self, table: TableName, columns: Sequence[str]) -> Sequence[str]: ...

    def row_filters(self, table: TableName) -> Sequence[Rule]:
        """A row is seen if it passes all of them."""
        ...

    def masks(self, table: TableName, columns: Sequence[Column]) -> Mapping[str, Rule]:
        """By the name of the column."""
        ...


@dataclass(frozen=True, slots=True)
class Move:
    """A schema, relation or column has been created, renamed or dropped: `(catalog, schema[, table[, column]])`."""

    before: tuple[str, ...] | None
    after: tuple[str, ...] | None


class PolicySource(Protocol):
    """Safe to use from any thread."""

    # Whether `follow` carries filters and masks over to a new name. If not, a user whom they bind may not rename.
    follows_renames: bool
    # Whether its policy was written for Trino, and so must be asked what Trino would ask.
    mirrors_trino: bool

    def rules(self, request: Request, tables: "TableAccess") -> Rules: ...

    def follow(self, request: Request, tables: "TableAccess", move: Move) -> None:
        """Called once the catalog has made the change."""
        ...

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Policy:
    source: PolicySource
    hash_key: str | None = field(default=None, repr=False)  # Without one, a key is made and kept in the data directory.
