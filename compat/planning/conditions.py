"""What can be read off a condition: its terms, its join keys, the NULLs that it rejects and what it implies."""

from collections.abc import Iterator, Sequence, Set

from compat import ir
from compat import plan as p
from compat import types as t
from compat.functions import forms
from compat.functions.comparisons import is_native

COMPARISONS = ("$equal", "$less", "$less_or_equal", "$between", "$in")
# NULL whenever an operand is.
_STRICT = ("$cast", "$add", "$subtract", "$multiply", "$divide", "$negate")

KeyPair = tuple[ir.Expression, ir.Expression]


def name_of(expression: ir.Expression) -> str:
    return expression.operation.name if isinstance(expression, ir.Call) else ""


def _branches(term: ir.Expression) -> list[list[ir.Expression]]:
    if ir.is_call(term, "$or"):
        return [branch for child in term.children for branch in _branches(child)]
    return [ir.conjuncts(term)]


def terms_of(predicate: ir.Expression) -> list[ir.Expression]:
    """The conjuncts, with those that every branch of an OR has taken out of it."""
    terms = []
    for term in ir.conjuncts(predicate):
        first, *others = branches = _branches(term)
        common = set(first).intersection(*others) if others and not ir.has_subquery(term) else set()
        if not common:
            terms.append(term)
            continue
        terms += (part for part in first if part in common)
        rest = [[part for part in branch if part not in common] for branch in branches]
        if all(rest):
            terms.append(forms.any_of(*map(forms.all_of, rest)))
    return terms


def implied_on(term: ir.Expression, columns: Set[ir.Symbol]) -> ir.Expression | None:
    """What an OR that also reads other columns says of these."""
    branches = _branches(term)
    if len(branches) < 2 or ir.has_subquery(term):
        return None
    own = [[part for part in branch if _is_plain_test(part, columns)] for branch in branches]
    return forms.any_of(*map(forms.all_of, own)) if all(own) else None


def _is_plain_test(term: ir.Expression, columns: Set[ir.Symbol]) -> bool:
    read = p.symbols_of(term)
    return bool(read) and read <= columns and not ir.can_fail(term)


def rejected_nulls(term: ir.Expression) -> frozenset[ir.Symbol]:
    """The columns that are not NULL wherever the term is true."""
    name, operands = name_of(term), term.children
    if name == "$and":
        return frozenset().union(*map(rejected_nulls, operands))
    if name == "$or":
        return frozenset.intersection(*map(rejected_nulls, operands))
    if name == "$not" and ir.is_call(operands[0], "$is_null"):
        return _strict_inputs(operands[0].children[0])
    if name in ("$in", "$like"):
        return _strict_inputs(operands[0])
    return frozenset().union(*map(_strict_inputs, operands)) if name in COMPARISONS else frozenset()


def _strict_inputs(value: ir.Expression) -> frozenset[ir.Symbol]:
    if isinstance(value, ir.Symbol):
        return frozenset((value,))
    if name_of(value) in _STRICT and value.type != t.JSON:
        return frozenset().union(*map(_strict_inputs, value.children))
    return frozenset()


def key_pairs(terms: Sequence[ir.Expression], left: Set[ir.Symbol], right: Set[ir.Symbol]) -> list[KeyPair]:
    """The equalities by which two sides can be hashed, each with the left side's value first."""
    pairs = []
    for term in terms:
        if name_of(term) in ("$equal", "$identical") and not term.children[0].type.children:
            for first, second in (term.children, term.children[::-1]):
                ours, theirs = p.symbols_of(first), p.symbols_of(second)
                if ours and theirs and ours <= left and theirs <= right:
                    pairs.append((first, second))
    return pairs


def join_keys(join: p.Join) -> list[KeyPair]:
    return key_pairs(ir.conjuncts(join.condition), set(join.left.outputs), set(join.right.outputs))


def is_exact_equality(term: ir.Expression) -> bool:
    """Whether the term makes its two sides the very same value, so that either can stand for the other."""
    if not ir.is_call(term, "$equal"):
        return False
    first, second = (side.type for side in term.children)
    return first == second and is_native(first)


def tested_value(term: ir.Expression) -> ir.Expression | None:
    """What the term compares with constants, if that is all it does."""
    if name_of(term) not in COMPARISONS:
        return None
    varying = [operand for operand in term.children if not ir.is_constant(operand)]
    return varying[0] if len(varying) == 1 else None


def known_tests(plan: p.Plan, column: ir.Symbol) -> Iterator[ir.Expression]:
    """Comparisons of the column with constants that every row of the plan passes."""
    inner = column
    while True:
        if isinstance(plan, p.Filter):
            tests = (term for term in ir.conjuncts(plan.predicate) if tested_value(term) == inner)
            yield from (p.renamed(test, {inner: column}) for test in tests)
        if (below := passed_from(plan, inner)) is None or (isinstance(plan, p.Join) and plan.kind != "inner"):
            return
        plan, inner = below


def passed_from(plan: p.Plan, column: ir.Symbol) -> tuple[p.Plan, ir.Symbol] | None:
    """The source, and its column, whose values the node passes on in `column`."""
    match plan:
        case p.Project():
            value = plan.columns[column]
            return (plan.source, value) if isinstance(value, ir.Symbol) else None
        case p.Filter() | p.Aggregate() | p.Window() | p.Unnest() | p.Sort() | p.Join():
            return next(((source, column) for source in plan.sources if column in source.outputs), None)
    return None
