"""Numbers and booleans as text, and text as numbers and booleans."""

import re

from compat import types as t
from compat.coercion import widen_to_base
from compat.errors import ErrorCode
from compat.functions.casts import INTEGERS, cast_folder, cast_rule
from compat.functions.forms import attempt
from compat.functions.numeric.casts import decimal_name, invalid_cast, or_else, shortest_digits
from compat.functions.numeric.checks import Check, checked, checked_scalar
from compat.functions.numeric.decimals import as_type
from compat.functions.table import rule
from compat.spark.literals import fail_as, string
from compat.spark.sql import Sql, Value, clause, join, let, sql
from compat.spark.types import spark_type
from compat.types import Type

_LONGEST_FLOATING = len("-1.23456789012345678E-123")
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_RADIX = Check("{1} NOT BETWEEN 2 AND 36", "Radix must be between 2 and 36")
_MAGNITUDES = ("", "K", "M", "B", "T", "Q")


def _fitted(text: Sql, longest: int, target: t.Varchar) -> Sql:
    if longest <= target.length:
        return text
    too_long = Check(
        f"length({{0}}) > {target.length:d}",
        f"Value {{0}} cannot be represented as {target}",
        ErrorCode.INVALID_CAST_ARGUMENT,
    )
    return checked(target, lambda fitting: fitting, [Value(text, t.VARCHAR)], too_long)


@cast_rule("boolean", "varchar")
def _boolean_to_text(target: t.Varchar, value: Value) -> Sql:
    """Trino does not hold it to the type's length."""
    return as_type(value, t.VARCHAR)


@cast_rule(f"{INTEGERS}, decimal", "varchar")
def _exact_to_text(target: t.Varchar, value: Value) -> Sql:
    source = widen_to_base(value.type, "decimal")
    assert isinstance(source, t.Decimal)
    return _fitted(as_type(value, t.VARCHAR), source.precision + len("-0." if source.scale else "-"), target)


@cast_rule("real, double", "varchar")
def _floating_to_text(target: t.Varchar, value: Value) -> Sql:
    def spell(number: Value) -> Sql:
        if number.type == t.REAL:
            digits = sql("format_number(CAST({0} AS double), '0.0#####E0')", shortest_digits(number))
        else:
            digits = sql("format_number({0}, '0.0###################E0')", number)
        return sql(
            "CASE WHEN abs({0}) = 0F THEN replace(CAST({0} AS string), '.', 'E') "
            "WHEN abs({0}) < CAST('Infinity' AS float) THEN {1} ELSE CAST({0} AS string) END",
            number,
            digits,
        )

    return _fitted(let(spell, value), _LONGEST_FLOATING, target)


@cast_rule("varchar", "boolean")
def _text_to_boolean(target: Type, value: Value) -> Sql:
    def parse(text: Value) -> Sql:
        truth = sql(
            "CASE WHEN lower({0}) IN ('true', 't', '1') THEN true "
            "WHEN lower({0}) IN ('false', 'f', '0') THEN false END",
            text,
        )
        return or_else(truth, text, invalid_cast(target, "Cannot cast '", text, "' to BOOLEAN"))

    return let(parse, value)


@cast_rule("varchar", INTEGERS)
def _text_to_integer(target: Type, value: Value) -> Sql:
    return as_type(value, target)


@cast_rule("varchar", "real, double")
def _text_to_floating(target: Type, value: Value) -> Sql:
    # Spark also reads `inf`, and `nan` in any case. No digits are written with an N.
    misspelled = Check(
        "contains(replace(replace(replace({0}, 'Infinity', ''), 'NaN', ''), 'N', 'n'), 'n')",
        f"Cannot cast '{{0}}' to {target.base.upper()}",
        ErrorCode.INVALID_CAST_ARGUMENT,
    )
    return checked(target, lambda text: as_type(text, target), [value], misspelled)


@cast_rule("varchar", "decimal")
def _text_to_decimal(target: t.Decimal, value: Value) -> Sql:
    def parse(text: Value) -> Sql:
        # Trino, unlike Spark, allows no spaces around a decimal.
        is_bare = sql("ascii({0}) > 32 AND ascii(right({0}, 1)) > 32", text)
        number = sql("IF({0}, try_cast({1} AS {2}), NULL)", is_bare, text, spark_type(target))
        reason = sql("IF({0} AND try_cast({1} AS double) IS NOT NULL, 'too large', 'is not a number')", is_bare, text)
        failure = invalid_cast(
            target, "Cannot cast VARCHAR '", text, f"' to {decimal_name(target)}. Value ", reason, "."
        )
        return or_else(number, text, failure)

    return let(parse, value)


@cast_folder("varchar", INTEGERS)
def _fold_to_integer(text: str, source: Type, target: Type) -> int | None:
    fits = re.fullmatch(r"-?[0-9]{1,18}", text) and abs(int(text)) < 2 ** (t.INTEGER_BITS[target] - 1)
    return int(text) if fits else None


checked_scalar(
    __name__,
    "to_base",
    "bigint, bigint -> varchar(64)",
    "concat(IF({0} < 0L, '-', ''), lower(conv(replace(CAST({0} AS string), '-', ''), 10, CAST({1} AS int))))",
    "The number's digits in the given radix",
    _RADIX,
)


@rule("from_base", "varchar(x), bigint -> bigint", "The number that the digits spell in the given radix")
def _from_base(result: Type, text: Value, radix: Value) -> Sql:
    def parse(text: Value, radix: Value) -> Sql:
        pattern = sql(r"concat('(?i)^[+-]?[', left({0}, CAST({1} AS int)), ']+\\z')", string(_DIGITS), radix)
        magnitude = attempt(sql("conv(trim(LEADING '+-' FROM {0}), CAST({1} AS int), 10)", text, radix))
        number = sql("try_cast(concat(IF(startswith({0}, '-'), '-', ''), {1}) AS bigint)", text, magnitude)
        failure = fail_as(result, ErrorCode.INVALID_FUNCTION_ARGUMENT, "Not a valid base-", radix, " number: ", text)
        return sql("coalesce(IF({0} RLIKE {1}, {2}, NULL), {3})", text, pattern, number, failure)

    return checked(result, parse, [text, radix], _RADIX)


@rule("format_number", ["bigint -> varchar", "double -> varchar"], "The number, shortened as in 1.23M", can_fail=False)
def _format_number(result: Type, value: Value) -> Sql:
    def scaled(count: Sql, thousands: int) -> Sql:
        return sql("{0} / 1000D", scaled(count, thousands - 1)) if thousands else count

    def spell(shortened: Sql) -> Sql:
        # Java would round an exact half to the even digit.
        nudged = sql("IF({0} % 0.125D = 0D, {0} * 1.000000000001D, {0})", shortened)
        return sql("format_number({0}, IF({1} < 10D, '#.##', IF({1} < 100D, '#.#', '#')))", nudged, shortened)

    def shorten(count: Sql) -> Sql:
        def by_magnitude(choices: list[Sql]) -> Sql:
            branches = [
                clause("WHEN abs({0}) < 1E{1}D THEN {2}", count, 3 * (thousands + 1), choice)
                for thousands, choice in enumerate(choices[:-1])
            ]
            return clause("CASE {0} ELSE {1} END", join(branches, " "), choices[-1])

        shortened = by_magnitude([scaled(count, thousands) for thousands in range(len(_MAGNITUDES))])
        return sql("concat({0}, {1})", let(spell, shortened), by_magnitude(list(map(string, _MAGNITUDES))))

    if value.type == t.BIGINT:
        return let(shorten, as_type(value, t.DOUBLE))
    # As Java's conversion to a long.
    whole = "CASE WHEN isnan({0}) THEN 0D WHEN abs({0}) < 9223372036854775808D THEN CAST(CAST({0} AS bigint) AS double)"
    return let(shorten, sql(whole + " ELSE signum({0}) * 9223372036854775808D END", value))
