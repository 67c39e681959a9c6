"""What rewrites share: visiting everything beneath a node, and filtering by any number of terms."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from compat import ir
from compat.functions import forms
from compat.plan import Filter, OnPlan, Plan, Reference


def filtered(source: Plan, terms: Sequence[ir.Expression]) -> Plan:
    return Filter(source, forms.all_of(terms)) if terms else source


class Descent:
    """Applies a rewrite to a node's sources, its subqueries and, once each, the plans that it shares."""

    def __init__(self, rewrite: OnPlan) -> None:
        self._rewrite = rewrite
        self._shared: dict[Plan, Plan] = {}

    def __call__(self, plan: Plan, on_source: OnPlan | None = None) -> Plan:
        if isinstance(plan, Reference):
            if plan.shared not in self._shared:
                self._shared[plan.shared] = self._rewrite(plan.shared)
            return Reference(self._shared[plan.shared], plan.symbols)
        return plan.rebuild(on_source or self._rewrite, in_subqueries(plan, self._rewrite))


def in_subqueries(plan: Plan, rewrite: OnPlan) -> Callable[[ir.Expression], ir.Expression]:
    """What applies `rewrite` to the plan of each subquery in an expression of `plan`."""
    rewritten: dict[Plan, Plan] = {}

    def substitute(part: ir.Expression) -> ir.Expression | None:
        if not isinstance(part, ir.Subquery):
            return None
        if part.plan not in rewritten:
            rewritten[part.plan] = rewrite(part.plan)
        return replace(
            part, plan=rewritten[part.plan], values=tuple(value.rewrite(substitute) for value in part.values)
        )

    return (lambda expression: expression.rewrite(substitute)) if plan.subqueries else (lambda expression: expression)
