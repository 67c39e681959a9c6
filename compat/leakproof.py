"""Which expressions may run on rows that the user must not see, because they can tell nothing of them.

The list is strict and does not rest on `can_fail`, where one wrong flag among hundreds would be a leak.
"""

from compat import ir
from compat import types as t

# Each of these gives NULL for a NULL, or treats it as unknown.
NULL_PRESERVING = frozenset(
    ("$and", "$or", "$not", "$equal", "$less", "$less_or_equal", "$between", "$in", "$like", "starts_with")
)
_ON_SCALARS = NULL_PRESERVING | {"$identical", "lower", "upper", "length"}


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
