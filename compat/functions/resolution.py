"""Choosing a function's overload for the types of its arguments, as Trino does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from compat import ir
from compat import types as t
from compat.coercion import can_coerce
from compat.errors import ErrorCode, TrinoError
from compat.functions.casts import cast, coerce
from compat.functions.patterns import Bindings, Pattern
from compat.functions.table import OVERLOADS, Overload
from compat.spark.sql import Value, environment
from compat.types import Type

# A lambda can widen the state that it is given, as in `reduce`, and must then be analysed again.
_MAX_LAMBDA_PASSES = 4


@dataclass(frozen=True, slots=True, eq=False)
class PendingLambda:
    """A lambda as an argument: its body has no type until its parameters have theirs."""

    arity: int
    analyze: Callable[[tuple[Type, ...]], ir.Lambda]

    def __str__(self) -> str:
        return "<function>"


Argument = ir.Expression | PendingLambda


@dataclass(frozen=True, slots=True)
class _Match:
    overload: Overload
    parameters: tuple[Type, ...]
    bindings: Bindings


@dataclass(frozen=True, slots=True)
class Resolved:
    overload: Overload
    arguments: tuple[ir.Expression, ...]
    type: Type


def resolve(name: str, arguments: Sequence[Argument], zone: str) -> Resolved:
    """Raises FUNCTION_NOT_FOUND or AMBIGUOUS_FUNCTION_CALL."""
    actual = tuple(argument.type if isinstance(argument, ir.Expression) else argument for argument in arguments)
    has_lambda = any(isinstance(argument, PendingLambda) for argument in arguments)
    match = (_choose if has_lambda else _choose_cached)(name, actual, zone)
    coerced = tuple(map(_coerce_argument, arguments, match.parameters))
    overload = match.overload
    result = overload.returns(*coerced) if overload.returns else match.bindings.instantiate(overload.signature.result)
    return Resolved(overload, coerced, result)


def apply(name: str, *arguments: Argument, zone: str = "UTC") -> ir.Call:
    """A call of a scalar function or an operator."""
    resolved = resolve(name, arguments, zone)
    return ir.Call(resolved.type, resolved.overload.operation, resolved.arguments)


def aggregation(name: str, *arguments: ir.Expression) -> ir.Aggregation:
    """A call of an aggregate or window function."""
    resolved = resolve(name, arguments, "UTC")
    return ir.Aggregation(resolved.type, resolved.overload.operation, resolved.arguments)


def invoke(name: str, *values: Value) -> Value:
    """For rules that build on another function: its Spark SQL for these values."""
    resolved = resolve(name, [ir.Symbol(value.type, "") for value in values], environment().zone)
    coerced = (cast(value, argument.type) for value, argument in zip(values, resolved.arguments, strict=True))
    return Value(resolved.overload.operation.rule(resolved.type, *coerced), resolved.type)


def _coerce_argument(argument: Argument, parameter: Type) -> ir.Expression:
    if isinstance(argument, ir.Expression):
        return coerce(argument, parameter)
    assert isinstance(parameter, t.Function)
    function = argument.analyze(parameter.parameters)
    return ir.Lambda(parameter, function.parameters, coerce(function.body, parameter.result))


def _choose(name: str, actual: tuple[Type | PendingLambda, ...], zone: str) -> _Match:
    overloads = OVERLOADS.get(name)
    if not overloads:
        raise TrinoError(ErrorCode.FUNCTION_NOT_FOUND, f"Function '{name}' not registered")
    matches = [match for overload in overloads if (match := _match(overload, actual, zone))]
    if not matches:
        expected = sorted({f"{name}({', '.join(map(str, one.signature.parameters))})" for one in overloads})
        raise TrinoError(
            ErrorCode.FUNCTION_NOT_FOUND,
            f"Unexpected parameters ({', '.join(map(str, actual))}) for function {name}. "
            f"Expected: {', '.join(expected)}",
        )
    if exact := [match for match in matches if _coerces_only(match, actual, ())]:
        return min(exact, key=lambda match: any(pattern.is_generic for pattern in match.overload.signature.parameters))
    best = _most_specific(matches, zone)
    if len(best) > 1 and t.UNKNOWN in actual:
        best = [match for match in matches if _coerces_only(match, actual, (t.UNKNOWN,))] or best
        # With a NULL argument, overloads that give the same type all give NULL, unless they skip NULLs.
        if name != "concat_ws" and len(set(map(_result_of, best))) == 1:
            return best[0]
    if len(best) > 1:
        candidates = "".join(f"\t * {name}({','.join(map(str, match.parameters))})\n" for match in best)
        raise TrinoError(
            ErrorCode.AMBIGUOUS_FUNCTION_CALL,
            "Could not choose a best candidate operator. Explicit type casts must be added.\n"
            f"Candidates are:\n{candidates}",
        )
    return best[0]


_choose_cached = lru_cache(maxsize=4096)(_choose)


def _result_of(match: _Match) -> str:
    result = match.overload.signature.result
    return str(match.bindings.instantiate(result) if result.is_generic else result)


def _coerces_only(match: _Match, actual: Sequence[Type | PendingLambda], allowed: Sequence[Type]) -> bool:
    return all(
        isinstance(given, PendingLambda) or given == wanted or given in allowed
        for given, wanted in zip(actual, match.parameters, strict=True)
    )


def _most_specific(matches: Sequence[_Match], zone: str) -> list[_Match]:
    def is_narrower(first: _Match, second: _Match) -> bool:
        return _match(second.overload, first.parameters, zone) is not None

    best: list[_Match] = []
    for match in matches:
        if not any(is_narrower(other, match) and not is_narrower(match, other) for other in matches) and not any(
            is_narrower(other, match) for other in best
        ):
            best.append(match)
    return best


def _match(overload: Overload, actual: Sequence[Type | PendingLambda], zone: str) -> _Match | None:
    patterns = overload.signature.expanded(len(actual))
    if patterns is None:
        return None
    bindings = Bindings(zone)
    values: list[tuple[Pattern, Type]] = []
    lambdas: list[tuple[Pattern, PendingLambda]] = []
    for pattern, given in zip(patterns, actual, strict=True):
        if isinstance(given, Type) and (pattern.name == "function") == isinstance(given, t.Function):
            values.append((pattern, given))
        elif (
            isinstance(given, PendingLambda)
            and pattern.name == "function"
            and given.arity == len(pattern.arguments) - 1
        ):
            lambdas.append((pattern, given))
        else:
            return None
    if not all(bindings.admit(pattern, given) for pattern, given in values):
        return None
    if lambdas:
        results = _lambda_results(lambdas, bindings)
        if results is None:
            return None
        values += results
    if not all(can_coerce(given, bindings.instantiate(pattern, given)) for pattern, given in values):
        return None
    parameters = (
        bindings.instantiate(pattern, given if isinstance(given, Type) else None)
        for pattern, given in zip(patterns, actual, strict=True)
    )
    return _Match(overload, tuple(parameters), bindings)


def _lambda_results(
    lambdas: Sequence[tuple[Pattern, PendingLambda]], bindings: Bindings
) -> list[tuple[Pattern, Type]] | None:
    """Each lambda's result pattern and the type of its body, once the variables have settled."""
    for _ in range(_MAX_LAMBDA_PASSES):
        before = dict(bindings.types)
        results = []
        for pattern, pending in lambdas:
            *inputs, output = pattern.arguments
            body = pending.analyze(tuple(map(bindings.instantiate, inputs))).body
            if not bindings.admit(output, body.type):
                return None
            results.append((output, body.type))
        if bindings.types == before:
            # Trino never coerces what a lambda returns.
            is_exact = all(can_coerce(bindings.instantiate(output, given), given) for output, given in results)
            return results if is_exact else None
    return None
