"""Repeats beneath each barrier the conditions that are safe there, so that Iceberg can skip files by them."""

from collections.abc import Mapping, Sequence

from compat import ir
from compat.functions import forms
from compat.plan import Aggregate, Barrier, Filter, Join, Plan, Project, Scan, Sort, Union, substituted, symbols_of
from compat.rewrites.leakproof import is_leakproof_step
from compat.rewrites.traversal import Descent
from compat.spark.sql import COMPILATION, Sql, Value, sql
from compat.types import Type

Terms = Sequence[ir.Expression]


def _attempt_constant(result: Type, constant: Value) -> Sql:
    """Unlike TRY, this is folded if the constant can be. The array keeps Spark from moving it into a CASE."""
    # Otherwise a repeated part would be computed early, outside the attempt.
    COMPILATION.get().settings["spark.sql.subexpressionElimination.enabled"] = "false"
    return sql("get(try_eval(array({0})), 0)", constant)


_ATTEMPTED = ir.Operation("$attempted", _attempt_constant, can_fail=False, lazy_from=0)


def pass_barriers(root: Plan) -> Plan:
    if not any(isinstance(node, Barrier) for node in root.walk()):
        return root

    def visit(plan: Plan, above: Terms, is_behind: bool) -> Plan:
        terms = [term for term in above if (used := symbols_of(term)) and used.issubset(plan.outputs)]
        if isinstance(plan, Scan) and is_behind:
            # Only here is a column sure to be stored, and not computed by something that can fail.
            safe = [copy for term in dict.fromkeys(terms) if (copy := _safe_copy(term))]
            return Filter(plan, forms.all_of(safe)) if safe else plan
        if is_behind and isinstance(plan, Filter):
            return descend(plan, lambda source: visit(source, terms, True))
        is_behind = is_behind or isinstance(plan, Barrier)
        return descend(plan, lambda source: visit(source, _reaching(plan, source, terms), is_behind))

    descend = Descent(lambda plan: visit(plan, (), False))
    return visit(root, (), False)


def _reaching(plan: Plan, source: Plan, above: Terms) -> Terms:
    """What the rows of `source` must satisfy to matter, given what those of `plan` must."""
    match plan:
        case Filter():
            return [*above, *_terms(plan.predicate)]
        case Project():
            return _substituted(above, {symbol: value for symbol, value in plan.columns.items() if _is_small(value)})
        case Union():
            return _substituted(above, dict(zip(plan.outputs, source.outputs, strict=True)))
        case Barrier() | Aggregate() | Sort(limit=None, offset=0):
            return above
        case Join() if plan.kind == "inner":
            return [*above, *_terms(plan.condition)]
        case Join() if plan.kind != "full":
            return above if (source is plan.left) == (plan.kind == "left") else _terms(plan.condition)
    return ()


def _terms(predicate: ir.Expression) -> Terms:
    return [term for term in ir.conjuncts(predicate) if _safe_copy(term)]


def _is_small(value: ir.Expression) -> bool:
    return isinstance(value.children[0] if ir.is_call(value, "$cast") else value, ir.Symbol)


def _substituted(terms: Terms, values: Mapping[ir.Symbol, ir.Expression]) -> Terms:
    return [substituted(term, values) for term in terms if symbols_of(term) <= values.keys()]


def _safe_copy(term: ir.Expression) -> ir.Expression | None:
    """A condition that cannot fail and that holds wherever `term` holds or fails, if there is one.

    Even a constant that fails would tell whether a row reached it.
    """
    constants: list[ir.Expression] = []

    def attempted(part: ir.Expression) -> ir.Expression | None:
        if not (isinstance(part, ir.Call) and ir.is_constant(part)):
            return None
        constants.append(ir.Call(part.type, _ATTEMPTED, (part,)))
        return constants[-1]

    def is_safe(part: ir.Expression) -> bool:
        return ir.is_constant(part) or (is_leakproof_step(part) and all(map(is_safe, part.children)))

    if not is_safe(term):
        return None
    copy = term.rewrite(attempted)
    return forms.any_of(copy, *map(forms.is_null, constants)) if constants else copy
