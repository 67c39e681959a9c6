"""Creating, dropping and listing stored SQL functions."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from compat.analysis.stored_functions import define_stored_function
from compat.analysis.type_names import resolve_type
from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.functions import Listing
from compat.syntax import statements
from compat.syntax.nodes import Node, QualifiedName, RowField
from compat.syntax.parser import parse_function
from compat.types import VARCHAR, Type
from engine.catalogs.stored import StoredView
from engine.policy.listings import visible_functions
from engine.request import Result
from engine.statements.execution import Execution
from engine.statements.results import done, literal_rows
from engine.system.functions import function_names, holder_name, holder_of
from engine.system.resolver import is_built_in


def _function_name(execution: Execution, name: QualifiedName, statement: Node) -> TableName:
    if len(name) == 1:
        reason = "Catalog and schema must be specified when function schema is not configured"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    if len(name) == 2:
        reason = "Function name must be unqualified or fully qualified with catalog and schema"
        raise TrinoError(ErrorCode.NOT_SUPPORTED, reason, statement.position)
    function = execution.table_name(name, statement)
    execution.catalog_name(function.catalog, statement)
    return function


def _types(parameters: Sequence[RowField]) -> tuple[Type, ...]:
    return tuple(resolve_type(parameter.type) for parameter in parameters)


def _overloads(execution: Execution, name: TableName) -> dict[tuple[Type, ...], str]:
    return {_types(parse_function(text).parameters): text for text in execution.resolver.function_texts(name)}


def _save(execution: Execution, name: TableName, texts: Sequence[str]) -> None:
    catalog = execution.catalog_to_change(name.catalog, name.schema, "creating functions")
    found = execution.find(holder_name(name))
    holder = found if isinstance(found, StoredView) else None
    if texts:
        catalog.save_view(name.schema, holder_name(name).name, holder_of(texts), holder)
    elif holder:
        catalog.drop_view(holder)


def create_function(execution: Execution, statement: statements.CreateFunction) -> Result:
    name = _function_name(execution, statement.function.name, statement)
    # The text is stored as it is, so a `?` in it would have no value later.
    analyzer = replace(execution, parameters=()).analyzer()
    define_stored_function(analyzer, analyzer.scope, name, statement.function)
    overloads, types = _overloads(execution, name), _types(statement.function.parameters)
    if types in overloads and not statement.replace:
        raise TrinoError(ErrorCode.ALREADY_EXISTS, "Function already exists", statement.position)
    _save(execution, name, list((overloads | {types: statement.function_text}).values()))
    return done("CREATE FUNCTION")


def drop_function(execution: Execution, statement: statements.DropFunction) -> Result:
    name = _function_name(execution, statement.name, statement)
    overloads = _overloads(execution, name)
    if overloads.pop(_types(statement.parameters), None):
        _save(execution, name, list(overloads.values()))
    elif not statement.if_exists:
        raise TrinoError(ErrorCode.NOT_FOUND, "Function not found", statement.position)
    return done("DROP FUNCTION")


def show_create_function(execution: Execution, statement: statements.ShowCreate) -> Result:
    texts = execution.resolver.function_texts(_function_name(execution, statement.name, statement))
    if not texts:
        raise TrinoError(ErrorCode.NOT_FOUND, "Function not found", statement.position)
    return literal_rows({"Create Function": VARCHAR}, [(f"CREATE {text}",) for text in texts])


def stored_signatures(execution: Execution, catalog: str, schema: str) -> Iterator[Listing]:
    names = [] if is_built_in(catalog, schema) else function_names(execution.tables, catalog, schema)
    for name in visible_functions(execution.guard, names) if execution.guard else names:
        for function in map(parse_function, execution.resolver.function_texts(name)):
            returns, arguments = str(resolve_type(function.returns)), ", ".join(map(str, _types(function.parameters)))
            yield Listing(name.name, returns, arguments, "scalar", function.deterministic, function.comment or "")
