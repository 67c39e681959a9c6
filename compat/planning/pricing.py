"""What a whole plan costs, by which to choose between two that give the same rows."""

from compat import plan as p
from compat.context import Tuning
from compat.planning import costs
from compat.planning.conditions import join_keys
from compat.planning.estimates import Estimator


class Pricer:
    def __init__(self, tuning: Tuning) -> None:
        self.estimate = Estimator()
        self.tuning = tuning
        self._known: dict[p.Plan, float] = {}

    def __call__(self, plan: p.Plan) -> float:
        if plan not in self._known:
            sources = [plan.shared] if isinstance(plan, p.Reference) else plan.sources
            self._known[plan] = self._own(plan) + sum(map(self, sources))
        return self._known[plan]

    def _size(self, plan: p.Plan) -> costs.Size:
        estimate = self.estimate(plan)
        return costs.Size(estimate.rows, estimate.width(plan.outputs))

    def _own(self, plan: p.Plan) -> float:
        match plan:
            case p.Scan():
                return costs.scan_cost(self._size(plan))
            case p.Join():
                left, right = map(self._size, plan.sources)
                method = costs.best_method(plan.kind, left, right, bool(join_keys(plan)), self.tuning)
                return method.cost + costs.output_cost(self._size(plan))
            case p.Aggregate():
                source = self.estimate(plan.source)
                return costs.grouping_cost(costs.Size(source.rows, source.width(plan.used_symbols)), self._size(plan))
            case p.Window():
                return costs.grouping_cost(self._size(plan.source), self._size(plan))
            case p.Unnest():
                return costs.output_cost(self._size(plan))
        return 0
