"""Sorting by arrays and rows. Trino fails on comparing a NULL inside them, which Spark would sort first.

If any two rows make Trino fail then two neighbours do, so each row is first compared with the one before it.
"""

from collections.abc import Sequence
from dataclasses import replace

from compat import ir
from compat import types as t
from compat.functions import forms
from compat.functions.resolution import aggregation, apply
from compat.plan import Filter, Plan, Precomputed, Sort, Symbols, Window, keep
from compat.rewrites.traversal import Descent
from compat.spark.literals import literal

_SUCCEEDS = ir.Operation("$succeeds", lambda result, value: forms.after([value], literal(True, result)))


def check_nested_order(root: Plan, symbols: Symbols) -> Plan:
    def checked(source: Plan, tied: Sequence[ir.Expression], keys: Sequence[ir.SortKey]) -> Plan:
        for position, key in enumerate(keys):
            if key.value.type.children:
                earlier = [*tied, *(one.value for one in keys[:position])]
                source = _compared(source, earlier, key.value, symbols)
        return source

    def visit(plan: Plan) -> Plan:
        plan = descend(plan)
        if isinstance(plan, Sort):
            return replace(plan, source=checked(plan.source, (), plan.keys))
        if isinstance(plan, Window):
            source = plan.source
            for order in dict.fromkeys((call.partition_by, call.order_by) for call in plan.calls.values()):
                source = checked(source, *order)
            return replace(plan, source=source)
        return plan

    descend = Descent(visit)
    return visit(root) if any(map(_has_nested_key, root.walk())) else root


def _has_nested_key(plan: Plan) -> bool:
    if isinstance(plan, Window):
        return any(key.value.type.children for call in plan.calls.values() for key in call.order_by)
    return isinstance(plan, Sort) and any(key.value.type.children for key in plan.keys)


def _compared(source: Plan, tied: Sequence[ir.Expression], value: ir.Expression, symbols: Symbols) -> Plan:
    columns = Precomputed(source, symbols)
    key, previous = columns.symbol(value), symbols.new(value.type)
    lag = ir.Windowed(key.type, aggregation("lag", key), tuple(map(columns.symbol, tied)), (ir.SortKey(key),))
    compares = ir.Call(t.BOOLEAN, _SUCCEEDS, (apply("$less", previous, key),))
    return keep(Filter(Window(columns.plan(), {previous: lag}), compares), source.outputs)
