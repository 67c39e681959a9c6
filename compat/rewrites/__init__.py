"""Rewrites of the typed tree that keep its meaning and leave only shapes that Spark runs correctly."""

from compat.plan import Plan, Symbols
from compat.rewrites.barriers import pass_barriers
from compat.rewrites.frames import simplify_frames
from compat.rewrites.listings import list_rows
from compat.rewrites.nested_order import check_nested_order
from compat.rewrites.pruning import prune
from compat.rewrites.subqueries import simplify_subqueries


def prepare(plan: Plan, symbols: Symbols) -> Plan:
    """An equivalent plan with the same outputs, ready for lowering."""
    plan = check_nested_order(list_rows(pass_barriers(prune(plan))), symbols)
    return prune(simplify_frames(simplify_subqueries(plan, symbols), symbols))
