"""The analyser of one statement."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module

from compat import ir
from compat import types as t
from compat.analysis.constants import evaluate
from compat.analysis.expressions import Expressions, mismatch
from compat.analysis.protection import check_reads, checking_tables_on_failure
from compat.analysis.queries import analyze_query
from compat.analysis.scope import Definitions, Field, Relation, Scope
from compat.analysis.stored_functions import find_stored_functions
from compat.coercion import can_coerce
from compat.context import Environment, Protection, Resolver, TableName
from compat.errors import ErrorCode, TrinoError
from compat.functions.casts import coerce
from compat.plan import OutputColumn, QueryPlan, Symbols
from compat.syntax import nodes
from compat.types import Type

# These add their kinds of expression to `Expressions`.
for _module in ("calls", "sql_json", "subqueries"):
    import_module(f"compat.analysis.{_module}")


class Analyzer:
    """With `parameters` None, a statement is only described, and each `?` is a NULL of no type."""

    def __init__(
        self,
        environment: Environment,
        resolver: Resolver,
        parameters: Sequence[nodes.Expression | ir.Literal] | None = (),
    ) -> None:
        self.environment = environment
        self.resolver = resolver
        self.parameters = parameters
        self.parameter_types: dict[int, Type] = {}
        self.symbols = Symbols()
        self.scope = Scope(Definitions(environment.catalog, environment.schema))
        self.views: dict[TableName, Relation] = {}
        self.functions: dict[TableName, tuple[ir.Lambda, ...]] = {}
        self.reads: list[tuple[Protection, Sequence[Field]]] = []  # Those whose columns are yet to be checked.
        self.named: set[ir.Symbol] = set()  # The columns that the text names, or takes by a star.
        self.applies_rules = True  # False for a plan that is shown and never run.
        # What only the analyser of a row filter or a mask has.
        self.enclosing_rules: tuple[str, ...] = ()
        self.rule_functions: dict[str, Callable[[Expressions, Sequence[nodes.Expression]], ir.Expression]] = {}

    def query(self, query: nodes.Query) -> QueryPlan:
        with checking_tables_on_failure(self):
            relation = analyze_query(self, query, self.scope, is_outermost=True)
        check_reads(self, relation.plan)
        columns = (OutputColumn(each.name, each.symbol.type, each.origin, each.aliased) for each in relation.fields)
        return QueryPlan(relation.plan, tuple(columns), self.symbols)

    def subquery(self, query: nodes.Query, scope: Scope) -> Relation:
        """Its plan gives exactly its fields, in order."""
        return analyze_query(self, query, scope)

    def stored_functions(self, name: tuple[str, ...], scope: Scope) -> tuple[ir.Lambda, ...]:
        return find_stored_functions(self, scope, name)

    def constant(self, node: nodes.Expression, type_: Type | None = None) -> ir.Literal:
        """The value of an expression that needs no Spark, coerced to `type_`."""
        expression = self._without_columns(node)
        if type_ is not None:
            if not can_coerce(expression.type, type_):
                raise mismatch(f"Cannot cast type {expression.type} to {type_}", node)
            expression = coerce(expression, type_)
        return evaluate(expression, node)

    def parameter(self, node: nodes.Parameter) -> ir.Expression:
        if self.parameters is None:
            return ir.Placeholder(t.UNKNOWN, None, partial(self.parameter_types.__setitem__, node.index))
        if node.index >= len(self.parameters):
            reason = "No value provided for parameter" if self.parameters else "Query takes no parameters"
            raise TrinoError(ErrorCode.INVALID_PARAMETER_USAGE, reason, node.position)
        if isinstance(argument := self.parameters[node.index], ir.Literal):
            return argument
        # An argument cannot itself be a `?`.
        arguments, self.parameters = self.parameters, ()
        try:
            return self._without_columns(argument)
        finally:
            self.parameters = arguments

    def _without_columns(self, node: nodes.Expression) -> ir.Expression:
        try:
            return Expressions(self, self.scope).scalar(node, "Constant expression")
        except TrinoError as error:
            if error.code is not ErrorCode.COLUMN_NOT_FOUND:
                raise
            reason = "Constant expression cannot contain column references"
            raise TrinoError(ErrorCode.EXPRESSION_NOT_CONSTANT, reason, error.position) from None

    def table_name(self, name: nodes.QualifiedName, scope: Scope | None = None) -> TableName:
        """Completes a name with the session's catalog and schema."""
        parts, position, defaults = [part.name for part in name], name[0].position, (scope or self.scope).definitions
        if len(parts) > 3:
            raise TrinoError(ErrorCode.SYNTAX_ERROR, f"Too many dots in table name: {'.'.join(parts)}", position)
        catalog, schema, _ = [defaults.catalog, defaults.schema][: 3 - len(parts)] + parts
        if schema is None:
            reason = "Schema must be specified when session schema is not set"
            raise TrinoError(ErrorCode.MISSING_SCHEMA_NAME, reason, position)
        if catalog is None:
            reason = "Catalog must be specified when session catalog is not set"
            raise TrinoError(ErrorCode.MISSING_CATALOG_NAME, reason, position)
        return TableName(catalog.lower(), schema.lower(), parts[-1])
