"""Subqueries of a filter as joins, which can then be ordered and reduced like any other.

`compat.rewrites.subqueries` has left correlation only in filters that are at most projected and aggregated once.
"""

from typing import NamedTuple

from compat import ir
from compat import plan as p
from compat import types as t
from compat.functions import forms
from compat.functions.resolution import apply
from compat.planning.conditions import filtered, is_exact_equality, key_pairs, terms_of

_NULL_WITHOUT_ROWS = ("sum", "avg", "min", "max")
# Writing projections into one another can double an expression's size each time.
_MOST_PROJECTIONS = 3


class Member(NamedTuple):
    """One input of a region's joins. Unless its kind is `inner`, it is the right side of a join of that kind."""

    plan: p.Plan
    kind: p.JoinKind = "inner"
    condition: tuple[ir.Expression, ...] = ()


def as_filtering_join(term: ir.Expression) -> Member | None:
    """For a term that is IN, EXISTS or NOT EXISTS."""
    is_negated = ir.is_call(term, "$not")
    subquery = term.children[0] if is_negated else term
    if not isinstance(subquery, ir.Subquery):
        return None
    if subquery.kind == "in" and not is_negated and not subquery.plan.free_symbols:
        return Member(subquery.plan, "semi", (apply("$equal", subquery.values[0], subquery.plan.outputs[0]),))
    if subquery.kind != "exists":
        return None
    rows, terms = _uncorrelated(subquery.plan)
    if not key_pairs(terms, subquery.plan.free_symbols, set(rows.outputs)):
        return None
    return Member(rows, "anti" if is_negated else "semi", tuple(terms))


def with_aggregates_joined(term: ir.Expression) -> tuple[ir.Expression, list[Member]]:
    """The term reading a join to grouped rows in place of each correlated aggregate that allows it."""
    joined: dict[p.Plan, tuple[ir.Expression, Member]] = {}

    def substitute(part: ir.Expression) -> ir.Expression | None:
        if not (isinstance(part, ir.Subquery) and part.kind == "scalar" and part.plan.free_symbols):
            return None
        if found := joined.get(part.plan) or _grouped(part.plan):
            joined[part.plan] = found
        return found[0] if found else None

    return term.rewrite(substitute), [member for _, member in joined.values()]


def _grouped(subquery: p.Plan) -> tuple[ir.Expression, Member] | None:
    plan = subquery
    value: ir.Expression = plan.outputs[0]
    for _ in range(_MOST_PROJECTIONS):
        if isinstance(plan, p.Project):
            value, plan = p.substituted(value, plan.columns), plan.source
    if not isinstance(plan, p.Aggregate) or ir.is_random(value):
        return None
    rows, terms = _uncorrelated(plan.source)
    pairs = key_pairs(list(filter(is_exact_equality, terms)), subquery.free_symbols, set(rows.outputs))
    keys = [key for _, key in pairs if isinstance(key, ir.Symbol)]
    names = {symbol: call.operation.name for symbol, call in plan.calls.items()}
    if len(keys) < len(terms) or not set(names.values()) <= {"count", *_NULL_WITHOUT_ROWS}:
        return None
    zero = ir.Literal(t.BIGINT, 0)
    counts = {symbol: forms.coalesce(symbol, zero) for symbol, name in names.items() if name == "count"}
    grouped = p.Aggregate(rows, tuple(dict.fromkeys(keys)), plan.calls)
    return p.substituted(value, counts), Member(grouped, "left", tuple(terms))


def _uncorrelated(plan: p.Plan) -> tuple[p.Plan, list[ir.Expression]]:
    """The plan without its correlated terms, and those terms. It keeps the columns that they read."""
    if not plan.free_symbols:
        return plan, []
    assert isinstance(plan, p.Filter | p.Project)
    source, correlated = _uncorrelated(plan.source)
    if isinstance(plan, p.Project):
        return p.extend(source, plan.columns), correlated
    own, terms = set(source.outputs), terms_of(plan.predicate)
    correlated += (term for term in terms if not p.symbols_of(term) <= own)
    return filtered(source, [term for term in terms if p.symbols_of(term) <= own]), correlated
