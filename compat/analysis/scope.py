"""What names mean at one place in a query."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from compat import ir
from compat.context import TableName
from compat.errors import ErrorCode, Position, TrinoError
from compat.lazy import cached_property
from compat.plan import Plan


@dataclass(frozen=True, slots=True)
class Field:
    """A column of a relation. `name` keeps the case in which it was written."""

    name: str | None
    symbol: ir.Symbol
    qualifier: tuple[str, ...] = ()
    hidden: bool = False
    origin: tuple[TableName, str] | None = None
    aliased: bool = False

    def is_under(self, prefix: tuple[str, ...]) -> bool:
        return not prefix or self.qualifier[-len(prefix) :] == prefix


@dataclass(frozen=True, slots=True)
class Relation:
    """A plan and the names of its columns. The plan may give more columns than have names."""

    plan: Plan
    fields: tuple[Field, ...]

    @property
    def visible(self) -> tuple[Field, ...]:
        return tuple(field for field in self.fields if not field.hidden)

    def over(self, plan: Plan) -> Relation:
        """The visible fields as the outputs of `plan`, by position."""
        pairs = zip(self.visible, plan.outputs, strict=True)
        return Relation(plan, tuple(replace(field, symbol=symbol) for field, symbol in pairs))


@dataclass(frozen=True, slots=True)
class Definitions:
    """What a name that is not a column's refers to. A view starts afresh with its own."""

    catalog: str | None
    schema: str | None
    named_queries: Mapping[str, Callable[[], Relation]] = field(default_factory=dict)
    functions: Mapping[str, tuple[ir.Lambda, ...]] = field(default_factory=dict)
    views: tuple[TableName, ...] = ()  # Those being expanded.
    callers: tuple[TableName, ...] = ()  # The stored functions being expanded.

    def naming(self, name: str, use: Callable[[], Relation]) -> Definitions:
        return replace(self, named_queries={**self.named_queries, name: use})


@dataclass(frozen=True)
class Scope:
    definitions: Definitions
    fields: Sequence[Field] = ()
    parent: Scope | None = None
    lambda_depth: int = 0

    def nested(self, fields: Sequence[Field]) -> Scope:
        return Scope(self.definitions, fields, self, self.lambda_depth)

    def defining(self, definitions: Definitions) -> Scope:
        return Scope(definitions, (), self, self.lambda_depth)

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.parent

    @cached_property
    def _by_name(self) -> Mapping[str, list[Field]]:
        by_name = defaultdict(list)
        for candidate in self.fields:
            if candidate.name is not None:
                by_name[candidate.name.lower()].append(candidate)
        return by_name

    def find(self, name: tuple[str, ...], position: Position | None) -> Field | None:
        """The column with this perhaps qualified name, in the nearest scope that has one."""
        for scope in self.outwards():
            found = [candidate for candidate in scope._by_name.get(name[-1], ()) if candidate.is_under(name[:-1])]
            if len({candidate.symbol for candidate in found}) > 1:
                raise TrinoError(ErrorCode.AMBIGUOUS_NAME, f"Column '{'.'.join(name)}' is ambiguous", position)
            if found:
                return found[0]
            if scope.has_column_within(name):
                break
        return None

    def has_column_within(self, name: tuple[str, ...]) -> bool:
        """Whether the name starts with one of this scope's own columns, and so means a field of that."""
        return any(
            candidate.is_under(name[:end])
            for end in range(len(name) - 1)
            for candidate in self._by_name.get(name[end], ())
        )

    def under(self, prefix: tuple[str, ...]) -> list[Field]:
        """This scope's own columns of the relation with that name."""
        return [candidate for candidate in self.fields if candidate.is_under(prefix)]
