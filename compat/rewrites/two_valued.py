"""Conditions that Iceberg may evaluate itself, as it does to delete whole files.

It knows no third truth value: to it, NULL differs from every value and is less than any.
"""

from collections.abc import Set

from compat import ir
from compat import types as t
from compat.functions import forms
from compat.plan import symbols_of
from compat.spark.sql import sql

# Spark offers no scan a condition that holds this.
OPAQUE = ir.Operation("$opaque", lambda _, term: sql("element_at(array({0}), 1)", term), can_fail=False)
_NULL_WITH_FIRST_OPERAND = ("$between", "$in", "$like")
_NULL_WITH_EITHER_OPERAND = ("$equal", "$less", "$less_or_equal")


def two_valued(condition: ir.Expression, columns: Set[ir.Symbol], is_negated: bool = False) -> ir.Expression:
    """A condition that is true of the same rows, however its tests of these columns treat NULL."""
    if ir.is_call(condition, "$not"):
        return two_valued(condition.children[0], columns, not is_negated)
    if ir.is_call(condition, "$and") or ir.is_call(condition, "$or"):
        terms = [two_valued(term, columns, is_negated) for term in condition.children]
        return forms.all_of(terms) if ir.is_call(condition, "$and") != is_negated else forms.any_of(*terms)
    test, read = forms.negation(condition) if is_negated else condition, symbols_of(condition)
    if not read or not read <= columns or (ir.is_call(condition, "$is_null") and _column(condition.children[0])):
        return test
    if len(read) == 1 and (column := _tested_column(condition)):
        return forms.all_of([forms.negation(forms.is_null(column)), test])
    opaque = ir.Call(t.BOOLEAN, OPAQUE, (test,))
    # The plain test may still let the scan skip files.
    return opaque if has_inner_condition(condition) else forms.all_of([test, opaque])


def has_inner_condition(term: ir.Expression) -> bool:
    """Spark fails while offering such a term to a scan, if its optimiser has left `OR NULL` in the inner one."""
    outer = (part for part in term.walk() if not any(ir.is_call(part, name) for name in ("$and", "$or", "$not")))
    return any(isinstance(inner, ir.Call) and inner.type == t.BOOLEAN for part in outer for inner in part.children)


def _tested_column(test: ir.Expression) -> ir.Expression | None:
    """A column whose NULL makes the test NULL."""
    if any(ir.is_call(test, name) for name in _NULL_WITH_EITHER_OPERAND):
        return _column(test.children[0]) or _column(test.children[1])
    return _column(test.children[0] if any(ir.is_call(test, name) for name in _NULL_WITH_FIRST_OPERAND) else test)


def _column(value: ir.Expression) -> ir.Expression | None:
    """The column, or field of one, that the value only converts."""
    while (ir.is_call(value, "$cast") or ir.is_call(value, "date")) and value.type != t.JSON:
        value = value.children[0]
    whole = value
    while ir.is_call(whole, "$field"):
        whole = whole.children[0]
    return value if isinstance(whole, ir.Symbol) else None
