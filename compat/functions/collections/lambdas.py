"""The functions that apply a lambda to the parts of arrays and maps.

A lambda that calls Python cannot be handed to Spark as it is, and goes through `map_array`.
"""

from functools import partial

from compat import types as t
from compat.errors import ErrorCode
from compat.functions.collections.arrays import zip_arrays
from compat.functions.collections.maps import lacks_key, may_leave_to_spark, new_map, require_key_type, value_at
from compat.functions.collections.parts import column, entries, filter_array, keys_of, map_array, values_of, with_fields
from compat.functions.collections.sets import has_duplicates
from compat.functions.comparisons import holds_floats
from compat.functions.forms import field
from compat.functions.table import rule
from compat.spark.literals import fail, null, row
from compat.spark.sql import MISPLACED, LambdaValue, Sql, Value, call, let, sql
from compat.spark.types import spark_type
from compat.types import Type

_TEST = "array(T), function(T,boolean)"


@rule("transform", "array(T), function(T,U) -> array(U)", "The function of each element", can_fail=False)
def _transform(result: Type, array: Value, function: LambdaValue) -> Sql:
    return map_array(array, function)


def _spread(rows: Value, function: LambdaValue) -> Sql:
    """The function of each row's fields."""
    return map_array(rows, lambda one: with_fields(lambda fields: function(*fields), one))


def _kept(array: Sql, verdicts: Sql) -> Sql:
    pairs = sql("zip_with({0}, {1}, (item, passes) -> named_struct('item', item, 'passes', passes))", array, verdicts)
    return sql("transform(filter({0}, pair -> pair.passes), pair -> pair.item)", pairs)


@rule("filter", f"{_TEST} -> array(T)", "The elements that pass the test", can_fail=False)
def _filter(result: Type, array: Value, test: LambdaValue) -> Sql:
    return _kept(array, map_array(array, test)) if test.flags & MISPLACED else call("filter", array, test)


def _match(quantifier: str, result: Type, array: Value, test: LambdaValue) -> Sql:
    if test.flags & MISPLACED:
        return sql(f"{quantifier}({{0}}, passes -> passes)", map_array(array, test))
    return sql(f"{quantifier}({{0}}, {{1}})", array, test)


for _name, _quantifier, _how_many in (
    ("any_match", "exists", "some"),
    ("all_match", "forall", "every"),
    ("none_match", "NOT exists", "no"),
):
    _description = f"Whether {_how_many} element passes the test"
    rule(_name, f"{_TEST} -> boolean", _description, can_fail=False, topic=__name__)(partial(_match, _quantifier))


@rule(
    "zip_with",
    "array(T), array(U), function(T,U,R) -> array(R)",
    "The function of the elements at each position",
    can_fail=False,
)
def _zip_with(result: Type, left: Value, right: Value, function: LambdaValue) -> Sql:
    if not function.flags & MISPLACED:
        return call("zip_with", left, right, function)
    pairs = t.Array(t.Row.of(*left.type.children, *right.type.children))
    return _spread(Value(zip_arrays(pairs, left, right), pairs), function)


@rule("map_filter", "map(K,V), function(K,V,boolean) -> map(K,V)", "The entries that pass the test", can_fail=False)
def _map_filter(result: Type, map_: Value, test: LambdaValue) -> Sql:
    if test.flags & MISPLACED:
        return call("map_from_entries", _kept(entries(map_), _spread(entries(map_), test)))
    return call("map_filter", map_, test)


@rule(
    "transform_values",
    "map(K,V1), function(K,V1,V2) -> map(K,V2)",
    "The map with the function of each entry for its value",
    can_fail=False,
)
def _transform_values(result: Type, map_: Value, function: LambdaValue) -> Sql:
    if function.flags & MISPLACED:
        return call("map_from_arrays", keys_of(map_), _spread(entries(map_), function))
    return call("transform_values", map_, function)


@rule(
    "reduce",
    "array(T), S, function(S,T,S), function(S,R) -> R",
    "The last function of the state that the first builds up, element by element",
    can_fail=False,
)
def _reduce(result: Type, array: Value, state: Value, step: LambdaValue, finish: LambdaValue) -> Sql:
    # Spark would take the later states to have no NULL inside wherever the first has none.
    return call("aggregate", array, sql("CAST({0} AS {1})", state, spark_type(state.type)), step, finish)


def _suits_spark(result: t.Map, function: LambdaValue) -> bool:
    return may_leave_to_spark(result.key) and not function.flags & MISPLACED


@rule(
    "transform_keys",
    "map(K1,V), function(K1,V,K2:comparable) -> map(K2,V)",
    "The map with the function of each entry for its key",
)
def _transform_keys(result: t.Map, map_: Value, function: LambdaValue) -> Sql:
    def rebuild(bound: Value) -> Sql:
        return new_map(Value(_spread(entries(bound), function), t.Array(result.key)), values_of(bound))

    require_key_type(result.key)
    return call("transform_keys", map_, function) if _suits_spark(result, function) else let(rebuild, map_)


@rule(
    "map_zip_with",
    "map(K,V1), map(K,V2), function(K,V1,V2,V3) -> map(K,V3)",
    "A map of each key of either map to the function of it and its two values",
    can_fail=False,
)
def _map_zip_with(result: t.Map, left: Value, right: Value, function: LambdaValue) -> Sql:
    def merge(first: Value, second: Value) -> Sql:
        # No lookup finds a NaN, so each entry brings its own value.
        def of_first(one: Value) -> Sql:
            key = field(one, 0)
            return row([key, field(one, 1), value_at(second.type.children[1], second, key)], triple)

        def of_second(one: Value) -> Sql:
            return row([field(one, 0), null(first.type.children[1]), field(one, 1)], triple)

        rest = filter_array(entries(second), lambda one: lacks_key(first, field(one, 0)))
        return call("concat", map_array(entries(first), of_first), map_array(rest, of_second))

    def build(rows: Value) -> Sql:
        keys = column(rows, 0)
        refusal = fail(ErrorCode.NOT_SUPPORTED, "map_zip_with of maps that both have NaN in a key is not supported")
        checked = sql("IF({0}, {1}, {2})", has_duplicates(keys), refusal, keys) if holds_floats(result.key) else keys
        return call("map_from_arrays", checked, _spread(rows, function))

    if _suits_spark(result, function):
        return call("map_zip_with", left, right, function)
    triple = t.Row.of(result.key, left.type.children[1], right.type.children[1])
    return let(build, Value(let(merge, left, right), t.Array(triple)))
