"""Drops early the rows that a later join would find no partner for.

The keys of one side are computed a second time and sent to the tasks that read the other side. That pays
where those rows would first be grouped, shuffled or hashed.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from compat import ir
from compat import plan as p
from compat.functions.resolution import apply
from compat.planning.conditions import is_exact_equality, key_pairs, passed_from
from compat.planning.pricing import Pricer
from compat.rewrites.traversal import Descent

# The gain must be worth the risk of a wrong estimate.
_MOST_COST_RATIO = 0.9
_MOST_KEY_SHARE = 0.5
_MOST_DEPTH = 24

Step = tuple[p.Plan, ir.Symbol]


def reduce_joins(root: p.Plan, symbols: p.Symbols, price: Pricer) -> p.Plan:
    return _Reducer(symbols, price).visit(root)


class _Reducer:
    def __init__(self, symbols: p.Symbols, price: Pricer) -> None:
        self._symbols, self._price = symbols, price
        self._descend = Descent(self.visit)
        self._repeatable: dict[p.Plan, bool] = {}

    def visit(self, plan: p.Plan) -> p.Plan:
        plan = self._descend(plan)
        if not isinstance(plan, p.Join) or plan.free_symbols:
            return plan
        best: p.Plan = plan
        least = self._price(plan) * _MOST_COST_RATIO
        for side, reduced in self._reductions(plan):
            # The join gives the same rows as before, whatever a new estimate says.
            candidate = _with_source(plan, side, reduced)
            self._price.estimate.equate(candidate, plan)
            if self._price(candidate) < least:
                least, best = self._price(candidate), candidate
        return best

    def _reductions(self, join: p.Join) -> Iterator[tuple[p.Plan, p.Plan]]:
        for left, right in _equal_columns(join):
            if join.kind in ("inner", "left", "semi", "anti"):
                yield from ((join.right, each) for each in self._reduced((join.right, right), (join.left, left)))
            if join.kind in ("inner", "right", "semi"):
                yield from ((join.left, each) for each in self._reduced((join.left, left), (join.right, right)))

    def _reduced(self, side: Step, other: Step) -> Iterator[p.Plan]:
        path, estimate = list(_path(*side)), self._price.estimate
        rows, column = path[-1]
        most_keys = estimate(rows).distinct(column) * _MOST_KEY_SHARE
        for plan, key in _suppliers(*other):
            is_repeated = isinstance(plan, p.Project) and plan is not other[0]
            if estimate(plan).distinct(key) <= most_keys and not is_repeated and self._is_repeatable(plan):
                keys = p.Reference(plan, self._symbols.like(plan.outputs))
                copy = keys.symbols[plan.outputs.index(key)]
                reduced: p.Plan = p.Join("semi", rows, p.keep(keys, [copy]), apply("$equal", column, copy))
                for old, parent in pairwise(node for node, _ in reversed(path)):
                    reduced = _with_source(parent, old, reduced)
                yield reduced

    def _is_repeatable(self, plan: p.Plan) -> bool:
        """Whether computing it twice is sure to give the same rows."""
        if plan not in self._repeatable:
            sources = [plan.shared] if isinstance(plan, p.Reference) else plan.sources
            self._repeatable[plan] = (
                isinstance(plan, p.Scan | p.Values | p.Filter | p.Project | p.Join | p.Reference | p.Union)
                and not (plan.subqueries or any(map(ir.is_random, plan.expressions)))
                and all(map(self._is_repeatable, sources))
            )
        return self._repeatable[plan]


def _equal_columns(join: p.Join) -> list[tuple[ir.Symbol, ir.Symbol]]:
    terms = list(filter(is_exact_equality, ir.conjuncts(join.condition)))
    pairs = key_pairs(terms, set(join.left.outputs), set(join.right.outputs))
    return [(left, right) for left, right in pairs if isinstance(left, ir.Symbol) and isinstance(right, ir.Symbol)]


def _with_source(parent: p.Plan, old: p.Plan, new: p.Plan) -> p.Plan:
    if isinstance(parent, p.Join):
        return replace(parent, left=new) if parent.left is old else replace(parent, right=new)
    return parent.with_sources(lambda _: new)


def _path(plan: p.Plan, column: ir.Symbol) -> Iterator[Step]:
    """The nodes, downwards, from which the rows with some values of the column can go without changing the others."""
    for _ in range(_MOST_DEPTH):
        yield plan, column
        below = passed_from(plan, column)
        if below is None or not _passes_reduction(plan, *below):
            return
        plan, column = below


def _passes_reduction(plan: p.Plan, source: p.Plan, column: ir.Symbol) -> bool:
    match plan:
        case p.Filter(p.Scan()) | p.Sort():
            return False
        case p.Window():
            return all(column in call.partition_by for call in plan.calls.values())
        case p.Join():
            return plan.kind == "inner" or (source is plan.left and plan.kind in ("left", "semi", "anti"))
    return True


def _suppliers(plan: p.Plan, column: ir.Symbol, depth: int = 0) -> Iterator[Step]:
    """The nodes that have every value which the column has, other than NULL."""
    yield plan, column
    if depth > _MOST_DEPTH or not (below := passed_from(plan, column)):
        return
    yield from _suppliers(*below, depth + 1)
    if isinstance(plan, p.Join) and plan.kind in ("inner", "semi"):
        for left, right in [pair for pair in _equal_columns(plan) if column in pair][:1]:
            yield from _suppliers(*((plan.right, right) if column == left else (plan.left, left)), depth + 1)
