"""What a statement leaves behind for those who watch it: audit, traces, lineage and the web page."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from compat.context import TableName

if TYPE_CHECKING:
    from compat.lineage import Lineage

# A listing may call the catalog for each of thousands of tables.
_MOST_STEPS = 200

StepKind = Literal["queue", "translation", "catalog", "spark", "job", "delivery"]


class Step(NamedTuple):
    """A stretch of a statement's time, in seconds since 1970."""

    kind: StepKind
    start: float
    end: float  # Infinite while it lasts.
    detail: str = ""


def _nothing() -> None:
    pass


@dataclass(slots=True)
class Footprint:
    """What a statement has touched or tried to, whether or not it succeeds."""

    kind: str | None = None  # Such as "QUERY" or "CREATE TABLE AS". None until the statement is parsed.
    executed_sql: str | None = field(default=None, repr=False)  # What an EXECUTE stands for.
    prepared: Mapping[str, str] = field(default_factory=dict, repr=False)  # The prepared statement that it names.
    read: set[TableName] = field(default_factory=set)
    written: set[TableName] = field(default_factory=set)
    policies: set[str] = field(default_factory=set)  # The names of the row filters and masks that applied.
    steps: list[Step] = field(default_factory=list)
    lineage: Callable[[], "Lineage"] | None = None  # Of what it writes. Worked out only for those who ask.
    # Called when `kind` or `written` becomes known, before the statement is carried out.
    announce: Callable[[], None] = _nothing

    @contextmanager
    def step(self, kind: StepKind, detail: str = "") -> Iterator[None]:
        index, start = len(self.steps), time.time()
        if index >= _MOST_STEPS and kind != "spark":
            yield
            return
        self.steps.append(Step(kind, start, math.inf, detail))
        try:
            yield
        finally:
            self.steps[index] = Step(kind, start, time.time(), detail)

    def copy(self) -> "Footprint":
        return replace(self, read=set(self.read), written=set(self.written), steps=list(self.steps), announce=_nothing)
