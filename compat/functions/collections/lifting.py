"""Python functions of an array's elements.

Spark runs no UDF inside a lambda. So the arguments for all elements are gathered into an array, a UDF of that
array gives an array of outcomes, and the rest of the lambda reads each element's outcome from there.
"""

from collections.abc import Iterator

from compat.errors import not_supported
from compat.functions.forms import unless_failing
from compat.functions.python import PYTHON_FUNCTIONS
from compat.spark.sql import (
    COMPILATION,
    PYTHON,
    VOLATILE,
    PythonCall,
    Sql,
    arrow,
    call,
    clause,
    join,
    packed,
    python_calls,
    substitute,
    variable,
)


def transform(array: Sql, item: Sql, body: Sql) -> Sql:
    """The array of what `body` is with each element of `array` for the variable `item`."""
    if not body.flags & PYTHON:
        return call("transform", array, arrow([item], body))
    if (array.flags | body.flags) & VOLATILE:
        raise not_supported("Applying this function to random elements of an array, map or lambda")
    pair = variable()
    replacements = {id(item): clause("{0}.item", pair)}
    positions: dict[str, int] = {}
    outcomes: list[Sql] = []
    for invocation in _innermost_calls(body):
        position = positions.setdefault(str(invocation), len(outcomes))
        if position == len(outcomes):
            outcomes.append(_call_for_each(invocation, array, item))
        replacements[id(invocation)] = clause("{0}.outcomes.`{1}`", pair, position)
    paired = clause(
        "zip_with({0}, arrays_zip({1}), (item, outcomes) -> named_struct('item', item, 'outcomes', outcomes))",
        array,
        join(outcomes),
    )
    return transform(paired, pair, substitute(body, replacements))


def _innermost_calls(fragment: Sql) -> Iterator[PythonCall]:
    for found in python_calls(fragment):
        nested = [inner for argument in found.arguments for inner in _innermost_calls(argument)]
        yield from nested or [found]


def _call_for_each(invocation: PythonCall, array: Sql, item: Sql) -> Sql:
    lifted = PYTHON_FUNCTIONS[invocation.name].over_arrays()
    # Where the array is really wanted it is evaluated again, and fails there.
    source = unless_failing(array) if COMPILATION.get().is_guarded else array
    return lifted.invoke(call("transform", source, arrow([item], packed(invocation.arguments))))
