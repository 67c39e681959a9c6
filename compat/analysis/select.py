"""One SELECT, from its FROM to its ORDER BY."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from compat import ir
from compat import types as t
from compat.analysis.expressions import Expressions, as_predicate, dotted_name, is_aggregation, mismatch
from compat.analysis.grouping import Grouper
from compat.analysis.ordering import Ordering, with_windows
from compat.analysis.relations import analyze_relation
from compat.analysis.scope import Field, Relation, Scope
from compat.analysis.windows import named_windows
from compat.context import TableName
from compat.errors import ErrorCode, TrinoError
from compat.functions import forms
from compat.plan import ONE_ROW, Aggregate, Filter, Project, extend, keep, symbols_of
from compat.syntax import nodes

if TYPE_CHECKING:
    from compat.analysis.analyzer import Analyzer


@dataclass(frozen=True, slots=True)
class _Output:
    field: Field
    value: ir.Expression
    node: nodes.Expression


def analyze_select(analyzer: Analyzer, select: nodes.Select, ordering: Ordering, outer: Scope) -> Relation:
    source = analyze_relation(analyzer, select.source, outer) if select.source else Relation(ONE_ROW, ())
    context = Expressions(analyzer, outer.nested(source.fields), named_windows(select.windows))
    plan = source.plan
    if select.where is not None:
        plan = Filter(plan, context.predicate(select.where, "WHERE clause"))
    outputs = [output for item in select.items for output in _outputs(context, item, select)]
    fields = tuple(output.field for output in outputs)
    having = _having(context, select.having)
    keys = _sort_keys(context, ordering, outputs, select)

    values = [output.value for output in outputs]
    sort_values = [key.value for key in keys]
    if (
        select.group_by
        or select.having
        or any(is_aggregation(part) for each in values + sort_values for part in each.walk())
    ):
        grouper = Grouper(context, plan, select, [(output.value, output.node) for output in outputs])
        values = [grouper.rewrite(output.value, output.node) for output in outputs]
        sort_values = [grouper.rewrite(key.value, item.key) for key, item in zip(keys, ordering.items, strict=True)]
        if select.having:
            having = grouper.rewrite(having, select.having)
        plan = Filter(grouper.plan(), having) if select.having else grouper.plan()

    plan, values = with_windows(plan, values, analyzer.symbols)
    columns = {field.symbol: value for field, value in zip(fields, values, strict=True)}
    needs_source = any(not symbols_of(value) <= columns.keys() for value in sort_values)
    plan = extend(plan, columns) if needs_source and not select.distinct else Project(plan, columns)
    if select.distinct:
        plan = Aggregate(plan, tuple(columns), {})
    plan = ordering.plan(plan, ir.with_sort_values(keys, iter(sort_values)))
    return Relation(keep(plan, tuple(columns)), fields)


def _having(context: Expressions, node: nodes.Expression | None) -> ir.Expression:
    if node is None:
        return ir.TRUE
    predicate = as_predicate(context.analyze(node), node, "HAVING clause")
    if any(isinstance(part, ir.Windowed) for part in predicate.walk()):
        reason = "HAVING clause cannot contain window functions or row pattern measures"
        raise TrinoError(ErrorCode.NESTED_WINDOW, reason, node.position)
    return predicate


def _sort_keys(
    context: Expressions, ordering: Ordering, outputs: Sequence[_Output], select: nodes.Select
) -> list[ir.SortKey]:
    """In ORDER BY, the names of outputs hide those of the source."""
    if not ordering.items:
        return []
    # Outputs of the same name and value are one column, not an ambiguity.
    first: dict[tuple[str, ir.Expression], Field] = {}
    for output in outputs:
        first.setdefault(((output.field.name or "").lower(), output.value), output.field)
    scope = context.scope.nested(list(first.values()))
    keys = ordering.keys(replace(context, scope=scope), [output.field for output in outputs])
    defined: dict[ir.Expression, ir.Expression] = {output.field.symbol: output.value for output in outputs}
    selected = {value: symbol for symbol, value in defined.items() if not ir.is_random(value)}
    for key, item in zip(keys, ordering.items, strict=True):
        _check_aggregates_read_source(key.value, frozenset(defined), item)
    keys = [replace(key, value=selected.get(key.value.rewrite(defined.get), key.value)) for key in keys]
    if select.distinct and any(key.value not in defined for key in keys):
        reason = "For SELECT DISTINCT, ORDER BY expressions must appear in select list"
        raise TrinoError(ErrorCode.EXPRESSION_NOT_IN_DISTINCT, reason, select.position)
    return keys


def _check_aggregates_read_source(
    value: ir.Expression, outputs: frozenset[ir.Expression], item: nodes.SortItem
) -> None:
    for part in value.walk():
        if is_aggregation(part) and not outputs.isdisjoint(symbols_of(part)):
            place = "ORDER BY aggregation" if isinstance(part, ir.Aggregation) else "GROUPING"
            reason = f"Invalid reference to output projection attribute from {place}"
            code = (
                ErrorCode.COLUMN_NOT_FOUND if isinstance(part, ir.Aggregation) else ErrorCode.INVALID_COLUMN_REFERENCE
            )
            raise TrinoError(code, reason, item.position)


def _outputs(context: Expressions, item: nodes.SelectItem | nodes.AllColumns, select: nodes.Select) -> list[_Output]:
    symbols = context.analyzer.symbols
    if isinstance(item, nodes.SelectItem):
        node = item.value
        value, column = context.analyze(node), context.column(node)
        written = node.field if isinstance(node, nodes.Dereference) and dotted_name(node) else node
        name = item.alias or (written if isinstance(written, nodes.Identifier) else None)
        origin = column.origin if column else None
        return [
            _Output(
                Field(name.text if name else None, symbols.new(value.type), origin=origin, aliased=bool(item.alias)),
                value,
                node,
            )
        ]
    outputs = [
        _Output(
            Field(name, symbols.new(value.type), origin=origin),
            value,
            nodes.Identifier(name or "*", position=item.position),
        )
        for name, value, origin in _expand(context, item, select)
    ]
    if item.aliases and len(item.aliases) != len(outputs):
        reason = f"Column alias list has {len(item.aliases)} entries but relation has {len(outputs)} columns"
        raise TrinoError(ErrorCode.MISMATCHED_COLUMN_ALIASES, reason, item.position)
    for index, alias in enumerate(item.aliases):
        text = alias.text if alias.quoted else alias.text.upper()
        outputs[index] = replace(outputs[index], field=replace(outputs[index].field, name=text, aliased=True))
    return outputs


def _expand(
    context: Expressions, item: nodes.AllColumns, select: nodes.Select
) -> Iterator[tuple[str | None, ir.Expression, tuple[TableName, str] | None]]:
    """The name, value and origin of each column that a `*` stands for."""
    fields = _starred_relation(context, item, select)
    if fields is not None:
        visible = [field for field in fields if not field.hidden]
        if not visible:
            reason = "SELECT * not allowed from relation that has no columns"
            raise TrinoError(ErrorCode.COLUMN_NOT_FOUND, reason, item.position)
        context.analyzer.named.update(field.symbol for field in visible)
        yield from ((field.name, field.symbol, field.origin) for field in visible)
        return
    assert item.target is not None
    row = context.analyze(item.target)
    if not isinstance(row.type, t.Row):
        raise mismatch("expected expression of type Row", select)
    yield from ((part.name, forms.field_of(row, index), None) for index, part in enumerate(row.type.fields))


def _starred_relation(context: Expressions, item: nodes.AllColumns, select: nodes.Select) -> Sequence[Field] | None:
    """None if the `*` follows a row and not a relation."""
    if item.target is None:
        if select.source is None:
            reason = "SELECT * not allowed in queries without FROM clause"
            raise TrinoError(ErrorCode.COLUMN_NOT_FOUND, reason, item.position)
        return context.scope.fields
    prefix = dotted_name(item.target)
    if not prefix:
        return None
    for scope in context.scope.outwards():
        # A row column counts only under its relation's name: `t.r.*`, not `r.*`.
        is_row = any(
            isinstance(field.symbol.type, t.Row) and (field.name or "").lower() == prefix[end]
            for end in range(1, len(prefix))
            for field in scope.under(prefix[:end])
        )
        fields = scope.under(prefix)
        if fields and is_row:
            raise TrinoError(ErrorCode.AMBIGUOUS_NAME, f"Reference '{'.'.join(prefix)}' is ambiguous", item.position)
        if fields or is_row:
            return fields or None
    raise TrinoError(ErrorCode.TABLE_NOT_FOUND, f"Unable to resolve reference {'.'.join(prefix)}", item.position)
