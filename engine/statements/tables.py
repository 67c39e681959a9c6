"""Creating tables, with or without rows, and setting their properties."""

from collections.abc import Sequence
from dataclasses import replace

from compat.analysis.type_names import resolve_type
from compat.context import Column, TableName
from compat.errors import ErrorCode, TrinoError, not_supported
from compat.plan import QueryPlan
from compat.syntax import statements
from compat.syntax.nodes import Identifier, Node, TypeName
from compat.types import UNKNOWN, Type
from engine.catalogs.stored import StoredTable, StoredView, TableDefinition
from engine.catalogs.types import stored_type
from engine.properties import TABLE_PROPERTIES
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.relations import creating, kind_of, missing
from engine.statements.results import counted, done
from engine.statements.table_properties import define_table, set_values, values_of
from engine.statements.writes import write_rows

Creation = statements.CreateTable | statements.CreateTableAs


def column_type(written: TypeName, column: str, node: Node) -> Type:
    reason = f"Unknown type '{written.name}' for column '{column}'"
    try:
        type_ = resolve_type(written)
    except TrinoError as error:
        if error.code == ErrorCode.TYPE_NOT_FOUND:
            raise TrinoError(ErrorCode.TYPE_NOT_FOUND, reason, node.position) from None
        raise
    if type_ == UNKNOWN:
        raise TrinoError(ErrorCode.COLUMN_TYPE_UNKNOWN, reason, node.position)
    return type_


def declared_column(execution: Execution, catalog: str, definition: statements.ColumnDefinition) -> Column:
    name = definition.name[-1].name
    type_ = stored_type(column_type(definition.type, name, definition))
    execution.properties(definition.properties, {}, catalog, "column")
    default = execution.analyzer().constant(definition.default, type_).value if definition.default else None
    return Column(name, type_, definition.nullable, definition.comment, default=default)


def _duplicate_column(name: str, node: Node) -> TrinoError:
    return TrinoError(ErrorCode.DUPLICATE_COLUMN_NAME, f"Column name '{name}' specified more than once", node.position)


def output_columns(plan: QueryPlan, aliases: Sequence[Identifier] | None, statement: Node) -> list[Column]:
    """The columns of a table or view that is made from a query."""
    if aliases is not None and len(aliases) != len(plan.columns):
        raise TrinoError(
            ErrorCode.MISMATCHED_COLUMN_ALIASES,
            f"Column alias list has {len(aliases)} entries but relation has {len(plan.columns)} columns",
            aliases[0].position,
        )
    columns: dict[str, Column] = {}
    for position, output in enumerate(plan.columns, 1):
        name = aliases[position - 1].name if aliases else output.name
        if name is None:
            reason = f"Column name not specified at position {position}"
            raise TrinoError(ErrorCode.MISSING_COLUMN_NAME, reason, statement.position)
        if name.lower() in columns:
            raise _duplicate_column(name, aliases[position - 1] if aliases else statement)
        if output.type == UNKNOWN:
            reason = f"Column type is unknown at position {position}" if aliases else f"Column type is unknown: {name}"
            raise TrinoError(ErrorCode.COLUMN_TYPE_UNKNOWN, reason, statement.position)
        columns[name.lower()] = Column(name.lower(), output.type)
    return list(columns.values())


def _replaced_table(execution: Execution, name: TableName, statement: Creation) -> StoredTable | None:
    """Raises TABLE_ALREADY_EXISTS if the name is taken and may not be replaced."""
    if statement.replace and statement.if_not_exists:
        reason = "'OR REPLACE' and 'IF NOT EXISTS' clauses can not be used together"
        raise TrinoError(ErrorCode.SYNTAX_ERROR, reason, statement.position)
    found = execution.find(name)
    if found is None or (statement.replace and isinstance(found, StoredTable) and kind_of(found) == "table"):
        return found
    noun = kind_of(found).capitalize()
    if noun == "Table" and isinstance(statement, statements.CreateTableAs):
        noun = "Destination table"
    raise TrinoError(ErrorCode.TABLE_ALREADY_EXISTS, f"{noun} '{name}' already exists", statement.position)


def save_table(
    execution: Execution,
    name: TableName,
    definition: TableDefinition,
    replaces: StoredTable | None,
    rows: QueryPlan | None = None,
) -> int:
    """Makes or replaces the table and writes its rows in one commit, and says how many there were."""
    with creating(execution, name, "creating tables") as catalog:
        if rows is None:
            catalog.create_table(name.schema, name.name, definition, replaces)
            return 0
        staged = catalog.stage_table(name.schema, name.name, definition, replaces)
    return write_rows(execution, staged, rows, [column.name for column in staged.columns if not column.hidden])


def _may_skip(execution: Execution, name: TableName, statement: Creation, error: TrinoError) -> bool:
    """Also when someone else has taken the name since the check."""
    is_taken = error.code in (ErrorCode.TABLE_ALREADY_EXISTS, ErrorCode.ALREADY_EXISTS)
    return statement.if_not_exists and is_taken and not isinstance(execution.find(name), StoredView)


def create_table(execution: Execution, statement: statements.CreateTable) -> Result:
    name = execution.table_name(statement.name, statement)
    try:
        replaces = _replaced_table(execution, name, statement)
        catalog = execution.catalog_name(name.catalog, statement)
        values = execution.properties(statement.properties, TABLE_PROPERTIES, catalog, "table")
        columns, inherited = _elements(execution, catalog, statement)
        save_table(execution, name, define_table(columns, inherited | values, statement.comment), replaces)
    except TrinoError as error:
        if not _may_skip(execution, name, statement, error):
            raise
    return done("CREATE TABLE")


def _elements(
    execution: Execution, catalog: str, statement: statements.CreateTable
) -> tuple[list[Column], dict[str, object]]:
    """The columns, and the properties taken over with LIKE."""
    columns: dict[str, Column] = {}
    inherited: dict[str, object] = {}
    for element in statement.elements:
        if isinstance(element, statements.ColumnDefinition):
            if len(element.name) > 1:
                reason = f"Column name '{'.'.join(part.name for part in element.name)}' must not be qualified"
                raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
            added = [declared_column(execution, catalog, element)]
        else:
            model = _model_table(execution, element, statement)
            added = [replace(column, stored_name=None) for column in model.columns if not column.hidden]
            if element.including_properties:
                if inherited:
                    reason = "Only one LIKE clause can specify INCLUDING PROPERTIES"
                    raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
                if model.name.catalog != catalog:
                    raise not_supported("CREATE TABLE LIKE table INCLUDING PROPERTIES across catalogs")
                # Two tables never share a folder.
                inherited = {key: value for key, value in values_of(model.metadata).items() if "location" not in key}
        for column in added:
            if columns.setdefault(column.name, column) is not column:
                raise _duplicate_column(column.name, element)
    return list(columns.values()), inherited


def _model_table(execution: Execution, like: statements.LikeTable, statement: Node) -> StoredTable:
    name = execution.table_name(like.name, statement)
    if name.catalog not in execution.listing.known_catalogs:
        reason = f"LIKE table catalog '{name.catalog}' not found"
        raise TrinoError(ErrorCode.CATALOG_NOT_FOUND, reason, statement.position)
    model = execution.find(name)
    if not isinstance(model, StoredTable):
        raise TrinoError(ErrorCode.TABLE_NOT_FOUND, f"LIKE table '{name}' does not exist", statement.position)
    return model


def create_table_as(execution: Execution, statement: statements.CreateTableAs) -> Result:
    name = execution.table_name(statement.name, statement)
    rows = 0
    try:
        replaces = _replaced_table(execution, name, statement)
        plan, definition = define_table_as(execution, name, statement)
        rows = save_table(execution, name, definition, replaces, plan if statement.with_data else None)
    except TrinoError as error:
        if not _may_skip(execution, name, statement, error):
            raise
    return counted("CREATE TABLE", rows)


def define_table_as(
    execution: Execution, name: TableName, statement: statements.CreateTableAs
) -> tuple[QueryPlan, TableDefinition]:
    catalog = execution.catalog_name(name.catalog, statement)
    values = execution.properties(statement.properties, TABLE_PROPERTIES, catalog, "table")
    plan = execution.analyzer().query(statement.query)
    columns = stored_columns(output_columns(plan, statement.columns, statement))
    return plan, define_table(columns, values, statement.comment)


def stored_columns(columns: Sequence[Column]) -> list[Column]:
    return [replace(column, type=stored_type(column.type)) for column in columns]


def set_table_properties(execution: Execution, statement: statements.SetProperties) -> Result:
    name = execution.table_name(statement.name, statement)
    catalog = execution.catalog_name(name.catalog, statement)
    values = execution.properties(statement.properties, TABLE_PROPERTIES, catalog, statement.kind)
    found = execution.find(name)
    if found and statement.kind == "table" and kind_of(found) != "table":
        reason = f"Cannot set properties to a {kind_of(found)} in ALTER TABLE"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    if not isinstance(found, StoredTable) or kind_of(found) != statement.kind:
        raise missing(statement.kind, name, found, ErrorCode.TABLE_NOT_FOUND, statement)
    with execution.catalog_to_change(catalog, name.schema, "setting table properties").alter(found) as transaction:
        set_values(transaction, values)
    return done("SET PROPERTIES")
