"""The right that each statement needs. What it reads is checked where it is resolved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from compat.analysis.protection import protected
from compat.analysis.tables import scan
from compat.context import Table, TableName
from compat.errors import ErrorCode, TrinoError
from compat.syntax import statements as s
from compat.syntax.access_statements import AccessChange, AccessInspection
from compat.syntax.nodes import QualifiedName, Query
from engine.catalogs import failures
from engine.catalogs.stored import StoredTable, StoredView
from engine.policy.guard import Guard, TableRules, columns_today
from engine.policy.listings import visible_columns
from engine.policy.source import Move, Operation, Resource, Rule
from engine.properties import SCHEMA_PROPERTIES, TABLE_PROPERTIES
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.relations import rename_target
from engine.system.listing import ANYTHING, Scope, only

# These only read, touch only the user's own session, or have a handler that asks for the right.
_CHECKED_ELSEWHERE = (
    Query
    | s.Copy
    | s.DescribeFiles
    | s.Explain
    | s.CallProcedure
    | s.Preparation
    | s.TransactionControl
    | s.ShowStats
    | s.ShowRoles
    | AccessChange
    | AccessInspection
    | s.ResetSession
    | s.SetTimeZone
    | s.SetPath
    | s.SetRole
    | s.SetSessionAuthorization
)
_ON_TABLE = {
    s.Delete: Operation.DELETE_FROM_TABLE,
    s.Truncate: Operation.TRUNCATE_TABLE,
    s.AddColumn: Operation.ADD_COLUMN,
    s.DropColumn: Operation.DROP_COLUMN,
    s.RenameColumn: Operation.RENAME_COLUMN,
    s.SetColumnType: Operation.ALTER_COLUMN,
    s.SetColumnDefault: Operation.ALTER_COLUMN,
    s.DropNotNull: Operation.ALTER_COLUMN,
}
_AS_PROCEDURE = {
    s.Analyze: "analyze",
    s.CreateBranch: "create_branch",
    s.DropBranch: "drop_branch",
    s.FastForwardBranch: "fast_forward",
}
_CREATED_KINDS: dict[type, s.RelationKind] = {s.CreateView: "view", s.CreateMaterializedView: "materialized view"}

Creation = s.CreateTable | s.CreateTableAs | s.CreateView | s.CreateMaterializedView


def admit(guard: Guard) -> None:
    """What every statement needs. A client can set a property by a header, without SET SESSION."""
    identity, state = guard.request.identity, guard.request.state
    if identity.actor:
        actor = guard.as_user(identity.actor, identity.actor_roles)
        actor.require(Operation.IMPERSONATE_USER, Resource(user=identity.name))
    needed = [(Operation.EXECUTE_QUERY, Resource()), *map(_setting, state.properties)]
    likely = [(Operation.ACCESS_CATALOG, Resource(state.catalog.lower()))] if state.catalog else []
    guard.foresee([*needed, *likely])
    for question in needed:
        guard.require(*question)


def authorize(execution: Execution, statement: s.Statement) -> Move | None:
    """Raises PERMISSION_DENIED, or else says what the statement is about to create, rename or drop."""
    return _Check(execution, execution.guard, statement).run() if execution.guard else None


def perform_guarded(execution: Execution, statement: s.Statement, handler: Callable[[], Result]) -> Result:
    move = authorize(execution, statement)
    result = handler()
    if move and execution.guard:
        execution.guard.source.follow(execution.request, execution.tables, move)
    return result


def _setting(qualified: str) -> tuple[Operation, Resource]:
    catalog, _, name = qualified.rpartition(".")
    operation = Operation.SET_CATALOG_SESSION_PROPERTY if catalog else Operation.SET_SYSTEM_SESSION_PROPERTY
    return operation, Resource(catalog or None, session_property=name)


def require_maintenance(guard: Guard, table: StoredTable, procedure: str) -> None:
    guard.require(Operation.EXECUTE_TABLE_PROCEDURE, Resource(*table.name, function=procedure.upper()))
    # Noting the rules keeps the statement's statistics, which count all rows, from the user.
    guard.is_bound(table)


def check_rule(execution: Execution, stored: StoredTable | StoredView, rule: Rule, column: str | None = None) -> None:
    """Raises INVALID_ROW_FILTER, or INVALID_COLUMN_MASK for a mask of `column`, unless the rule fits the relation."""
    rules = TableRules([rule], {}) if column is None else TableRules([], {column: rule})
    analyzer, table = execution.analyzer(), Table(stored.name, tuple(columns_today(stored)), ())
    protected(analyzer, scan(table, analyzer.symbols), execution.resolver.protection(stored, rules))


def _operation(pattern: str, kind: str) -> Operation:
    return Operation[pattern.format(kind.upper().replace(" ", "_"))]


@dataclass(frozen=True, slots=True)
class _Check:
    execution: Execution
    guard: Guard
    statement: s.Statement

    def run(self) -> Move | None:
        statement, guard = self.statement, self.guard
        match statement:
            case s.CreateSchema() | s.DropSchema() | s.RenameSchema():
                return self._schema_change(statement)
            case s.CreateTable() | s.CreateTableAs() | s.CreateView() | s.CreateMaterializedView():
                return self._creation(statement)
            case s.Drop():
                name = self._name(statement.name)
                if self._require_if_there(_operation("DROP_{}", statement.kind), name, statement.if_exists):
                    return Move(name, None)
            case s.Rename():
                return self._rename(statement)
            case _ if isinstance(statement, s.ColumnChange):
                return self._column_change(statement)
            case s.Insert() | s.Update() | s.Delete() | s.Merge() | s.Truncate():
                self._write(statement)
            case s.TableExecute() | s.Analyze() | s.CreateBranch() | s.DropBranch() | s.FastForwardBranch():
                self._maintenance(statement)
            case s.SetProperties():
                name = self._name(statement.name)
                resource = Resource(*name, properties=self._properties(statement.properties, name, statement.kind))
                guard.require(_operation("SET_{}_PROPERTIES", statement.kind), resource)
                self._require_whole(name, "set the properties of")
            case s.RefreshMaterializedView():
                guard.require(Operation.REFRESH_MATERIALIZED_VIEW, Resource(*self._name(statement.name)))
            case s.Comment():
                owner = statement.name[:-1] if statement.kind == "column" else statement.name
                guard.require(
                    _operation("SET_{}_COMMENT", statement.kind), Resource(*self._name(owner or statement.name))
                )
            case s.CreateFunction():
                self._function_creation(statement)
            case s.DropFunction():
                self._on_function(Operation.DROP_FUNCTION, statement.name)
            case s.Show():
                self._show(statement)
            case s.ShowCreate():
                self._show_create(statement)
            case s.Use():
                named = statement.catalog.name if statement.catalog else None
                guard.require_access(self.execution.catalog_name(named, statement))
            case s.SetSession():
                guard.require(*_setting(".".join(part.name for part in statement.name)))
            case _ if not (isinstance(statement, _CHECKED_ELSEWHERE) or guard.request.identity.is_admin):
                raise failures.denied("run this statement: that is for administrators")
        return None

    def _name(self, written: QualifiedName) -> TableName:
        name = self.execution.table_name(written, self.statement)
        self.guard.require_access(name.catalog)
        return name

    def _exists(self, name: TableName) -> bool:
        try:
            return self.execution.find(name) is not None
        except TrinoError as error:
            if error.code is not ErrorCode.ICEBERG_INVALID_METADATA:
                raise
            return True

    def _require_if_there(self, operation: Operation, name: TableName, may_be_missing: bool) -> bool:
        """IF EXISTS needs no right on what does not exist, as in Trino."""
        exists = self._exists(name)
        if exists or not may_be_missing:
            self.guard.require(operation, Resource(*name))
        return exists

    def _require_whole(self, name: TableName, action: str) -> None:
        if found := self.execution.find(name):
            self.guard.require_whole(found, action)

    @property
    def _may_rename_unseen(self) -> bool:
        """Anyone else might give a table or column a name that no rule, or a wider grant, applies to."""
        return self.guard.source.follows_renames and self.guard.request.identity.is_admin

    def _require_unbound(self, stored: StoredTable | StoredView, action: str) -> None:
        """For what would remove hidden rows, or put masked values in the place of real ones."""
        if self.guard.is_bound(stored):
            raise failures.denied(f"{action} {stored.name}, which has a row filter or a mask")

    def _properties(self, given: Sequence[s.Property], name: TableName, kind: str) -> Mapping[str, object]:
        return self.execution.properties(given, TABLE_PROPERTIES, name.catalog, kind)

    def _schema_change(self, statement: s.SchemaChange) -> Move | None:
        execution, guard = self.execution, self.guard
        catalog, schema = place = execution.schema_name(statement.name, statement)
        guard.require_access(catalog)
        exists = execution.listing.schema_properties(*place) is not None
        if isinstance(statement, s.CreateSchema):
            properties = execution.properties(statement.properties, SCHEMA_PROPERTIES, catalog, "schema")
            guard.require(Operation.CREATE_SCHEMA, Resource(*place, properties=properties))
            return None if exists else Move(None, place)
        if isinstance(statement, s.DropSchema):
            if exists or not statement.if_exists:
                guard.require(Operation.DROP_SCHEMA, Resource(*place))
            if exists and statement.cascade and not guard.source.mirrors_trino:
                for name in self._names_in(catalog, schema):
                    guard.require(Operation.DROP_TABLE, Resource(*name))
            return Move(place, None) if exists else None
        target = catalog, statement.new_name.name
        guard.require(Operation.RENAME_SCHEMA, Resource(*place), Resource(*target))
        if not self._may_rename_unseen:
            for name in self._names_in(catalog, schema):
                if (found := execution.find(name)) and not guard.sees_whole(found):
                    raise failures.denied(f"rename schema {catalog}.{schema} without seeing all that it holds")
        return Move(place, target)

    def _names_in(self, catalog: str, schema: str) -> list[TableName]:
        scope = Scope(only(catalog), only(schema), ANYTHING)
        return [name for views in (False, True) for name in self.execution.listing.all_names(scope, views=views)]

    def _creation(self, statement: Creation) -> Move | None:
        name, kind = self._name(statement.name), _CREATED_KINDS.get(type(statement), "table")
        properties = None if kind == "view" else self._properties(statement.properties, name, kind)
        self.guard.require(_operation("CREATE_{}", kind), Resource(*name, properties=properties))
        for like in statement.elements if isinstance(statement, s.CreateTable) else ():
            if isinstance(like, s.LikeTable) and (model := self.execution.find(self._name(like.name))):
                self.guard.require_select(model.name, [column.name for column in columns_today(model)])
                if like.including_properties:
                    self.guard.require(Operation.SHOW_CREATE_TABLE, Resource(*model.name))
        found = self.execution.find(name)
        if found and statement.replace:
            self.guard.require(_operation("DROP_{}", kind), Resource(*name))
            self._require_unbound(found, "replace")
        return None if found else Move(None, name)

    def _rename(self, statement: s.Rename) -> Move | None:
        name = self._name(statement.name)
        if self.execution.find(name) is None:
            return None
        target = rename_target(self.execution, statement, name)
        self.guard.require(_operation("RENAME_{}", statement.kind), Resource(*name), Resource(*target))
        if not self._may_rename_unseen:
            self._require_whole(name, "rename")
        return Move(name, target)

    def _column_change(self, statement: s.ColumnChange) -> Move | None:
        name = self._name(statement.table)
        self._require_if_there(_ON_TABLE[type(statement)], name, statement.if_table_exists)
        table = self.execution.find(name)
        if table is None or not isinstance(statement, s.DropColumn | s.RenameColumn):
            return None
        if not self._may_rename_unseen:
            self.guard.require_whole(table, "rename or drop a column of")
        column, *fields = (part.name for part in statement.column)
        if fields or all(each.name != column for each in columns_today(table)):
            return None
        return Move((*name, column), None if isinstance(statement, s.DropColumn) else (*name, statement.new_name.name))

    def _write(self, statement: s.Write) -> None:
        name = self._name(statement.table)
        table = Resource(*name)
        parts: Sequence[object] = statement.cases if isinstance(statement, s.Merge) else [statement]
        for part in parts:
            if isinstance(part, s.Insert | s.MergeInsert):
                self.guard.require(Operation.INSERT_INTO_TABLE, table)
            elif isinstance(part, s.Update | s.MergeUpdate):
                columns = tuple(assignment.column.name for assignment in part.assignments)
                self.guard.require(Operation.UPDATE_TABLE_COLUMNS, replace(table, columns=columns))
            else:
                self.guard.require(_ON_TABLE.get(type(part), Operation.DELETE_FROM_TABLE), table)
        if isinstance(statement, s.Insert) and statement.overwrite:
            self.guard.require(Operation.DELETE_FROM_TABLE, table)
            if found := self.execution.find(name):
                self._require_unbound(found, "overwrite")

    def _maintenance(self, statement: s.TableExecute | s.Analyze | s.BranchChange) -> None:
        table = self.execution.find(self._name(statement.table))
        if not isinstance(table, StoredTable):
            return
        if not isinstance(statement, s.TableExecute):
            require_maintenance(self.guard, table, _AS_PROCEDURE[type(statement)])
            return
        require_maintenance(self.guard, table, statement.procedure.name)
        # Whether any file was rewritten would tell whether one holds such a value.
        if statement.where:
            self.guard.require_whole(table, "choose the files of")

    def _function_creation(self, statement: s.CreateFunction) -> None:
        written = statement.function.name
        self._on_function(Operation.CREATE_FUNCTION, written)
        # A filter may call it, and even a further overload can change what that call means.
        may_displace = statement.replace or not self.guard.source.mirrors_trino
        if may_displace and self.execution.resolver.function_texts(self._name(written)):
            self._on_function(Operation.DROP_FUNCTION, written)

    def _on_function(self, operation: Operation, written: QualifiedName) -> None:
        name = self._name(written)
        self.guard.require(operation, Resource(name.catalog, name.schema, function=name.name))

    def _show(self, statement: s.Show) -> None:
        execution, guard, source = self.execution, self.guard, statement.source
        if statement.kind == "schemas":
            catalog = execution.catalog_name(source[0].name if source else None, statement)
            guard.require(Operation.SHOW_SCHEMAS, Resource(catalog))
        elif statement.kind == "tables" or (statement.kind == "functions" and source):
            guard.require(_operation("SHOW_{}", statement.kind), Resource(*execution.schema_name(source, statement)))
        elif statement.kind in ("columns", "branches"):
            guard.require(Operation.SHOW_COLUMNS, Resource(*self._name(source or ())))

    def _show_create(self, statement: s.ShowCreate) -> None:
        if statement.kind == "function":
            self._on_function(Operation.SHOW_CREATE_FUNCTION, statement.name)
        elif statement.kind == "schema":
            place = self.execution.schema_name(statement.name, statement)
            self.guard.require(Operation.SHOW_CREATE_SCHEMA, Resource(*place))
        else:
            name = self._name(statement.name)
            self.guard.require(Operation.SHOW_CREATE_TABLE, Resource(*name))
            columns = columns_today(found) if (found := self.execution.find(name)) else ()
            if len(visible_columns(self.guard, name, columns)) < len(columns):
                raise failures.denied(f"show create table for {name}")
