"""Row filters and masks, put between a relation and everything that reads it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from compat import ir
from compat import types as t
from compat.analysis.expressions import Expressions, mismatch
from compat.analysis.scope import Field, Relation
from compat.coercion import can_coerce
from compat.context import Column, Protection, Restriction, TableName, claim_at
from compat.errors import ErrorCode, TrinoError
from compat.functions import forms
from compat.functions.casts import coerce
from compat.functions.keyed_hash import KEYED_HASH
from compat.plan import ONE_ROW, Barrier, Filter, Plan, Project, QueryPlan, extend, project
from compat.rewrites.leakproof import silenced
from compat.rewrites.pruning import prune
from compat.syntax import nodes
from compat.syntax.parser import parse_expression

if TYPE_CHECKING:
    from compat.analysis.analyzer import Analyzer

Row = Mapping[str, ir.Symbol]


def protected(analyzer: Analyzer, relation: Relation, protection: Protection | None) -> Relation:
    """The relation as the user sees it. Which of its columns are read is for `check_reads` to find."""
    if protection is None:
        return relation
    relation = restricted(analyzer, relation, protection)
    plan = project(relation.plan, [field.symbol for field in relation.fields], analyzer.symbols)
    fields = tuple(replace(field, symbol=symbol) for field, symbol in zip(relation.fields, plan.outputs, strict=True))
    analyzer.reads.append((protection, fields))
    return Relation(plan, fields)


def check_reads(analyzer: Analyzer, root: Plan) -> None:
    """Raises PERMISSION_DENIED unless the user may select each column on which the result of `root` depends."""
    reads, analyzer.reads = analyzer.reads, []
    used = {symbol for node in prune(root).walk() for symbol in node.outputs} if reads else set()
    for protection, fields in reads:
        protection.check_columns(names_among(fields, used | analyzer.named if protection.checks_named else used))


@contextmanager
def checking_tables_on_failure(analyzer: Analyzer) -> Iterator[None]:
    """Keeps errors from telling which columns a table has, to a user who may read none of them."""
    try:
        yield
    except TrinoError as error:
        for protection, _ in analyzer.reads if error.code.kind == "USER_ERROR" else ():
            protection.check_columns(())
        raise


def names_among(fields: Sequence[Field], symbols: Set[ir.Symbol]) -> list[str]:
    return [field.name for field in fields if field.name and field.symbol in symbols]


def row_of(fields: Sequence[Field]) -> Row:
    return {field.name: field.symbol for field in fields if field.name}


def restricted(analyzer: Analyzer, relation: Relation, protection: Protection) -> Relation:
    """Its fields are the masked values of the visible rows. Its plan also gives the real values."""
    if not analyzer.applies_rules:
        return relation
    plan, row = relation.plan, row_of(relation.fields)
    if protection.filters:
        plan = Barrier(Filter(plan, visibility(analyzer, protection, row)))
    values = {name: _value(analyzer, protection.name, mask, row, name) for name, mask in protection.masks.items()}
    masked = dict(zip(values, analyzer.symbols.like(values.values()), strict=True))
    fields = tuple(replace(field, symbol=masked.get(field.name or "", field.symbol)) for field in relation.fields)
    return Relation(extend(plan, {masked[name]: value for name, value in values.items()}), fields)


def visibility(analyzer: Analyzer, protection: Protection, row: Row) -> ir.Expression:
    """Whether the user may see a row with these values."""
    return forms.all_of([_value(analyzer, protection.name, each, row, None) for each in protection.filters])


def refusing_hidden(analyzer: Analyzer, protection: Protection, row: Row, value: ir.Expression) -> ir.Expression:
    """`value`, or a failure if `row`, which is about to be stored, is one that its author could not see."""
    if not protection.filters or not analyzer.applies_rules:
        return value
    reason = f"Access Denied: Cannot write a row that the row filter of table {protection.name} would hide"
    failure = forms.failure(value.type, ErrorCode.PERMISSION_DENIED, reason)
    return forms.case(visibility(analyzer, protection, row), value, failure)


def refusing_hidden_rows(
    analyzer: Analyzer, protection: Protection, rows: QueryPlan, names: Sequence[str], columns: Sequence[Column]
) -> QueryPlan:
    """For INSERT: `rows` gives the named columns, and the others have their defaults."""
    omitted = {analyzer.symbols.new(column.type): column for column in columns if column.name not in names}
    row = dict(zip(names, rows.root.outputs, strict=True)) | {column.name: each for each, column in omitted.items()}
    whole = extend(rows.root, {each: ir.Literal(column.type, column.default) for each, column in omitted.items()})
    first, *rest = rows.root.outputs
    values = [refusing_hidden(analyzer, protection, row, first), *rest]
    return replace(rows, root=project(whole, values, analyzer.symbols))


def _value(analyzer: Analyzer, name: TableName, rule: Restriction, row: Row, masked: str | None) -> ir.Expression:
    code, subject = ErrorCode.INVALID_ROW_FILTER, f"row filter for '{name}'"
    if masked is not None:
        code, subject = ErrorCode.INVALID_COLUMN_MASK, f"column mask for '{name}.{masked}'"
    if subject in analyzer.enclosing_rules:
        raise TrinoError(code, f"The {subject} is recursive")
    own = _analyzer_for(analyzer, rule, subject)
    fields = [Field(written, row[column], name) for written, column in rule.columns.items() if column in row]
    wanted = t.BOOLEAN if masked is None else row[masked].type
    try:
        value = Expressions(own, own.scope.nested(fields)).scalar(parse_expression(rule.text), "It")
        if not (can_coerce(value.type, wanted) or (t.is_text(value.type) and t.is_text(wanted))):
            raise mismatch(f"Expected it to be of type {wanted}, but was {value.type}")
        if masked is None and ir.is_random(value):
            raise mismatch("It must be deterministic")
    except TrinoError as error:
        if error.code in (ErrorCode.PERMISSION_DENIED, code) or error.code.kind != "USER_ERROR":
            raise TrinoError(error.code, error.reason) from None
        raise TrinoError(code, f"Invalid {subject}: {error.reason}") from None
    rule.check_columns([column for column, symbol in row.items() if symbol in own.named])
    check_reads(own, Project(ONE_ROW, {own.symbols.new(value.type): value}))
    value = coerce(value, wanted)
    return silenced(value) if rule.may_fail else value


def _analyzer_for(analyzer: Analyzer, rule: Restriction, subject: str) -> Analyzer:
    """One that shares nothing by which the user's query or session could change what a name means."""
    catalog, schema = rule.schema
    own = type(analyzer)(replace(analyzer.environment, catalog=catalog, schema=schema, path=""), rule.resolver)
    own.symbols = analyzer.symbols
    own.enclosing_rules = (*analyzer.enclosing_rules, subject)
    own.rule_functions = {
        "keyed_hash": _keyed_hash,
        "token_claim": partial(_claim, rule.claims),
        "token_claims": partial(_claims, rule.claims),
    }
    return own


def _only(arguments: Sequence[nodes.Expression]) -> nodes.Expression:
    if len(arguments) != 1:
        raise TrinoError(ErrorCode.FUNCTION_NOT_FOUND, "The function takes one argument")
    return arguments[0]


def _keyed_hash(context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    return ir.Call(t.VARCHAR, KEYED_HASH, (context.expect(_only(arguments), t.VARCHAR, "What is hashed"),))


def _claimed(claims: Mapping[str, object], context: Expressions, arguments: Sequence[nodes.Expression]) -> object:
    return claim_at(claims, context.analyzer.constant(_only(arguments), t.VARCHAR).value or "")


def _as_text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else None


def _claim(claims: Mapping[str, object], context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    return ir.Literal(t.VARCHAR, _as_text(_claimed(claims, context, arguments)))


def _claims(claims: Mapping[str, object], context: Expressions, arguments: Sequence[nodes.Expression]) -> ir.Expression:
    value = _claimed(claims, context, arguments)
    texts = map(_as_text, value if isinstance(value, list) else [value])
    return ir.Literal(t.Array(t.VARCHAR), tuple(text for text in texts if text is not None))
