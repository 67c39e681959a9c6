"""The syntax tree of statements. A statement's position is that of its first token."""

from dataclasses import dataclass
from typing import Literal as OneOf

from compat.syntax.access_statements import AccessChange, AccessInspection, Principal
from compat.syntax.catalog_statements import CatalogStatement, ShowSecrets
from compat.syntax.nodes import (
    Argument,
    Expression,
    FunctionDefinition,
    Identifier,
    IntervalLiteral,
    Node,
    QualifiedName,
    Query,
    Relation,
    RowField,
    TypeName,
)

RelationKind = OneOf["table", "view", "materialized view"]


@dataclass(frozen=True, slots=True)
class Property(Node):
    name: Identifier
    value: Expression | None  # None is DEFAULT.


@dataclass(frozen=True, slots=True)
class CreateSchema(Node):
    name: QualifiedName
    if_not_exists: bool = False
    owner: Principal | None = None
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class DropSchema(Node):
    name: QualifiedName
    if_exists: bool = False
    cascade: bool = False


@dataclass(frozen=True, slots=True)
class RenameSchema(Node):
    name: QualifiedName
    new_name: Identifier


@dataclass(frozen=True, slots=True)
class ColumnDefinition(Node):
    """A name of several parts is a field of a row column."""

    name: QualifiedName
    type: TypeName
    nullable: bool = True
    comment: str | None = None
    properties: tuple[Property, ...] = ()
    default: Expression | None = None


@dataclass(frozen=True, slots=True)
class LikeTable(Node):
    name: QualifiedName
    including_properties: bool = False


@dataclass(frozen=True, slots=True)
class CreateTable(Node):
    name: QualifiedName
    elements: tuple[ColumnDefinition | LikeTable, ...]
    replace: bool = False
    if_not_exists: bool = False
    comment: str | None = None
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateTableAs(Node):
    name: QualifiedName
    query: Query
    columns: tuple[Identifier, ...] | None = None
    replace: bool = False
    if_not_exists: bool = False
    comment: str | None = None
    properties: tuple[Property, ...] = ()
    with_data: bool = True


@dataclass(frozen=True, slots=True)
class CreateView(Node):
    name: QualifiedName
    query: Query
    query_text: str
    replace: bool = False
    comment: str | None = None
    security: OneOf["definer", "invoker"] | None = None
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class CreateMaterializedView(Node):
    name: QualifiedName
    query: Query
    query_text: str
    replace: bool = False
    if_not_exists: bool = False
    grace_period: IntervalLiteral | None = None
    comment: str | None = None
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class RefreshMaterializedView(Node):
    name: QualifiedName


@dataclass(frozen=True, slots=True)
class Drop(Node):
    kind: RelationKind
    name: QualifiedName
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class Rename(Node):
    kind: RelationKind
    name: QualifiedName
    new_name: QualifiedName
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class SetProperties(Node):
    kind: OneOf["table", "materialized view"]
    name: QualifiedName
    properties: tuple[Property, ...]


@dataclass(frozen=True, slots=True)
class AddColumn(Node):
    table: QualifiedName
    column: ColumnDefinition
    if_table_exists: bool = False
    if_not_exists: bool = False
    first: bool = False
    after: Identifier | None = None


@dataclass(frozen=True, slots=True)
class RenameColumn(Node):
    table: QualifiedName
    column: QualifiedName
    new_name: Identifier
    if_table_exists: bool = False
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class DropColumn(Node):
    table: QualifiedName
    column: QualifiedName
    if_table_exists: bool = False
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class SetColumnType(Node):
    table: QualifiedName
    column: QualifiedName
    type: TypeName
    if_table_exists: bool = False


@dataclass(frozen=True, slots=True)
class SetColumnDefault(Node):
    table: QualifiedName
    column: QualifiedName
    default: Expression | None  # None is DROP DEFAULT.
    if_table_exists: bool = False


@dataclass(frozen=True, slots=True)
class DropNotNull(Node):
    table: QualifiedName
    column: Identifier
    if_table_exists: bool = False


@dataclass(frozen=True, slots=True)
class TableExecute(Node):
    table: QualifiedName
    procedure: Identifier
    arguments: tuple[Argument, ...] = ()
    where: Expression | None = None


@dataclass(frozen=True, slots=True)
class Comment(Node):
    kind: OneOf["table", "view", "column"]
    name: QualifiedName
    comment: str | None


@dataclass(frozen=True, slots=True)
class CreateFunction(Node):
    function: FunctionDefinition
    function_text: str  # From the word FUNCTION on.
    replace: bool = False


@dataclass(frozen=True, slots=True)
class DropFunction(Node):
    name: QualifiedName
    parameters: tuple[RowField, ...]
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class CreateBranch(Node):
    branch: Identifier
    table: QualifiedName
    source: Identifier | None = None
    replace: bool = False
    if_not_exists: bool = False
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class DropBranch(Node):
    branch: Identifier
    table: QualifiedName
    if_exists: bool = False


@dataclass(frozen=True, slots=True)
class FastForwardBranch(Node):
    """Moves `branch` to the head of `to`."""

    branch: Identifier
    table: QualifiedName
    to: Identifier


@dataclass(frozen=True, slots=True)
class Insert(Node):
    table: QualifiedName
    query: Query
    columns: tuple[Identifier, ...] | None = None
    overwrite: bool = False
    branch: Identifier | None = None


@dataclass(frozen=True, slots=True)
class Assignment(Node):
    column: Identifier
    value: Expression


@dataclass(frozen=True, slots=True)
class Update(Node):
    table: QualifiedName
    assignments: tuple[Assignment, ...]
    where: Expression | None = None
    branch: Identifier | None = None


@dataclass(frozen=True, slots=True)
class Delete(Node):
    table: QualifiedName
    where: Expression | None = None
    branch: Identifier | None = None


@dataclass(frozen=True, slots=True)
class MergeUpdate(Node):
    condition: Expression | None
    assignments: tuple[Assignment, ...]


@dataclass(frozen=True, slots=True)
class MergeDelete(Node):
    condition: Expression | None


@dataclass(frozen=True, slots=True)
class MergeInsert(Node):
    condition: Expression | None
    columns: tuple[Identifier, ...] | None
    values: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Merge(Node):
    table: QualifiedName
    alias: Identifier | None
    source: Relation
    on: Expression
    cases: tuple[MergeUpdate | MergeDelete | MergeInsert, ...]
    branch: Identifier | None = None


@dataclass(frozen=True, slots=True)
class Truncate(Node):
    table: QualifiedName


@dataclass(frozen=True, slots=True)
class DescribeFiles(Node):
    source: Relation


@dataclass(frozen=True, slots=True)
class Copy(Node):
    query: Query
    path: str
    options: tuple[Argument, ...] = ()


@dataclass(frozen=True, slots=True)
class Analyze(Node):
    table: QualifiedName
    properties: tuple[Property, ...] = ()


@dataclass(frozen=True, slots=True)
class CallProcedure(Node):
    name: QualifiedName
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class Explain(Node):
    statement: "Statement"
    type: OneOf["logical", "distributed", "validate", "io"] = "distributed"
    format: OneOf["text", "graphviz", "json"] = "text"
    analyze: bool = False
    verbose: bool = False


@dataclass(frozen=True, slots=True)
class Show(Node):
    """`source` follows FROM or IN. `DESCRIBE t` is SHOW COLUMNS."""

    kind: OneOf["catalogs", "schemas", "tables", "columns", "functions", "session", "branches"]
    source: QualifiedName | None = None
    pattern: str | None = None
    escape: str | None = None


@dataclass(frozen=True, slots=True)
class ShowCreate(Node):
    kind: RelationKind | OneOf["schema", "function"]
    name: QualifiedName


@dataclass(frozen=True, slots=True)
class ShowStats(Node):
    subject: QualifiedName | Query


@dataclass(frozen=True, slots=True)
class ShowRoles(Node):
    kind: OneOf["roles", "current roles", "role grants"]
    catalog: Identifier | None = None


@dataclass(frozen=True, slots=True)
class Use(Node):
    catalog: Identifier | None
    schema: Identifier


@dataclass(frozen=True, slots=True)
class SetSession(Node):
    name: QualifiedName
    value: Expression


@dataclass(frozen=True, slots=True)
class ResetSession(Node):
    name: QualifiedName


@dataclass(frozen=True, slots=True)
class SetTimeZone(Node):
    zone: Expression | None  # None is LOCAL.


@dataclass(frozen=True, slots=True)
class SetPath(Node):
    path: tuple[QualifiedName, ...]  # Each is `schema` or `catalog.schema`.


@dataclass(frozen=True, slots=True)
class SetRole(Node):
    role: Identifier | OneOf["all", "none"]
    catalog: Identifier | None = None


@dataclass(frozen=True, slots=True)
class SetSessionAuthorization(Node):
    user: str | None  # None is RESET SESSION AUTHORIZATION.


@dataclass(frozen=True, slots=True)
class Prepare(Node):
    name: Identifier
    statement: "Statement"
    statement_text: str


@dataclass(frozen=True, slots=True)
class Deallocate(Node):
    name: Identifier


@dataclass(frozen=True, slots=True)
class Execute(Node):
    name: Identifier
    parameters: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class ExecuteImmediate(Node):
    """`statement` is the quoted text, parsed, with positions in the outer text. It has `parameter_count` marks."""

    statement: "Statement"
    statement_text: str
    parameter_count: int
    parameters: tuple[Expression, ...] = ()


@dataclass(frozen=True, slots=True)
class DescribePrepared(Node):
    side: OneOf["input", "output"]
    name: Identifier


@dataclass(frozen=True, slots=True)
class StartTransaction(Node):
    """Modes as written, in lower case: `read only`, `read write`, `isolation level read committed`..."""

    modes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Commit(Node):
    pass


@dataclass(frozen=True, slots=True)
class Rollback(Node):
    pass


SchemaChange = CreateSchema | DropSchema | RenameSchema
ColumnChange = AddColumn | RenameColumn | DropColumn | SetColumnType | SetColumnDefault | DropNotNull
TableChange = CreateTable | CreateTableAs | Drop | Rename | SetProperties | Comment | ColumnChange
ViewChange = CreateView | CreateMaterializedView | RefreshMaterializedView
BranchChange = CreateBranch | DropBranch | FastForwardBranch
Write = Insert | Update | Delete | Merge | Truncate
Upkeep = TableExecute | Analyze | CallProcedure
Inspection = Explain | DescribeFiles | Show | ShowCreate | ShowSecrets | ShowStats | ShowRoles | AccessInspection
SessionChange = Use | SetSession | ResetSession | SetTimeZone | SetPath | SetRole | SetSessionAuthorization
Preparation = Prepare | Deallocate | Execute | ExecuteImmediate | DescribePrepared
TransactionControl = StartTransaction | Commit | Rollback
Definition = SchemaChange | TableChange | ViewChange | BranchChange | CreateFunction | DropFunction | AccessChange
Statement = (
    Query
    | CatalogStatement
    | Copy
    | Definition
    | Write
    | Upkeep
    | Inspection
    | SessionChange
    | Preparation
    | TransactionControl
)
