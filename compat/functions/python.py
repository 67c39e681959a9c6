"""Functions that Spark cannot express, written in Python. The engine runs them as Arrow UDFs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from compat.errors import TrinoError, not_supported
from compat.functions.forms import may_fail, unless_failing
from compat.functions.table import rule
from compat.spark.literals import CAUGHT_BY_TRY, ERROR_MARK, PASSES_TRY, literal, string
from compat.spark.sql import COMPILATION, PYTHON, PythonCall, Sql, Twofold, Value, balanced, call, muted, packed, sql
from compat.spark.types import type_text
from compat.types import Type

_DEEPEST_ARRAYS = 4
_VALUE_OR_ERROR = "IF({0}.error IS NOT NULL AND ({1} OR {0}.error RLIKE {2}), raise_error({0}.error), {0}.value)"
_CAUGHT_ERROR = f"^{ERROR_MARK}:({'|'.join(code.name for code in CAUGHT_BY_TRY)}):"

PYTHON_FUNCTIONS: dict[str, "PythonFunction"] = {}


@dataclass(frozen=True, slots=True)
class PythonFunction:
    """Calling this gives the Spark SQL that runs `function`, which is NULL if any argument is.

    Spark evaluates a UDF for every row, whatever CASE or TRY surrounds it. So a UDF returns its error
    beside its value, and the SQL raises it only where the value is wanted.
    """

    name: str
    function: Callable[..., Any]
    result: Type
    deterministic: bool = True
    # Above zero, it takes an array of structs of the arguments at the depth below, and gives an array of outcomes.
    depth: int = 0

    @property
    def spark_return_type(self) -> str:
        return "array<" * self.depth + f"struct<value: {type_text(self.result)}, error: string>" + ">" * self.depth

    @property
    def name_over_arrays(self) -> str:
        return f"{self.name}_over_arrays"

    def over_arrays(self) -> "PythonFunction":
        if self.depth == _DEEPEST_ARRAYS:
            raise not_supported("Applying this function to the elements of arrays nested so deeply")
        return PYTHON_FUNCTIONS[self.name_over_arrays]

    def apply(self, columns: Sequence[Sequence[Any]]) -> list[Any]:
        return [self._nested_outcome(arguments, self.depth) for arguments in zip(*columns, strict=True)]

    def _nested_outcome(self, arguments: Sequence[Any], depth: int) -> Any:
        if not depth:
            return self._outcome(arguments)
        (calls,) = arguments
        return calls and [self._nested_outcome(list(one.values()), depth - 1) for one in calls]

    def invoke(self, *arguments: Sql) -> Sql:
        """The bare call, which gives the outcome."""
        COMPILATION.get().python_functions.add(self.name)
        return PythonCall(self.name, arguments)

    def _outcome(self, arguments: Sequence[Any]) -> dict[str, Any]:
        try:
            return {"value": None if None in arguments else self.function(*arguments), "error": None}
        except TrinoError as error:
            return {"value": None, "error": f"{ERROR_MARK}:{error.code.name}:{error.reason}"}
        except ArithmeticError:
            # Python raises where Java's doubles would go on with infinity or NaN.
            return {"value": None, "error": f"{ERROR_MARK}:NOT_SUPPORTED:Arguments this extreme are not supported"}

    def __call__(self, *arguments: Sql) -> Value:
        constants = [argument.constant for argument in arguments if isinstance(argument, Value) and _is_plain(argument)]
        # Constants need no Python worker. A failure is left to happen when and if the call is reached.
        if len(constants) == len(arguments) and (known := self._outcome(constants))["error"] is None:
            return Value(literal(known["value"], self.result), self.result)
        compilation = COMPILATION.get()
        risky = [argument for argument in arguments if compilation.is_guarded and may_fail(argument)]
        if not any(argument.flags & PYTHON for argument in risky):
            passed = [unless_failing(muted(argument)) if argument in risky else argument for argument in arguments]
            return Value(_unless_null(risky, _value(self.invoke(*passed))), self.result)
        # Were the arguments written twice in the muted form too, nested calls would grow exponentially.
        outcomes = self.over_arrays().invoke(unless_failing(call("array", muted(packed(arguments)))))
        result = _value(sql("get(coalesce({0}, raise_error('')), 0)", outcomes))
        return Value(Twofold(_unless_null(risky, result), muted(result)), self.result)


def _value(outcome: Sql) -> Sql:
    return sql(_VALUE_OR_ERROR, outcome, PASSES_TRY, string(_CAUGHT_ERROR))


def _unless_null(arguments: Sequence[Sql], result: Sql) -> Sql:
    """Evaluated again in place, the arguments raise their errors only where they are reached."""
    tests = [sql("{0} IS NULL", argument) for argument in arguments]
    return sql("IF({0}, NULL, {1})", balanced("OR", tests), result) if tests else result


def _is_plain(argument: Value) -> bool:
    """Whether the literal's value is what a worker would be given."""
    return (
        argument.constant is not None
        and not argument.type.children
        and not argument.type.base.startswith(("date", "time"))
    )


def python_function(result: Type) -> Callable[[Callable[..., Any]], PythonFunction]:
    """Makes a UDF of a pure function of one row's values. It reports a failure by raising `TrinoError`.

    Pass dates and timestamps in and out as numbers, since Python's own end at the year 9999.
    """

    def register(function: Callable[..., Any]) -> PythonFunction:
        name = f"python_{function.__name__.lstrip('_')}"
        assert name not in PYTHON_FUNCTIONS, name
        variant = PythonFunction(name, function, result)
        for depth in range(_DEEPEST_ARRAYS + 1):
            PYTHON_FUNCTIONS[variant.name] = variant
            variant = replace(variant, name=variant.name_over_arrays, depth=depth + 1)
        return PYTHON_FUNCTIONS[name]

    return register


def python_rule(names: str, signatures: str | Sequence[str], function: PythonFunction, description: str) -> None:
    """Adds a function that is wholly written in Python."""

    @rule(names, signatures, description, topic=function.function.__module__)
    def apply(result: Type, *arguments: Value) -> Sql:
        return function(*arguments)
