"""The syntax tree of expressions and queries: what the user wrote, and where.

Nodes compare by content, not by position. A node's position is the one Trino reports for it: the
operator of a binary expression, and otherwise its first token.
"""

from dataclasses import dataclass, field
from typing import Literal as OneOf

from compat import context
from compat.errors import Position


@dataclass(frozen=True, slots=True)
class Node:
    position: Position | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class Expression(Node):
    pass


@dataclass(frozen=True, slots=True)
class Identifier(Expression):
    text: str  # As written, without quotes.
    quoted: bool = False

    @property
    def name(self) -> str:
        """What it refers to: Trino ignores case even within quotes."""
        return self.text.lower()


QualifiedName = tuple[Identifier, ...]


@dataclass(frozen=True, slots=True)
class RowField(Node):
    name: Identifier | None
    type: "TypeName"


@dataclass(frozen=True, slots=True)
class TypeName(Node):
    """`name` is in lower case and has no parameters: `double`, `timestamp with time zone`, `interval day to second`."""

    name: str
    arguments: tuple["int | TypeName | RowField", ...] = ()


@dataclass(frozen=True, slots=True)
class Literal(Expression):
    """`text` is the unescaped string, the hex digits, `true` or `false`, or the number in base ten with its sign."""

    kind: OneOf["null", "boolean", "integer", "decimal", "double", "string", "binary"]
    text: str = ""


@dataclass(frozen=True, slots=True)
class TypedLiteral(Expression):
    """`DATE '2020-01-01'`; the type's name is in lower case."""

    type: str
    text: str


@dataclass(frozen=True, slots=True)
class IntervalLiteral(Expression):
    text: str
    negative: bool
    start: str  # A unit, in lower case.
    end: str | None


@dataclass(frozen=True, slots=True)
class Parameter(Expression):
    index: int  # From 0, in the order of the text.


@dataclass(frozen=True, slots=True)
class Dereference(Expression):
    base: Expression
    field: Identifier


@dataclass(frozen=True, slots=True)
class Subscript(Expression):
    base: Expression
    index: Expression


@dataclass(frozen=True, slots=True)
class Unary(Expression):
    operator: OneOf["+", "-", "not"]
    operand: Expression


@dataclass(frozen=True, slots=True)
class Binary(Expression):
    """One of `+ - * / % || = <> < <= > >=` and `is distinct from`. Every negated predicate is a `not` around one."""

    operator: str
    left: Expression
    right: Expression


@dataclass(frozen=True, slots=True)
class Logical(Expression):
    """A whole chain of ANDs or ORs, so that a long one does not make a deep tree."""

    operator: OneOf["and", "or"]
    terms: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class IsNull(Expression):
    value: Expression


@dataclass(frozen=True, slots=True)
class Between(Expression):
    value: Expression
    low: Expression
    high: Expression


@dataclass(frozen=True, slots=True)
class Like(Expression):
    value: Expression
    pattern: Expression
    escape: Expression | None


@dataclass(frozen=True, slots=True)
class InList(Expression):
    value: Expression
    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class InSubquery(Expression):
    value: Expression
    query: "Query"


@dataclass(frozen=True, slots=True)
class QuantifiedComparison(Expression):
    operator: str
    quantifier: OneOf["all", "any"]
    value: Expression
    query: "Query"


@dataclass(frozen=True, slots=True)
class Exists(Expression):
    query: "Query"


@dataclass(frozen=True, slots=True)
class Subquery(Expression):
    query: "Query"


@dataclass(frozen=True, slots=True)
class Case(Expression):
    operand: Expression | None
    branches: tuple[tuple[Expression, Expression], ...]
    default: Expression | None


@dataclass(frozen=True, slots=True)
class Cast(Expression):
    value: Expression
    type: TypeName
    safe: bool = False  # TRY_CAST


@dataclass(frozen=True, slots=True)
class ArrayConstructor(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class RowConstructor(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class Lambda(Expression):
    parameters: tuple[Identifier, ...]
    body: Expression


@dataclass(frozen=True, slots=True)
class AtTimeZone(Expression):
    value: Expression
    zone: Expression


@dataclass(frozen=True, slots=True)
class Extract(Expression):
    unit: str  # In lower case.
    value: Expression


@dataclass(frozen=True, slots=True)
class Trim(Expression):
    side: OneOf["both", "leading", "trailing"]
    value: Expression
    characters: Expression | None


@dataclass(frozen=True, slots=True)
class Current(Expression):
    """`current_date`, `localtimestamp(3)`, `current_user` and their kin, by keyword in lower case."""

    keyword: str
    precision: int | None = None


@dataclass(frozen=True, slots=True)
class Grouping(Expression):
    columns: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class SortItem(Node):
    key: Expression
    descending: bool = False
    nulls_first: bool | None = None


@dataclass(frozen=True, slots=True)
class FrameBound(Node):
    kind: OneOf["unbounded preceding", "preceding", "current row", "following", "unbounded following"]
    offset: Expression | None = None


@dataclass(frozen=True, slots=True)
class Frame(Node):
    unit: OneOf["rows", "range", "groups"]
    start: FrameBound
    end: FrameBound | None


@dataclass(frozen=True, slots=True)
class WindowSpecification(Node):
    base: Identifier | None
    partition_by: tuple[Expression, ...]
    order_by: tuple[SortItem, ...]
    frame: Frame | None


@dataclass(frozen=True, slots=True)
class Call(Expression):
    """Also `if`, `coalesce`, `nullif`, `try` and `format`, and the keyword forms of `substr`, `position`
    (as `strpos`), `normalize` (the form as a string) and `listagg` (with the five arguments of its signature).
    """

    name: QualifiedName
    arguments: tuple[Expression, ...]
    distinct: bool = False
    order_by: tuple[SortItem, ...] = ()
    filter: Expression | None = None
    window: WindowSpecification | Identifier | None = None
    nulls: OneOf["ignore", "respect"] | None = None


@dataclass(frozen=True, slots=True)
class Relation(Node):
    pass


@dataclass(frozen=True, slots=True)
class Table(Relation):
    name: QualifiedName
    as_of: tuple[OneOf["version", "timestamp"], Expression] | None = None


@dataclass(frozen=True, slots=True)
class SuppliedTable(Relation):
    """Rows that the client sent along with the statement. No text parses to this."""

    table: context.Table


@dataclass(frozen=True, slots=True)
class Aliased(Relation):
    relation: Relation
    alias: Identifier
    columns: tuple[Identifier, ...] | None


@dataclass(frozen=True, slots=True)
class Join(Relation):
    """A comma is a cross join."""

    kind: OneOf["cross", "inner", "left", "right", "full"]
    left: Relation
    right: Relation
    on: Expression | None = None
    using: tuple[Identifier, ...] = ()


@dataclass(frozen=True, slots=True)
class DerivedTable(Relation):
    query: "Query"
    lateral: bool = False


@dataclass(frozen=True, slots=True)
class Unnest(Relation):
    values: tuple[Expression, ...]
    with_ordinality: bool


@dataclass(frozen=True, slots=True)
class Sampled(Relation):
    relation: Relation
    method: OneOf["bernoulli", "system"]
    percentage: Expression


@dataclass(frozen=True, slots=True)
class Descriptor(Node):
    names: tuple[Identifier, ...]


@dataclass(frozen=True, slots=True)
class Argument(Node):
    """An argument of a table function or a procedure, perhaps as `name => value`."""

    name: Identifier | None
    value: Expression | Relation | Descriptor


@dataclass(frozen=True, slots=True)
class FilePath(Relation):
    """`FROM 'path'`."""

    path: Literal


@dataclass(frozen=True, slots=True)
class TableFunction(Relation):
    name: QualifiedName
    arguments: tuple[Argument, ...]


@dataclass(frozen=True, slots=True)
class SelectItem(Node):
    value: Expression
    alias: Identifier | None = None


@dataclass(frozen=True, slots=True)
class AllColumns(Node):
    """`*`, `t.*` or `row_value.* AS (a, b)`."""

    target: Expression | None = None
    aliases: tuple[Identifier, ...] = ()


@dataclass(frozen=True, slots=True)
class GroupingElement(Node):
    """`simple` has one set, `(a, b)` being one set of two; `auto` has none."""

    kind: OneOf["simple", "rollup", "cube", "sets", "auto"]
    sets: tuple[tuple[Expression, ...], ...]


@dataclass(frozen=True, slots=True)
class GroupBy(Node):
    elements: tuple[GroupingElement, ...]
    distinct: bool = False


@dataclass(frozen=True, slots=True)
class Select(Node):
    items: tuple[SelectItem | AllColumns, ...]
    source: Relation | None = None
    where: Expression | None = None
    group_by: GroupBy | None = None
    having: Expression | None = None
    windows: tuple[tuple[Identifier, WindowSpecification], ...] = ()
    distinct: bool = False


@dataclass(frozen=True, slots=True)
class Values(Node):
    rows: tuple[Expression, ...]


@dataclass(frozen=True, slots=True)
class SetOperation(Node):
    """A chain of the same operator and quantifier is one node, to be read from the left."""

    operator: OneOf["union", "intersect", "except"]
    distinct: bool
    operands: tuple["QueryBody", ...]
    corresponding: bool = False


@dataclass(frozen=True, slots=True)
class NamedQuery(Node):
    name: Identifier
    columns: tuple[Identifier, ...] | None
    query: "Query"


@dataclass(frozen=True, slots=True)
class FunctionDefinition(Node):
    """A function of the `RETURN expression` kind."""

    name: QualifiedName
    parameters: tuple[RowField, ...]
    returns: TypeName
    body: Expression
    called_on_null: bool = True
    deterministic: bool = True
    comment: str | None = None


@dataclass(frozen=True, slots=True)
class Limit(Node):
    """LIMIT or FETCH. `count` is an integer literal or a parameter; LIMIT ALL leaves no node."""

    count: Expression
    is_fetch: bool = False
    with_ties: bool = False


@dataclass(frozen=True, slots=True)
class Query(Node):
    body: "QueryBody"
    named: tuple[NamedQuery, ...] = ()
    recursive: bool = False
    order_by: tuple[SortItem, ...] = ()
    offset: Expression | None = None
    limit: Limit | None = None
    functions: tuple[FunctionDefinition, ...] = ()


QueryBody = Select | Values | SetOperation | Table | Query
