"""Counts, sums, averages and extremes."""

from compat import types as t
from compat.errors import ErrorCode
from compat.functions.aggregates.group import Group, Order, aggregate, unless_empty
from compat.functions.collections.parts import column
from compat.functions.comparisons import comparison, equal, sort_key
from compat.functions.forms import field
from compat.functions.numeric.decimals import as_type, divide_decimals
from compat.spark.literals import fail, row, value_of
from compat.spark.sql import Sql, Value, lambda_, sql
from compat.types import Type

_INTERVALS = [f"{type_} -> {type_}" for type_ in (t.INTERVAL_DAY, t.INTERVAL_YEAR)]
_MAX_EXTREMES = 10_000
# Spark adds this many digits to a decimal that it sums.
_SUM_DIGITS = 10


@aggregate("count", ["-> bigint", "T -> bigint"], "The number of rows, or of values that are not NULL", can_fail=False)
def _count(result: Type, group: Group, value: Value | None = None) -> Sql:
    return group.count(value or value_of(1, t.INTEGER))


@aggregate("count_if", "boolean -> bigint", "The number of true values", can_fail=False)
def _count_if(result: Type, group: Group, value: Value) -> Sql:
    return group.fold("count", sql("IF({0}, 1, NULL)", value))


@aggregate(
    "sum",
    ["bigint -> bigint", "double -> double", "real -> real", "decimal(p,s) -> decimal(38,s)", *_INTERVALS],
    "The sum of the values",
)
def _sum(result: Type, group: Group, value: Value) -> Sql:
    return as_type(group.fold("sum", value), result)


@aggregate(
    "avg",
    ["bigint -> double", "double -> double", "real -> real", "decimal(p,s) -> decimal(p,s)", *_INTERVALS],
    "The arithmetic mean of the values",
)
def _avg(result: Type, group: Group, value: Value) -> Sql:
    if isinstance(result, t.Decimal):
        # Spark's own average is rounded once already, at four more digits.
        total = t.Decimal(min(t.MAX_DECIMAL_PRECISION, result.precision + _SUM_DIGITS), result.scale)
        count = Value(sql("CAST(greatest({0}, 1L) AS decimal(19,0))", group.count(value)), t.Decimal(19, 0))
        return divide_decimals(Value(group.fold("sum", value), total), count, result)
    mean = group.fold("avg", value)
    return as_type(mean if t.is_floating(result) else sql("floor({0} + 0.5D)", mean), result)


def _picked(group: Group, value: Value, key: Value, is_greatest: bool) -> Sql:
    """The value at the extreme key. Trino takes NaN only if there is nothing else, at either end."""
    if key.type.children:
        return _picked_by_parts(group, value, key, is_greatest)
    if t.is_floating(key.type) and is_greatest:
        if value is key:
            return sql("-{0}", group.fold("min", sql("-{0}", key)))
        return group.fold("min_by", value, sql("-{0}", key))
    function, ordered = "max" if is_greatest else "min", sort_key(key)
    return group.fold(function, value) if ordered is value else group.fold(f"{function}_by", value, ordered)


def _picked_by_parts(group: Group, value: Value, key: Value, is_greatest: bool) -> Sql:
    """Spark chooses among the keys that hold neither NULL nor NaN. Its choice then meets the others, as in Trino."""

    def better(best: Value, other: Value) -> Sql:
        order = comparison(field(other, 1), field(best, 1), nan_first=is_greatest)
        return sql("IF({0} IS NULL OR {1} = {2}, {3}, {0})", best, order, 1 if is_greatest else -1, other)

    entry, is_plain = t.Row.of(value.type, key.type), sql("coalesce({0}, false)", equal(key, key))
    plain_key = sql("IF({0}, {1}, NULL)", is_plain, sort_key(key))
    chosen = group.fold("max_by" if is_greatest else "min_by", row([value, key], entry), plain_key)
    others = group.collect(value, key, order_by=(), where=sql("{0} IS NOT NULL AND NOT {1}", key, is_plain))
    best = sql("aggregate({0}, {1}, {2})", others, as_type(chosen, entry), lambda_(better, entry, entry))
    return field(Value(best, entry), 0)


def _several(group: Group, value: Value, key: Value, count: Value, name: str) -> Sql:
    is_greatest = name.startswith("max")
    order = Order(key, descending=is_greatest, nulls_first=is_greatest)
    rows = group.collect(value, key, order_by=[order], where=sql("{0} IS NOT NULL", key))
    wanted = Group(filter=group.filter, window=group.window).fold("min", count)
    subject = "third argument of max_by/min_by" if name.endswith("_by") else f"second argument of {name}_n"
    size = sql(
        "CASE WHEN {0} <= 0 THEN {1} WHEN {0} > {3} THEN {2} ELSE CAST({0} AS int) END",
        wanted,
        fail(ErrorCode.INVALID_FUNCTION_ARGUMENT, f"{subject} must be positive"),
        fail(ErrorCode.INVALID_FUNCTION_ARGUMENT, f"{subject} must be less than or equal to {_MAX_EXTREMES}"),
        _MAX_EXTREMES,
    )
    return unless_empty(Value(sql("slice({0}, 1, coalesce({1}, 0))", column(rows, 0), size), t.Array(value.type)))


def _add_extremes(name: str, adjective: str) -> None:
    @aggregate(
        name, ["T:orderable -> T", "T:orderable, bigint -> array(T)"], f"The {adjective} value, or so many of them"
    )
    def extreme(result: Type, group: Group, value: Value, count: Value | None = None) -> Sql:
        return _several(group, value, value, count, name) if count else _picked(group, value, value, name == "max")

    @aggregate(
        f"{name}_by",
        ["V, K:orderable -> V", "V, K:orderable, bigint -> array(V)"],
        f"The value with the {adjective} key, or so many of them",
    )
    def by_extreme(result: Type, group: Group, value: Value, key: Value, count: Value | None = None) -> Sql:
        return _several(group, value, key, count, f"{name}_by") if count else _picked(group, value, key, name == "max")


_add_extremes("min", "least")
_add_extremes("max", "greatest")


@aggregate("arbitrary any_value", "T -> T", "Some value that is not NULL, if there is one", can_fail=False)
def _arbitrary(result: Type, group: Group, value: Value) -> Sql:
    return Group(filter=group.filter, window=group.window).fold("first", value, options=[sql("true")])


def _add_renamed(names: str, signature: str, function: str, description: str) -> None:
    aggregate(names, signature, description, can_fail=False)(lambda _, group, value: group.fold(function, value))


_add_renamed("bool_and every", "boolean -> boolean", "bool_and", "Whether every value is true")
_add_renamed("bool_or", "boolean -> boolean", "bool_or", "Whether any value is true")
_add_renamed("bitwise_and_agg", "bigint -> bigint", "bit_and", "The bitwise AND of the values")
_add_renamed("bitwise_or_agg", "bigint -> bigint", "bit_or", "The bitwise OR of the values")
_add_renamed("bitwise_xor_agg", "bigint -> bigint", "bit_xor", "The bitwise XOR of the values")
