"""Groups rows before they are joined or repeated, where that leaves far fewer to carry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from compat import ir
from compat import plan as p
from compat.functions import forms
from compat.functions.comparisons import is_native
from compat.planning.partials import Calls, in_two_steps
from compat.planning.pricing import Pricer
from compat.rewrites.traversal import Descent

# The gain must be worth the risk of a wrong estimate.
_MOST_COST_RATIO = 0.85
_MOST_DEPTH = 16
_MOST_BRANCHES = 16
# Writing projections into a call can double its size each time.
_MOST_CALL_PARTS = 200

Keys = Sequence[ir.Symbol]


def group_early(root: p.Plan, symbols: p.Symbols, price: Pricer) -> p.Plan:
    return _Grouper(symbols, price).visit(root)


class _Grouper:
    def __init__(self, symbols: p.Symbols, price: Pricer) -> None:
        self._symbols, self._price = symbols, price
        self._descend = Descent(self.visit)

    def visit(self, plan: p.Plan) -> p.Plan:
        plan = self._descend(plan)
        if not isinstance(plan, p.Aggregate) or plan.free_symbols or not (steps := in_two_steps(plan, self._symbols)):
            return plan
        sources = self._beneath(plan.source, plan.keys, steps.partials, 0)
        best = min((p.Aggregate(source, plan.keys, steps.merges) for source in sources), key=self._price, default=plan)
        if self._price(best) >= self._price(plan) * _MOST_COST_RATIO:
            return plan
        return p.Project(best, {**{key: key for key in plan.keys}, **steps.results})

    def _here_or_beneath(self, plan: p.Plan, keys: Keys, calls: Calls, depth: int) -> Iterator[p.Plan]:
        # With no keys, even no rows would give a group. The values of other types can differ within a group.
        if keys and all(is_native(key.type) for key in keys):
            inputs = p.Precomputed(plan, self._symbols)
            ready = {name: call.with_children(list(map(inputs.operand, call.children))) for name, call in calls.items()}
            yield p.Aggregate(inputs.plan(), tuple(keys), ready)
        yield from self._beneath(plan, keys, calls, depth)

    def _beneath(self, plan: p.Plan, keys: Keys, calls: Calls, depth: int) -> Iterator[p.Plan]:
        """Plans that give the keys and the calls' results for parts of groups, with the grouping beneath this node."""
        if depth > _MOST_DEPTH or plan.subqueries or any(map(ir.is_random, plan.expressions)):
            return
        read = frozenset().union(*map(p.symbols_of, calls.values()))
        match plan:
            case p.Project():
                columns = {key: plan.columns[key] for key in keys}
                inner = {name: _substituted(call, plan) for name, call in calls.items()}
                if all(sum(1 for _ in call.walk()) <= _MOST_CALL_PARTS for call in inner.values()):
                    needed = frozenset().union(*map(p.symbols_of, columns.values()))
                    for source in self._beneath(plan.source, _among(plan.source, needed), inner, depth + 1):
                        yield p.Project(source, {**columns, **{name: name for name in calls}})
            case p.Filter() | p.Unnest() if read <= set(plan.source.outputs):
                search = self._here_or_beneath if isinstance(plan, p.Unnest) else self._beneath
                for source in search(plan.source, _among(plan.source, plan.used_symbols.union(keys)), calls, depth + 1):
                    yield replace(plan, source=source)
            case p.Join():
                for side in _sides_to_group(plan, calls, read):
                    needed = plan.used_symbols.union(keys)
                    for source in self._here_or_beneath(side, _among(side, needed), calls, depth + 1):
                        yield replace(plan, left=source) if side is plan.left else replace(plan, right=source)
            case p.Union() if len(plan.inputs) <= _MOST_BRANCHES:
                branches = [self._branch(plan, source, keys, calls, depth) for source in plan.inputs]
                if None not in branches:
                    yield p.Union(tuple(filter(None, branches)), (*keys, *calls))

    def _branch(self, union: p.Union, branch: p.Plan, keys: Keys, calls: Calls, depth: int) -> p.Plan | None:
        names = dict(zip(union.symbols, branch.outputs, strict=True))
        own_keys = [names[key] for key in keys]
        own = {
            self._symbols.new(name.type): cast(ir.Aggregation, p.renamed(call, names)) for name, call in calls.items()
        }
        best = min(self._here_or_beneath(branch, own_keys, own, depth + 1), key=self._price, default=None)
        return best and p.keep(best, [*own_keys, *own])


def _among(plan: p.Plan, symbols: frozenset[ir.Symbol]) -> Keys:
    return [symbol for symbol in plan.outputs if symbol in symbols]


def _substituted(call: ir.Aggregation, project: p.Project) -> ir.Aggregation:
    inner = cast(ir.Aggregation, p.substituted(call, project.columns))
    return replace(inner, filter=forms.all_of(ir.conjuncts(inner.filter)))


def _sides_to_group(join: p.Join, calls: Calls, read: frozenset[ir.Symbol]) -> list[p.Plan]:
    # Where the right side is missing, such calls find only NULLs, just as their merges will.
    skips_missing = all(call.arguments and isinstance(call.arguments[0], ir.Symbol) for call in calls.values())
    sides = [join.left] if join.kind in ("inner", "left", "semi", "anti") else []
    sides += [join.right] if join.kind == "inner" or (join.kind == "left" and skips_missing) else []
    return [side for side in sides if read <= set(side.outputs)]
