"""How the terms of a region tie its members together. A set of members is an integer with a bit for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

from compat import ir
from compat import plan as p
from compat import types as t
from compat.functions.casts import coerce
from compat.planning.conditions import implied_on, is_exact_equality, known_tests, tested_value
from compat.planning.regions import Region


@dataclass(frozen=True, slots=True)
class Key:
    """Values that are all equal, each of one member."""

    equality: ir.Expression  # Of any two of them.
    values: dict[ir.Expression, int]


class Graph:
    def __init__(self, region: Region) -> None:
        self.members = region.members
        self._bits = {symbol: 1 << index for index, each in enumerate(self.members) for symbol in each.plan.outputs}
        self._inner = sum(1 << index for index, member in enumerate(self.members) if member.kind == "inner")
        self.keys: list[Key] = []
        # For each member, the terms that its own rows must pass and the rest of its join's condition.
        self.own_terms: list[list[ir.Expression]] = [[] for _ in self.members]
        self.conditions: list[list[ir.Expression]] = [[] for _ in self.members]
        # The terms that wait for a join, with the members that they read.
        self.links: list[tuple[ir.Expression, int]] = []
        self.last_terms: list[ir.Expression] = []
        for term in region.terms:
            self._place(term)
        for index, member in enumerate(self.members):
            for term in member.condition:
                (self.own_terms if self.reads(term) == 1 << index else self.conditions)[index].append(term)
        for key in self.keys:
            self._share_tests(key)
        for index, terms in enumerate(self.conditions):
            for term in filter(is_exact_equality, terms):
                self._inherit_tests(index, *term.children)
                self._inherit_tests(index, *reversed(term.children))

    def reads(self, *expressions: ir.Expression) -> int:
        return reduce(or_, (self._bits[symbol] for each in expressions for symbol in p.symbols_of(each)), 0)

    def _is_one_inner(self, members: int) -> bool:
        return members.bit_count() == 1 and bool(members & self._inner)

    def _place(self, term: ir.Expression) -> None:
        members = self.reads(term)
        subqueries = [part for part in term.walk() if isinstance(part, ir.Subquery)]
        if not members or any(each.kind != "scalar" or each.plan.free_symbols for each in subqueries):
            self.last_terms.append(term)
        elif self._is_one_inner(members):
            self.own_terms[members.bit_length() - 1].append(term)
        elif subqueries:
            self.last_terms.append(term)
        elif ir.is_call(term, "$equal") and all(self._is_one_inner(self.reads(side)) for side in term.children):
            self._add_key(term)
        else:
            self.links.append((term, members))
            for index, member in enumerate(self.members):
                if (1 << index) & members & self._inner and (implied := implied_on(term, set(member.plan.outputs))):
                    self.own_terms[index].append(implied)

    def _add_key(self, equality: ir.Expression) -> None:
        values = {side: self.reads(side) for side in equality.children}
        for key in list(self.keys) if is_exact_equality(equality) else ():
            if is_exact_equality(key.equality) and not key.values.keys().isdisjoint(values):
                self.keys.remove(key)
                values = key.values | values
        self.keys.append(Key(equality, values))

    def _share_tests(self, key: Key) -> None:
        """A comparison of one value with constants holds for all, and may spare reading part of their tables."""
        tests = [test for value in key.values for test in self._tests(value)] if is_exact_equality(key.equality) else []
        first: dict[int, ir.Expression] = {}
        for value, member in key.values.items():
            self._add_tests(member.bit_length() - 1, value, tests)
            # A join compares only one value from each side.
            if first.setdefault(member, value) != value:
                self.own_terms[member.bit_length() - 1].append(key.equality.with_children([first[member], value]))

    def _inherit_tests(self, index: int, own: ir.Expression, other: ir.Expression) -> None:
        if self.reads(own) == 1 << index and self._is_one_inner(self.reads(other)):
            self._add_tests(index, own, list(self._tests(other)))

    def _tests(self, value: ir.Expression) -> Iterator[ir.Expression]:
        index = self.reads(value).bit_length() - 1
        yield from (term for term in self.own_terms[index] if tested_value(term) == value)
        if isinstance(value, ir.Symbol):
            yield from known_tests(self.members[index].plan, value)
        elif _is_widening(value):
            for test in self._tests(value.children[0]):
                yield test.with_children([coerce(operand, value.type) for operand in test.children])

    def _add_tests(self, index: int, value: ir.Expression, tests: Sequence[ir.Expression]) -> None:
        if not isinstance(value, ir.Symbol) and not _is_widening(value):
            return
        known = set(self._tests(value))
        for test in tests:
            own = test.with_children([operand if ir.is_constant(operand) else value for operand in test.children])
            if own not in known:
                known.add(own)
                self.own_terms[index].append(own)


def _is_widening(value: ir.Expression) -> bool:
    if not (ir.is_call(value, "$cast") and isinstance(column := value.children[0], ir.Symbol)):
        return False
    return t.INTEGER_BITS.get(column.type, 64) < t.INTEGER_BITS.get(value.type, 0)
