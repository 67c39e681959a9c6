"""Searching arrays, and treating them as sets."""

from compat import types as t
from compat.errors import ErrorCode
from compat.functions.collections.groups import firsts, once, with_groups
from compat.functions.collections.parts import filter_array, map_array
from compat.functions.comparisons import equal, identical, is_native
from compat.functions.numeric.checks import checked
from compat.functions.table import rule
from compat.spark.literals import fail
from compat.spark.sql import Sql, Value, lambda_, let, sql
from compat.types import Type

_PAIR = "array(E:comparable), array(E)"
_SEARCH = "array(E:comparable), E"


def is_searchable(type_: Type) -> bool:
    """Whether Spark's own searches and set functions tell values of this type apart as Trino does."""
    return type_ != t.UNKNOWN and (is_native(type_) or isinstance(type_, t.Char))


def _is_plain(array: Value) -> bool:
    return is_searchable(*array.type.children)


def has_null(array: Value) -> Sql:
    return sql("exists({0}, item -> item IS NULL)", array)


def has_duplicates(array: Value) -> Sql:
    return let(lambda bound: sql("size({0}) < size({1})", distinct(bound), bound), array)


def distinct(array: Value) -> Value:
    return Value(sql("array_distinct({0})", array) if _is_plain(array) else with_groups(array, firsts), array.type)


def _members(array: Value, others: Value, wanted: str) -> Sql:
    """The distinct elements of `array` that are, or are not, among `others`."""

    def select(items: Value, groups: Sql) -> Sql:
        chosen = f"filter({{0}}, positions -> positions[0] < {{1}} AND (array_max(positions) >= {{1}}) = {wanted})"
        return firsts(items, once(sql("size({0})", array), lambda size: sql(chosen, groups, size)))

    return with_groups(Value(sql("concat({0}, {1})", array, others), array.type), select)


@rule("array_distinct", "array(E:comparable) -> array(E)", "The array without repeated elements", can_fail=False)
def _array_distinct(result: Type, array: Value) -> Sql:
    return distinct(array)


@rule("array_union", f"{_PAIR} -> array(E)", "The distinct elements of either array", can_fail=False)
def _array_union(result: Type, left: Value, right: Value) -> Sql:
    return distinct(Value(sql("concat({0}, {1})", left, right), result))


@rule("array_intersect", f"{_PAIR} -> array(E)", "The distinct elements of both arrays", can_fail=False)
def _array_intersect(result: Type, left: Value, right: Value) -> Sql:
    def common(first: Value, second: Value) -> Sql:
        return sql("array_intersect({0}, {1})", first, second) if _is_plain(first) else _members(first, second, "true")

    def in_order_of_longer(first: Value, second: Value) -> Sql:
        return sql("IF(size({0}) < size({1}), {2}, {3})", first, second, common(second, first), common(first, second))

    return checked(result, in_order_of_longer, [left, right])


@rule("array_except", f"{_PAIR} -> array(E)", "The distinct elements of just the first array", can_fail=False)
def _array_except(result: Type, left: Value, right: Value) -> Sql:
    def remove(first: Value, second: Value) -> Sql:
        rest = sql("array_except({0}, {1})", first, second) if _is_plain(first) else _members(first, second, "false")
        # With nothing to remove, Trino leaves the duplicates in.
        return sql("IF(size({0}) = 0, {1}, {2})", second, first, rest)

    return checked(result, remove, [left, right])


@rule("arrays_overlap", f"{_PAIR} -> boolean", "Whether the arrays share an element", can_fail=False)
def _arrays_overlap(result: Type, *arrays: Value) -> Sql:
    def overlap(first: Value, second: Value) -> Sql:
        return sql(
            "CASE WHEN size({0}) = 0 OR size({1}) = 0 THEN false WHEN size(array_compact({2})) > 0 THEN true "
            "WHEN NOT ({3} OR {4}) THEN false END",
            first,
            second,
            _members(first, second, "true"),
            has_null(first),
            has_null(second),
        )

    return sql("arrays_overlap({0}, {1})", *arrays) if _is_plain(arrays[0]) else checked(result, overlap, arrays)


def _matches(function: str, item: Value, wanted: Value) -> Sql:
    """NULL for a NULL element, and a failure where a NULL inside it leaves the answer open."""
    if not item.type.children:
        return equal(item, wanted)
    failure = fail(
        ErrorCode.NOT_SUPPORTED, f"{function} does not support arrays with elements that are null or contain null"
    )
    return sql("IF({0} IS NULL, NULL, coalesce({1}, {2}))", item, equal(item, wanted), failure)


def _has_match(function: str, array: Value, wanted: Value) -> Sql:
    return sql("exists({0}, {1})", array, lambda_(lambda item: _matches(function, item, wanted), wanted.type))


@rule("contains", f"{_SEARCH} -> boolean", "Whether the array has the element")
def _contains(result: Type, array: Value, wanted: Value) -> Sql:
    if _is_plain(array):
        return sql("array_contains({0}, {1})", array, wanted)
    return checked(result, lambda items, sought: _has_match("contains", items, sought), [array, wanted])


@rule("array_position", f"{_SEARCH} -> bigint", "Where the element first is, counted from 1; else 0")
def _array_position(result: Type, array: Value, wanted: Value) -> Sql:
    def find(items: Value, sought: Value) -> Sql:
        outcomes = map_array(items, lambda item: equal(item, sought))
        return sql("IF({0}, array_position({1}, true), 0L)", _has_match("array_position", items, sought), outcomes)

    return (
        sql("array_position({0}, {1})", array, wanted) if _is_plain(array) else checked(result, find, [array, wanted])
    )


@rule("array_remove", f"{_SEARCH} -> array(E)", "The array without the elements equal to the value")
def _array_remove(result: Type, array: Value, unwanted: Value) -> Sql:
    def remove(items: Value, sought: Value) -> Sql:
        return filter_array(items, lambda item: sql("NOT coalesce({0}, false)", _matches("array_remove", item, sought)))

    return (
        sql("array_remove({0}, {1})", array, unwanted)
        if _is_plain(array)
        else checked(result, remove, [array, unwanted])
    )


@rule("contains_sequence", f"{_PAIR} -> boolean", "Whether the second array is a run of the first", can_fail=False)
def _contains_sequence(result: Type, array: Value, run: Value) -> Sql:
    def search(items: Value, sought: Value) -> Sql:
        def begins_at(start: Sql) -> Sql:
            return identical(Value(sql("slice({0}, {1}, size({2}))", items, start, sought), items.type), sought)

        return sql("exists(sequence(1, size({0}) + 1), {1})", items, lambda_(begins_at))

    return checked(result, search, [array, run])
