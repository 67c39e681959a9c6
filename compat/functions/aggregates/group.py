"""The rows over which one aggregate or window function is computed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from compat import types as t
from compat.functions.collections.parts import column
from compat.functions.comparisons import difference, grouping_key, sort_key, with_nan_first
from compat.functions.forms import field
from compat.functions.resolution import invoke
from compat.functions.table import rule
from compat.spark.literals import row
from compat.spark.sql import COMPILATION, RELATIONAL, Sql, Value, call, join, lambda_, let, sql

aggregate = partial(rule, kind="aggregate")


class Order(NamedTuple):
    value: Value
    descending: bool = False
    nulls_first: bool = False

    def for_spark(self) -> tuple[Sql, bool]:
        """What to sort by, and whether downwards. With NULLS FIRST, Trino takes NaN for the least number."""
        if self.nulls_first and t.is_floating(self.value.type):
            return sql("-{0}", self.value), not self.descending
        key = sort_key(self.value)
        return with_nan_first(key) if self.nulls_first else key, self.descending


@dataclass(frozen=True, slots=True)
class Group:
    distinct: bool = False
    filter: Value | None = None
    order_by: Sequence[Order] = ()
    ignore_nulls: bool = False
    window: Sql | None = None

    def fold(self, function: str, *arguments: Sql, options: Sequence[Sql] = ()) -> Sql:
        """A call of one of Spark's aggregates that skips NULL arguments. `options` are its constant arguments."""
        passed = [
            sql("IF({0}, {1}, NULL)", self.filter, argument) if self.filter else argument for argument in arguments
        ]
        parts: list[str | Sql] = [function, "(DISTINCT " if self.distinct else "(", join([*passed, *options]), ")"]
        if self.ignore_nulls:
            parts.append(" IGNORE NULLS")
        return Sql(parts if self.window is None else ["(", *parts, " OVER (", self.window, "))"], RELATIONAL)

    def count(self, value: Value) -> Value:
        return Value(self.fold("count", grouping_key(value) if self.distinct else value), t.BIGINT)

    def collect(self, *values: Value, order_by: Sequence[Order] | None = None, where: Sql | None = None) -> Value:
        """An array with a row of the values for each row of the group, in order. It is empty for an empty group."""
        order = self.order_by if order_by is None else order_by
        entry = t.Row.of(*(value.type for value in values))
        keys = t.Row.of(*(key.value.type for key in order))
        packed = row(values, entry)
        if order:
            packed = call(
                "named_struct", sql("'entry'"), packed, sql("'keys'"), row([key.value for key in order], keys)
            )
        # Comet's disagrees with itself about which fields of a struct can be NULL.
        COMPILATION.get().settings["spark.comet.expression.CollectList.enabled"] = "false"
        plain = Group(filter=self.filter, window=self.window)
        rows = plain.fold("collect_list", sql("IF({0}, {1}, NULL)", where, packed) if where else packed)
        if order:
            rows = sql("transform(array_sort({0}, {1}), sorted -> sorted.entry)", rows, _comparator(order, keys))
        collected = Value(rows, t.Array(entry))
        return invoke("array_distinct", collected) if self.distinct else collected

    def values(self, value: Value, order_by: Sequence[Order] | None = None, where: Sql | None = None) -> Value:
        """An array of one value from each row of the group."""
        return column(self.collect(value, order_by=order_by, where=where), 0)


def unless_empty(array: Value, build: Callable[[Value], Sql] = lambda array: array) -> Sql:
    """NULL for an empty group, as most aggregates give."""
    return let(lambda bound: sql("IF(size({0}) = 0, NULL, {1})", bound, build(bound)), array)


def _comparator(order: Sequence[Order], keys: t.Row) -> Sql:
    def compare(first: Sql, second: Sql) -> Sql:
        differences = []
        for index, key in enumerate(order):
            a, b = (field(Value(sql("{0}.keys", one), keys), index) for one in (first, second))
            template = (
                "CASE WHEN {0} IS NULL THEN IF({1} IS NULL, NULL, {2}) WHEN {1} IS NULL THEN -{2} ELSE {3} * {4} END"
            )
            ascending = difference(a, b, nan_first=key.nulls_first)
            differences.append(
                sql(template, a, b, -1 if key.nulls_first else 1, ascending, -1 if key.descending else 1)
            )
        return sql("coalesce({0}, 0)", join(differences))

    return lambda_(compare)
