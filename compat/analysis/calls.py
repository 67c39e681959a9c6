"""Function calls: the special forms written as calls, lambdas, inline functions and aggregates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

from compat import ir
from compat import types as t
from compat.analysis.expressions import NULL, Expressions, analyzes, is_aggregation, mismatch, reject_aggregates
from compat.analysis.scope import Field, Scope
from compat.analysis.type_names import resolve_type
from compat.analysis.windows import sort_keys, windowed
from compat.coercion import can_coerce, common_type
from compat.errors import ErrorCode, TrinoError, not_supported
from compat.functions import forms
from compat.functions.casts import coerce
from compat.functions.resolution import Argument, PendingLambda, resolve
from compat.functions.table import OVERLOADS
from compat.functions.unsupported import UNSUPPORTED_FUNCTIONS
from compat.syntax import nodes
from compat.syntax.text import format_expression
from compat.types import Type

_MAX_ARGUMENTS = 127
_MAX_GROUPING_ARGUMENTS = 63


def function_name(parts: tuple[str, ...]) -> str:
    return parts[-1] if parts[:-1] in ((), ("builtin",), ("system", "builtin")) else ".".join(parts)


def unknown_function(name: str) -> TrinoError:
    if name in UNSUPPORTED_FUNCTIONS or name.startswith("$"):
        return not_supported(f"The function {name}")
    return TrinoError(ErrorCode.FUNCTION_NOT_FOUND, f"Function '{name}' not registered")


@analyzes(nodes.Call)
def _call(context: Expressions, node: nodes.Call) -> ir.Expression:
    parts = tuple(part.name for part in node.name)
    name = function_name(parts)
    if len(parts) == 1 and name in SPECIAL_FORMS:
        return SPECIAL_FORMS[name](context, node.arguments)
    if name in context.analyzer.rule_functions:
        return context.analyzer.rule_functions[name](context, node.arguments)
    if len(node.arguments) > _MAX_ARGUMENTS:
        raise TrinoError(ErrorCode.TOO_MANY_ARGUMENTS, f"Too many arguments for function call {name}()")
    arguments = [_argument(context, argument) for argument in node.arguments]
    if (defined := _defined_call(context, parts, name, arguments)) is not None:
        _check_scalar_syntax(node)
        return defined
    if name.startswith("$") or name not in OVERLOADS:
        raise unknown_function(name)
    resolved = resolve(name, arguments, context.analyzer.environment.zone)
    if resolved.overload.kind == "scalar":
        _check_scalar_syntax(node)
        return ir.Call(resolved.type, resolved.overload.operation, resolved.arguments)
    call = ir.Aggregation(
        resolved.type,
        resolved.overload.operation,
        resolved.arguments,
        node.distinct,
        context.expect(node.filter, t.BOOLEAN, "Filter expression") if node.filter else ir.TRUE,
        sort_keys(context, node.order_by),
        node.nulls == "ignore",
    )
    if node.distinct:
        _check_distinct(call, arguments, node)
    if node.window is not None:
        return windowed(context, node, call, resolved.overload.kind)
    if resolved.overload.kind == "window":
        raise TrinoError(ErrorCode.MISSING_OVER, f"Window function {name} requires an OVER clause")
    _check_not_nested(call, node)
    return call


def _check_scalar_syntax(node: nodes.Call) -> None:
    if node.distinct:
        raise TrinoError(ErrorCode.FUNCTION_NOT_AGGREGATE, "DISTINCT is not supported for non-aggregation functions")
    if node.window is not None:
        raise TrinoError(ErrorCode.FUNCTION_NOT_WINDOW, f"Not a window function: {node.name[-1].name}")
    if node.filter or node.order_by:
        clause = "Filter" if node.filter else "ORDER BY"
        raise TrinoError(ErrorCode.FUNCTION_NOT_AGGREGATE, f"{clause} is only valid for aggregation functions")


def _check_distinct(call: ir.Aggregation, arguments: Sequence[Argument], node: nodes.Call) -> None:
    for argument in call.arguments:
        if not t.is_comparable(argument.type):
            raise mismatch(f"DISTINCT can only be applied to comparable types (actual: {argument.type})")
    for key, item in zip(call.order_by, node.order_by, strict=True):
        if key.value not in arguments:
            reason = "For aggregate function with DISTINCT, ORDER BY expressions must appear in arguments"
            raise TrinoError(ErrorCode.EXPRESSION_NOT_IN_DISTINCT, reason, item.position)


def _check_not_nested(call: ir.Aggregation, node: nodes.Call) -> None:
    inner = [part for child in call.children for part in child.walk()]
    where = f"inside aggregation '{node.name[-1].name}': [{format_expression(node)}]"
    if any(isinstance(part, ir.Windowed) for part in inner):
        raise TrinoError(ErrorCode.NESTED_WINDOW, f"Cannot nest window functions {where}")
    if any(isinstance(part, ir.Aggregation) for part in inner):
        raise TrinoError(ErrorCode.NESTED_AGGREGATION, f"Cannot nest aggregations {where}")
    if any(map(is_aggregation, inner)):
        raise TrinoError(ErrorCode.EXPRESSION_NOT_SCALAR, f"Cannot nest grouping operations {where}")


def _argument(context: Expressions, node: nodes.Expression) -> Argument:
    if not isinstance(node, nodes.Lambda):
        return context.analyze(node)

    @cache
    def analyze(types: tuple[Type, ...]) -> ir.Lambda:
        names = [parameter.name for parameter in node.parameters]
        return _function(context, context.scope, names, types, node.body, "Lambda expression")

    return PendingLambda(len(node.parameters), analyze)


def _function(
    context: Expressions, outer: Scope, names: Sequence[str], types: Sequence[Type], body: nodes.Expression, role: str
) -> ir.Lambda:
    # Named by depth and position, so that the same text gives equal trees.
    depth = outer.lambda_depth + 1
    parameters = tuple(ir.Symbol(type_, f"x{depth}_{index}") for index, type_ in enumerate(types))
    scope = Scope(outer.definitions, list(map(Field, names, parameters)), outer, depth)
    value = replace(context, scope=scope).analyze(body)
    reject_aggregates(value, body, role)
    return ir.Lambda(t.Function(tuple(types), value.type), parameters, value)


def define_function(context: Expressions, definition: nodes.FunctionDefinition) -> ir.Lambda:
    """A function of the `RETURN expression` kind, which is written out wherever it is called."""
    names = [parameter.name.name if parameter.name else "" for parameter in definition.parameters]
    if "" in names or len(set(names)) < len(names):
        reason = "Function parameters must have distinct names"
        raise TrinoError(ErrorCode.INVALID_ARGUMENTS, reason, definition.position)
    types = tuple(resolve_type(parameter.type) for parameter in definition.parameters)
    returns = resolve_type(definition.returns)
    function = _function(context, Scope(context.scope.definitions), names, types, definition.body, "Function body")
    if not can_coerce(function.body.type, returns):
        raise mismatch(f"Value of RETURN must evaluate to {returns} (actual: {function.body.type})", definition.body)
    body = coerce(function.body, returns)
    if function.parameters and not definition.called_on_null:
        body = forms.case(forms.any_of(*map(forms.is_null, function.parameters)), coerce(NULL, returns), body)
    return ir.Lambda(t.Function(types, returns), function.parameters, body)


def _defined_call(
    context: Expressions, parts: tuple[str, ...], name: str, arguments: Sequence[Argument]
) -> ir.Expression | None:
    defined = context.scope.definitions.functions.get(name)
    if not defined and name not in OVERLOADS:
        defined = context.analyzer.stored_functions(parts, context.scope)
    if not defined:
        return None
    values = [argument for argument in arguments if isinstance(argument, ir.Expression)]

    def takes(function: ir.Lambda, given: Sequence[ir.Expression]) -> bool:
        wanted = function.parameters
        return len(wanted) == len(given) and all(can_coerce(a.type, b.type) for a, b in zip(given, wanted, strict=True))

    usable = [function for function in defined if len(values) == len(arguments) and takes(function, values)]
    for function in usable:
        if all(takes(other, function.parameters) for other in usable):
            coerced = (coerce(value, symbol.type) for value, symbol in zip(values, function.parameters, strict=True))
            return ir.Call(function.body.type, forms.APPLY, (function, *coerced))
    if name in OVERLOADS:
        return None
    given = ", ".join(str(value.type) for value in values)
    raise TrinoError(ErrorCode.FUNCTION_NOT_FOUND, f"Unexpected parameters ({given}) for function {name}")


@analyzes(nodes.Grouping)
def _grouping(context: Expressions, node: nodes.Grouping) -> ir.Expression:
    if len(node.columns) > _MAX_GROUPING_ARGUMENTS:
        reason = f"GROUPING supports up to {_MAX_GROUPING_ARGUMENTS} column arguments"
        raise TrinoError(ErrorCode.TOO_MANY_ARGUMENTS, reason)
    type_ = t.INTEGER if len(node.columns) < 32 else t.BIGINT
    return ir.Call(type_, forms.GROUPING, tuple(map(context.analyze, node.columns)))


def _if(context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    condition = context.expect(arguments[0], t.BOOLEAN, "IF condition")
    then, otherwise, *_ = *map(context.analyze, arguments[1:]), NULL
    if (common := common_type(then.type, otherwise.type)) is None:
        raise mismatch(f"Result types for IF must be the same: {then.type} vs {otherwise.type}")
    return forms.case(condition, coerce(then, common), coerce(otherwise, common))


def _null_if(context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    value, other = map(context.analyze, arguments)
    if (common := common_type(value.type, other.type)) is None:
        raise mismatch(f"Types are not comparable with NULLIF: {value.type} vs {other.type}")
    return context.call("$null_if", value, coerce(other, common))


def _try(context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    value = context.analyze(arguments[0])
    return ir.Call(value.type, forms.TRY, (value,)) if ir.can_fail(value) else value


def _format(context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    template, *values = map(context.analyze, arguments)
    if not isinstance(template.type, t.Varchar):
        raise mismatch(f"Type of first argument to format() must be VARCHAR (actual: {template.type})", arguments[0])
    return context.call("$format", template, forms.row_of(values))


SPECIAL_FORMS: dict[str, Callable[[Expressions, Sequence[nodes.Expression]], ir.Expression]] = {
    "if": _if,
    "nullif": _null_if,
    "try": _try,
    "format": _format,
    "coalesce": lambda context, arguments: forms.coalesce(*context.unified(arguments, "All COALESCE operands")),
}
