"""Which expressions may run on rows that the user must not see, because they can tell nothing of them.

The list is strict and does not rest on `can_fail`, where one wrong flag among hundreds would be a leak.
"""

from collections.abc import Iterator
from dataclasses import replace

from compat import ir
from compat import types as t
from compat.functions.forms import unless_failing
from compat.plan import Plan, Reference
from compat.rewrites.traversal import Descent

# Each of these gives NULL for a NULL, or treats it as unknown.
_NULL_PRESERVING = frozenset(
    ("$and", "$or", "$not", "$equal", "$less", "$less_or_equal", "$between", "$in", "$like", "starts_with")
)
_ON_SCALARS = _NULL_PRESERVING | {"$identical", "lower", "upper", "length"}
_SILENCED = ir.Operation("$silenced", lambda _, value: unless_failing(value), can_fail=False, lazy_from=0)


def is_leakproof_step(part: ir.Expression) -> bool:
    """Whether the part cannot fail, once it has its arguments."""
    if not isinstance(part, ir.Call):
        return isinstance(part, ir.Symbol | ir.Literal)
    name, arguments = part.operation.name, part.arguments
    if name in ("$is_null", "$field"):
        return True
    # Ordering arrays or rows fails on a NULL inside them.
    if any(argument.type.children for argument in arguments):
        return False
    if name == "$cast":
        is_to_date = part.type == t.DATE and isinstance(arguments[0].type, t.Timestamp | t.ZonedTimestamp)
        # Even a widening cast overflows on an extreme value, which only a stored column is sure to lack.
        return (is_to_date or not part.operation.can_fail) and _is_column(arguments[0])
    if name == "$like":
        return len(arguments) == 2 and isinstance(arguments[1], ir.Literal)
    return name in _ON_SCALARS


def _is_column(expression: ir.Expression) -> bool:
    return isinstance(expression, ir.Symbol) or (
        ir.is_call(expression, "$field") and _is_column(expression.children[0])
    )


def is_leakproof(expression: ir.Expression) -> bool:
    return all(map(is_leakproof_step, expression.walk()))


def silenced(rule: ir.Expression) -> ir.Expression:
    """A filter or mask that gives NULL where it would fail, since its error would quote a hidden value.

    What cannot fail is left bare, so that it is still pushed down and joined on.
    """
    if ir.is_constant(rule) or all(_is_harmless(part) for part in _outside_constants(rule)):
        return rule
    if isinstance(rule, ir.Subquery):
        rule = replace(rule, plan=_silenced_plan(rule.plan))
    may_stay_bare = not isinstance(rule, ir.Call) or (
        rule.operation.name in _NULL_PRESERVING and is_leakproof_step(rule)
    )
    if may_stay_bare or ir.has_subquery(rule):
        rule = rule.with_children(list(map(silenced, rule.children)))
    return rule if may_stay_bare else ir.Call(rule.type, _SILENCED, (rule,))


def _outside_constants(expression: ir.Expression) -> Iterator[ir.Expression]:
    if not ir.is_constant(expression):
        yield expression
        for child in expression.children:
            yield from _outside_constants(child)


def _is_harmless(part: ir.Expression) -> bool:
    is_lookup = ir.is_call(part, "contains") and not part.children[1].type.children
    return is_leakproof_step(part) or is_lookup or any(ir.is_call(part, name) for name in ("$case", "$coalesce"))


def _silenced_plan(root: Plan) -> Plan:
    def visit(plan: Plan) -> Plan:
        if isinstance(plan, Reference):
            return descend(plan)
        return plan.rebuild(visit, silenced)

    descend = Descent(visit)
    return visit(root)
