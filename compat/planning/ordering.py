"""The cheapest order in which to join the members of a region."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import nsmallest

from compat import ir
from compat import plan as p
from compat.context import Tuning
from compat.functions import forms
from compat.planning import costs
from compat.planning.conditions import key_pairs
from compat.planning.estimates import OTHER_TERM_SHARE, Estimate, Estimator, join_rows
from compat.planning.graph import Graph
from compat.planning.selectivity import Spread
from compat.rewrites.traversal import filtered

# How many partial plans of each size are built upon. Up to five members, that is all of them.
_BEAM = 12


@dataclass(frozen=True, slots=True)
class _Joined:
    members: int
    neighbours: int
    size: costs.Size
    cost: float = 0
    sides: "tuple[_Joined, _Joined] | None" = None


class JoinOrder:
    """`plans` are the graph's members, with their own terms applied. `wanted` is read after the joins."""

    def __init__(
        self, graph: Graph, plans: Sequence[p.Plan], wanted: frozenset[ir.Symbol], estimate: Estimator, tuning: Tuning
    ) -> None:
        self._graph, self._plans, self._tuning = graph, plans, tuning
        estimates = list(map(estimate, plans))
        self._all = Estimate(0, {name: spread for each in estimates for name, spread in each.columns.items()}, 0)
        # The values of each key, those with the fewest distinct ones first.
        self._keys = [
            sorted(
                (
                    (member, value, _spread(estimates[member.bit_length() - 1], value))
                    for value, member in key.values.items()
                ),
                key=lambda found: found[2].distinct,
            )
            for key in graph.keys
        ]
        ties = [*(graph.reads(*key.values) for key in graph.keys), *(members for _, members in graph.links)]
        conditions = (term for terms in graph.conditions for term in terms)
        terms = [
            *(value for key in graph.keys for value in key.values),
            *(term for term, _ in graph.links),
            *conditions,
        ]
        carried = wanted.union(*map(p.symbols_of, terms))
        self._alone = []
        for index, each in enumerate(estimates):
            neighbours = sum(
                1 << other for other in range(len(plans)) if any(tie >> index & tie >> other & 1 for tie in ties)
            )
            self._alone.append(_Joined(1 << index, neighbours, costs.Size(each.rows, each.width(carried))))
        self._needs = {
            1 << index: graph.reads(*graph.conditions[index]) & ~(1 << index)
            for index, member in enumerate(graph.members)
            if member.kind != "inner"
        }

    def plan(self) -> p.Plan:
        by_count = [[], [each for each in self._alone if each.members not in self._needs]]
        for count in range(2, len(self._plans) + 1):
            pairs = list(self._pairs(by_count, count, False)) or self._pairs(by_count, count, True)
            best: dict[int, _Joined] = {}
            for left, right in pairs:
                joined = self._join(left, right)
                if joined.members not in best or joined.cost < best[joined.members].cost:
                    best[joined.members] = joined
            by_count.append(nsmallest(_BEAM, best.values(), lambda each: each.cost + costs.output_cost(each.size)))
        return self._build(by_count[-1][0])

    def _pairs(
        self, by_count: Sequence[list[_Joined]], count: int, may_cross: bool
    ) -> Iterator[tuple[_Joined, _Joined]]:
        for member, needs in self._needs.items():
            for left in by_count[count - 1]:
                if left.members & (needs | member) == needs:
                    yield left, self._alone[member.bit_length() - 1]
        for fewer in range(1, count // 2 + 1):
            for left in by_count[count - fewer]:
                for right in by_count[fewer]:
                    is_repeat = 2 * fewer == count and left.members > right.members
                    if not (left.members & right.members or is_repeat) and (
                        may_cross or left.neighbours & right.members
                    ):
                        yield left, right

    def _join(self, left: _Joined, right: _Joined) -> _Joined:
        links = len(self._links(left.members, right.members))
        index = right.members.bit_length() - 1
        kind = self._graph.members[index].kind if right.members in self._needs else "inner"
        if kind == "inner":
            keys = [(ours[2], theirs[2]) for _, ours, theirs in self._shared_keys(left.members, right.members)]
            rows = join_rows(kind, left.size.rows, right.size.rows, keys, links)
        else:
            terms, own = self._graph.conditions[index], set(self._plans[index].outputs)
            pairs = key_pairs(terms, self._all.columns.keys() - own, own)
            keys = [(self._all.spread(ours), self._all.spread(theirs)) for ours, theirs in pairs]
            rows = join_rows(kind, left.size.rows, right.size.rows, keys, len(terms) - len(keys))
            rows = max(1, rows * OTHER_TERM_SHARE**links)
        size = costs.Size(rows, left.size.width + (0 if kind in ("semi", "anti") else right.size.width))
        method = costs.best_method(kind, left.size, right.size, bool(keys), self._tuning)
        cost = left.cost + right.cost + method.cost + costs.output_cost(size)
        return _Joined(left.members | right.members, left.neighbours | right.neighbours, size, cost, (left, right))

    def _shared_keys(
        self, left: int, right: int
    ) -> Iterator[tuple[int, tuple[int, ir.Expression, Spread], tuple[int, ir.Expression, Spread]]]:
        for number, values in enumerate(self._keys):
            ours = [value for value in values if value[0] & left]
            if ours and (theirs := [value for value in values if value[0] & right]):
                yield number, ours[0], theirs[0]

    def _links(self, left: int, right: int) -> list[ir.Expression]:
        """The terms that could not be tested before this join."""
        return [
            term
            for term, members in self._graph.links
            if not members & ~(left | right) and members & ~left and (members & ~right or right in self._needs)
        ]

    def _build(self, joined: _Joined) -> p.Plan:
        if joined.sides is None:
            return self._plans[joined.members.bit_length() - 1]
        left, right = (side.members for side in joined.sides)
        sources, links = list(map(self._build, joined.sides)), self._links(left, right)
        if right in self._needs:
            index = right.bit_length() - 1
            condition = forms.all_of(self._graph.conditions[index])
            return filtered(p.Join(self._graph.members[index].kind, sources[0], sources[1], condition), links)
        equalities = [
            self._graph.keys[number].equality.with_children([ours[1], theirs[1]])
            for number, ours, theirs in self._shared_keys(left, right)
        ]
        return p.Join("inner", sources[0], sources[1], forms.all_of([*equalities, *links]))


def _spread(estimate: Estimate, value: ir.Expression) -> Spread:
    spread = estimate.spread(value)
    return Spread(estimate.distinct(value), spread.domain, spread.table_rows, spread.width)
