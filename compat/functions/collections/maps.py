"""Making maps, and looking into them."""

from functools import partial

from compat import ir
from compat import types as t
from compat.errors import ErrorCode, not_supported
from compat.functions.casts import can_cast, cast
from compat.functions.collections.arrays import concatenated_type
from compat.functions.collections.groups import firsts, once, with_groups
from compat.functions.collections.parts import column, entries, keys_of, map_array, values_of
from compat.functions.collections.sets import has_duplicates, has_null, is_searchable
from compat.functions.comparisons import equal, holds_floats, is_own_key
from compat.functions.forms import field
from compat.functions.numeric.checks import Check, checked
from compat.functions.table import Topic, rule
from compat.spark.literals import fail, fail_as
from compat.spark.sql import COMPILATION, Sql, Value, call, lambda_, let, sql
from compat.types import Type

scalar = Topic(__name__).scalar

_BAD_ARGUMENT = ErrorCode.INVALID_FUNCTION_ARGUMENT
_KEY_FAULTS = ("map key cannot be null", "Duplicate map keys are not allowed")
_NULL_ENTRY = Check("exists({0}, entry -> entry IS NULL)", "map entry cannot be null")

scalar("map", "-> map(unknown,unknown)", "CAST(map() AS {type})", "An empty map")
scalar("cardinality", "map(K,V) -> bigint", "CAST(size({0}) AS bigint)", "How many entries the map has")
scalar("map_keys", "map(K,V) -> array(K)", "map_keys({0})", "The map's keys")
scalar("map_values", "map(K,V) -> array(V)", "map_values({0})", "The map's values")
scalar("map_entries", "map(K,V) -> array(row(K,V))", "CAST(map_entries({0}) AS {type})", "The map's keys and values")


def require_key_type(key: Type) -> None:
    if any(isinstance(part, t.Map) for part in key.walk()):
        raise not_supported("A map whose keys hold maps")


def may_leave_to_spark(key: Type) -> bool:
    """Whether Spark may be the one to refuse NULL and duplicate keys of this type.

    After it has refused one map, it puts that map's entries into the next. That shows if the error is caught.
    It also takes -0.0 and 0.0 for two keys.
    """
    return is_own_key(key) and not holds_floats(key) and not COMPILATION.get().is_guarded


def new_map(keys: Value, values: Sql) -> Sql:
    """Fails on a NULL key or a duplicate."""
    (key,) = keys.type.children
    require_key_type(key)
    if may_leave_to_spark(key):
        return sql("map_from_arrays({0}, {1})", keys, values)
    return sql("map_from_arrays({0}, {1})", valid_keys(keys, _BAD_ARGUMENT, *_KEY_FAULTS), values)


def _are_distinct_constants(keys: Value) -> bool:
    if keys.node is None or not ir.is_call(keys.node, "$array") or not is_searchable(*keys.type.children):
        return False
    return len({key.constant for key in keys.operands} - {None}) == len(keys.operands)


def valid_keys(keys: Value, code: ErrorCode, if_null: str, if_duplicate: str) -> Sql:
    def check(bound: Value) -> Sql:
        return sql(
            "CASE WHEN {0} THEN {1} WHEN {2} THEN {3} ELSE {4} END",
            has_null(bound),
            fail_as(keys.type, code, if_null),
            has_duplicates(bound),
            fail_as(keys.type, code, if_duplicate),
            bound,
        )

    return let(check, keys)


@rule("map", "array(K:comparable), array(V) -> map(K,V)", "A map of the keys to the values")
def _map(result: t.Map, keys: Value, values: Value) -> Sql:
    def of_containers(keys: Value, values: Value) -> Sql:
        is_open = lambda_(lambda key: sql("{0} IS NOT NULL AND {1} IS NULL", key, equal(key, key)), result.key)
        failure = fail(_BAD_ARGUMENT, "map key cannot be indeterminate")
        return sql("IF(exists({0}, {1}), {2}, {3})", keys, is_open, failure, new_map(keys, values))

    if result.key.children:
        return checked(result, of_containers, [keys, values])
    if may_leave_to_spark(result.key) or _are_distinct_constants(keys):
        return sql("map_from_arrays({0}, {1})", keys, values)
    return checked(result, new_map, [keys, values])


@rule("map_from_entries", "array(row(K:comparable,V)) -> map(K,V)", "A map of the rows' keys to their values")
def _map_from_entries(result: Type, rows: Value) -> Sql:
    return checked(result, lambda bound: new_map(column(bound, 0), column(bound, 1)), [rows], _NULL_ENTRY)


def _entry_key(entry: Value) -> Value:
    return field(entry, 0)


@rule("multimap_from_entries", "array(row(K:comparable,V)) -> map(K,array(V))", "A map of each key to all its values")
def _multimap_from_entries(result: Type, rows: Value) -> Sql:
    def gather(items: Value, groups: Sql) -> Sql:
        value = lambda_(lambda at: field(Value(sql("get({0}, {1})", items, at), items.type.children[0]), 1))
        values = sql("transform({0}, positions -> transform(positions, {1}))", groups, value)
        return new_map(column(firsts(items, groups), 0), values)

    def group(items: Value, groups: Sql) -> Sql:
        return checked(result, lambda _: once(groups, partial(gather, items)), [items], _NULL_ENTRY)

    return with_groups(rows, group, _entry_key)


@rule("array_histogram", "array(T:comparable) -> map(T,bigint)", "How often each element occurs", can_fail=False)
def _array_histogram(result: t.Map, array: Value) -> Sql:
    def count(items: Value, groups: Sql) -> Sql:
        entry = "struct(get({1}, positions[0]), CAST(size(positions) AS bigint))"
        return sql(f"map_from_entries(transform({{0}}, positions -> {entry}))", groups, items)

    require_key_type(result.key)
    return with_groups(Value(sql("array_compact({0})", array), array.type), count)


@rule(
    "map_concat",
    "map(K,V)... -> map(K,V)",
    "The entries of all the maps; of equal keys, the last",
    returns=partial(concatenated_type, "map_concat"),
    can_fail=False,
)
def _map_concat(result: Type, *maps: Value) -> Sql:
    latest_first = [entries(one) for one in reversed(maps)]
    rows = Value(call("concat", *latest_first), latest_first[0].type)
    return sql("map_from_entries({0})", with_groups(rows, firsts, _entry_key))


def _position(map_: Value, key: Value) -> Sql:
    """Of the key among the map's, counted from 1; else 0."""

    def matches(one: Value) -> Sql:
        if not key.type.children:
            return equal(one, key)
        # Trino fails only if its hash table leads it to that key.
        failure = fail(ErrorCode.NOT_SUPPORTED, "map key cannot be null or contain nulls")
        return sql("{0} IS NOT NULL AND coalesce({1}, {2})", key, equal(one, key), failure)

    return sql("array_position({0}, true)", map_array(keys_of(map_), matches))


def lacks_key(map_: Value, key: Value) -> Sql:
    if is_searchable(key.type):
        return sql("NOT array_contains(map_keys({0}), {1})", map_, key)
    return sql("{0} IS NOT NULL AND {1} = 0", key, _position(map_, key))


@rule("element_at", "map(K,V), K -> V", "The key's value, or NULL", can_fail=False)
def value_at(result: Type, map_: Value, key: Value) -> Sql:
    def look_up(bound: Value, sought: Value) -> Sql:
        return sql("get({0}, CAST({1} AS int) - 1)", values_of(bound), _position(bound, sought))

    return sql("{0}[{1}]", map_, key) if is_searchable(key.type) else let(look_up, map_, key)


@rule("$subscript", "map(K,V), K -> V")
def _subscript(result: Type, map_: Value, key: Value) -> Sql:
    def look_up(bound: Value, sought: Value) -> Sql:
        shown: list[str | Sql] = [": ", cast(sought, t.VARCHAR)] if can_cast(sought.type, t.VARCHAR) else []
        failure = fail_as(result, _BAD_ARGUMENT, "Key not present in map", *shown)
        return sql("IF({0}, {1}, {2})", lacks_key(bound, sought), failure, value_at(result, bound, sought))

    return let(look_up, map_, key)
