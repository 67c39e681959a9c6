"""A region is a stretch of joins and filters, taken apart into its inputs and the terms that rows must pass."""

from collections.abc import Sequence

from compat import ir
from compat import plan as p
from compat.planning.conditions import rejected_nulls, terms_of
from compat.planning.unnesting import Member, as_filtering_join, with_groups_joined


def is_region(plan: p.Plan) -> bool:
    is_movable = isinstance(plan, p.Filter) or (isinstance(plan, p.Join) and plan.kind != "full")
    return is_movable and not any(map(ir.is_random, plan.expressions))


class Region:
    """Its rows are the product of the inner members, joined to the other members, and filtered by the terms.

    `columns` gives the plan's outputs in the members' own symbols.
    """

    def __init__(self, plan: p.Plan, terms: Sequence[ir.Expression]) -> None:
        self.members: list[Member] = []
        self.terms: list[ir.Expression] = []
        self._aliases: dict[ir.Symbol, ir.Symbol] = {}
        self._not_null: set[ir.Symbol] = set()
        self._add_terms(terms)
        self._add(plan)
        # Aliases were met from the top down, so each may stand for a later one.
        names: dict[ir.Symbol, ir.Symbol] = {}
        for alias, symbol in reversed(self._aliases.items()):
            names[alias] = names.get(symbol, symbol)
        self.terms = list(dict.fromkeys(p.renamed(term, names) for term in self.terms))
        self.members = [
            member._replace(condition=tuple(p.renamed(term, names) for term in member.condition))
            for member in self.members
        ]
        self.columns: dict[ir.Symbol, ir.Expression] = {symbol: names.get(symbol, symbol) for symbol in plan.outputs}

    @property
    def is_ambiguous(self) -> bool:
        """Whether a symbol that a projection hid has come to stand for two columns."""
        symbols = [*self._aliases, *(symbol for member in self.members for symbol in member.plan.outputs)]
        return len(set(symbols)) < len(symbols)

    def _add(self, plan: p.Plan) -> None:
        if isinstance(plan, p.Project) and all(isinstance(value, ir.Symbol) for value in plan.columns.values()):
            for alias, symbol in plan.columns.items():
                if isinstance(symbol, ir.Symbol) and symbol != alias:
                    self._aliases[alias] = symbol
                    self._not_null.update([symbol] if alias in self._not_null else ())
            self._add(plan.source)
        elif not is_region(plan):
            self.members.append(Member(plan))
        elif isinstance(plan, p.Filter):
            self._add_terms(terms_of(plan.predicate))
            self._add(plan.source)
        else:
            assert isinstance(plan, p.Join)
            first, second = (plan.right, plan.left) if plan.kind == "right" else (plan.left, plan.right)
            member = Member(second, "left" if plan.kind == "right" else plan.kind, tuple(terms_of(plan.condition)))
            self._add_member(member)
            self._add(first)

    def _add_member(self, member: Member) -> None:
        is_outer = member.kind == "left" and self._not_null.isdisjoint(member.plan.outputs)
        if is_outer or member.kind in ("semi", "anti"):
            self.members.append(member)
        else:
            self._add_terms(member.condition)
            self._add(member.plan)

    def _add_terms(self, terms: Sequence[ir.Expression]) -> None:
        for term in terms:
            if member := as_filtering_join(term):
                self.members.append(member)
                continue
            term, members = with_groups_joined(term)
            self.terms.append(term)
            self._not_null |= rejected_nulls(term)
            for member in members:
                self._add_member(member)
