"""Subqueries of a filter as joins, which can then be ordered and reduced like any other.

`compat.rewrites.subqueries` has left correlation only in filters that are at most projected and aggregated once.
"""

from collections.abc import Mapping
from typing import NamedTuple

from compat import ir
from compat import plan as p
from compat import types as t
from compat.functions import forms
from compat.functions.resolution import apply
from compat.planning.conditions import is_exact_equality, key_pairs, terms_of
from compat.rewrites.traversal import filtered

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
    if not isinstance(subquery, ir.Subquery) or subquery.kind == "scalar" or _is_not_in(term):
        return None
    rows, terms = _matches(subquery)
    if not key_pairs(terms, p.symbols_of(subquery), set(rows.outputs)):
        return None
    return Member(rows, "anti" if is_negated else "semi", tuple(terms))


def with_groups_joined(term: ir.Expression) -> tuple[ir.Expression, list[Member]]:
    """The term reading a join to grouped rows in place of each subquery that allows it."""
    joined: dict[ir.Subquery, tuple[ir.Expression, Member] | None] = {}

    def substitute(part: ir.Expression) -> ir.Expression | None:
        if not isinstance(part, ir.Subquery):
            return None
        if part not in joined:
            joined[part] = _aggregate(part) if part.kind == "scalar" else _presence(part)
        return found[0] if (found := joined[part]) else None

    rewritten = term if _is_not_in(term) else term.rewrite(substitute)
    return rewritten, [found[1] for found in joined.values() if found]


def _is_not_in(term: ir.Expression) -> bool:
    """The one place where an IN is left to be NULL. Everywhere else it only says whether there is a match."""
    inner = term.children[0] if ir.is_call(term, "$not") else None
    return isinstance(inner, ir.Subquery) and inner.kind == "in"


def _matches(subquery: ir.Subquery) -> tuple[p.Plan, list[ir.Expression]]:
    rows, terms = _uncorrelated(subquery.plan)
    return rows, [*terms, *(apply("$equal", value, subquery.plan.outputs[0]) for value in subquery.values)]


def _presence(subquery: ir.Subquery) -> tuple[ir.Expression, Member] | None:
    member = _grouped(subquery, *_matches(subquery), {})
    return member and (forms.negation(forms.is_null(member.plan.outputs[0])), member)


def _aggregate(subquery: ir.Subquery) -> tuple[ir.Expression, Member] | None:
    plan = subquery.plan
    value: ir.Expression = plan.outputs[0]
    for _ in range(_MOST_PROJECTIONS):
        if isinstance(plan, p.Project):
            value, plan = p.substituted(value, plan.columns), plan.source
    if not isinstance(plan, p.Aggregate) or not plan.free_symbols or ir.is_random(value):
        return None
    names = {symbol: call.operation.name for symbol, call in plan.calls.items()}
    if not set(names.values()) <= {"count", *_NULL_WITHOUT_ROWS}:
        return None
    zero = ir.Literal(t.BIGINT, 0)
    counts = {symbol: forms.coalesce(symbol, zero) for symbol, name in names.items() if name == "count"}
    member = _grouped(subquery, *_uncorrelated(plan.source), plan.calls)
    return member and (p.substituted(value, counts), member)


def _grouped(
    subquery: ir.Subquery, rows: p.Plan, terms: list[ir.Expression], calls: Mapping[ir.Symbol, ir.Aggregation]
) -> Member | None:
    """An outer join that finds at most one group for each row, if the terms are all equalities of columns."""
    pairs = key_pairs(list(filter(is_exact_equality, terms)), p.symbols_of(subquery), set(rows.outputs))
    keys = [key for _, key in pairs if isinstance(key, ir.Symbol)]
    if not keys or len(keys) < len(terms):
        return None
    return Member(p.Aggregate(rows, tuple(dict.fromkeys(keys)), calls), "left", tuple(terms))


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
