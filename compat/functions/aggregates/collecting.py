"""Aggregates that gather the values of a group into an array, a map or a string."""

from compat.errors import ErrorCode
from compat.functions.aggregates.group import Group, aggregate, unless_empty
from compat.functions.collections.parts import column
from compat.functions.resolution import invoke
from compat.spark.literals import fail
from compat.spark.sql import LambdaValue, Sql, Value, lambda_, sql
from compat.types import Type

_MAX_LIST_BYTES = 1024 * 1024


def _is_known(value: Value) -> Sql:
    return sql("{0} IS NOT NULL", value)


@aggregate("array_agg", "T -> array(T)", "The values as an array, NULLs included", can_fail=False)
def _array_agg(result: Type, group: Group, value: Value) -> Sql:
    return unless_empty(group.values(value))


def _first_of_each_key(entries: Value) -> Sql:
    return sql("transform_values({0}, (key, found) -> get(found, 0))", invoke("multimap_from_entries", entries))


@aggregate("map_agg", "K:comparable, V -> map(K,V)", "A map of the keys to their first values")
def _map_agg(result: Type, group: Group, key: Value, value: Value) -> Sql:
    return unless_empty(group.collect(key, value, where=_is_known(key)), _first_of_each_key)


@aggregate("multimap_agg", "K:comparable, V -> map(K,array(V))", "A map of the keys to all their values")
def _multimap_agg(result: Type, group: Group, key: Value, value: Value) -> Sql:
    entries = group.collect(key, value, where=_is_known(key))
    return unless_empty(entries, lambda found: invoke("multimap_from_entries", found))


@aggregate("map_union", "map(K:comparable,V) -> map(K,V)", "The union of the maps, with the first value of each key")
def _map_union(result: Type, group: Group, value: Value) -> Sql:
    entries = group.values(invoke("map_entries", value), where=_is_known(value))
    return unless_empty(entries, lambda found: _first_of_each_key(invoke("flatten", found)))


@aggregate("histogram", "T:comparable -> map(T,bigint)", "How often each value occurs")
def _histogram(result: Type, group: Group, value: Value) -> Sql:
    return unless_empty(group.values(value, where=_is_known(value)), lambda found: invoke("array_histogram", found))


@aggregate(
    "approx_most_frequent",
    ["bigint, bigint, bigint -> map(bigint,bigint)", "bigint, varchar, bigint -> map(varchar,bigint)"],
    "The so many most frequent values, with their counts",
)
def _most_frequent(result: Type, group: Group, buckets: Value, value: Value, capacity: Value) -> Sql:
    def most_frequent(rows: Value) -> Sql:
        return sql(
            "IF(get({0}, 0).f1 < 2, {2}, map_from_entries(slice(array_sort(map_entries({1}), "
            "(a, b) -> CAST(sign(b.value - a.value) AS int)), 1, CAST(least(get({0}, 0).f1, size({0})) AS int))))",
            rows,
            invoke("array_histogram", column(rows, 0)),
            fail(ErrorCode.INVALID_FUNCTION_ARGUMENT, "approx_most_frequent bucket count must be greater than one"),
        )

    return unless_empty(group.collect(value, buckets, where=_is_known(value)), most_frequent)


@aggregate(
    "reduce_agg",
    "T, S, function(S,T,S), function(S,S,S) -> S",
    "The values folded into a state, from an initial one",
)
def _reduce_agg(result: Type, group: Group, value: Value, initial: Value, step: LambdaValue, merge: Value) -> Sql:
    def fold(rows: Value) -> Sql:
        return sql("aggregate({0}, get({1}, 0).f1, {2})", column(rows, 0), rows, step)

    return unless_empty(
        group.collect(value, initial, where=sql("{0} AND {1}", _is_known(value), _is_known(initial))), fold
    )


@aggregate("listagg", "varchar, varchar, boolean, varchar, boolean -> varchar", "The values joined by a separator")
def _listagg(
    result: Type, group: Group, value: Value, separator: Value, must_fit: Value, filler: Value, shows_count: Value
) -> Sql:
    def truncated(items: Value) -> Sql:
        def step(state: Sql, item: Sql) -> Sql:
            longer = sql(
                "{0}.size + octet_length({1}) + IF({0}.kept = 0, 0, octet_length({2}))", state, item, separator
            )
            return sql(
                "named_struct('size', {1}, 'kept', {0}.kept + IF({1} <= {2}, 1, 0))", state, longer, _MAX_LIST_BYTES
            )

        kept = sql("aggregate({0}, named_struct('size', 0L, 'kept', 0), {1}).kept", items, lambda_(step))
        return sql(
            "concat(array_join(concat(slice({0}, 1, {1}), array({2})), {3}), "
            "IF({4}, concat('(', size({0}) - {1}, ')'), ''))",
            items,
            kept,
            filler,
            separator,
            shows_count,
        )

    def joined(items: Value) -> Sql:
        reason = f"Concatenated string has the length in bytes larger than the maximum output length {_MAX_LIST_BYTES}"
        overflow = fail(ErrorCode.EXCEEDED_FUNCTION_MEMORY_LIMIT, reason) if must_fit.constant else truncated(items)
        return sql(
            "IF(octet_length({0}) <= {1}, {0}, {2})",
            sql("array_join({0}, {1})", items, separator),
            _MAX_LIST_BYTES,
            overflow,
        )

    return unless_empty(group.values(value, where=_is_known(value)), joined)
