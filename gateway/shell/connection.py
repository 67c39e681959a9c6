"""What the shell asks of an engine, wherever that runs. Values are as Trino's protocol sends them."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from compat.errors import Position

# A column has a `name`, a `type` and a `typeSignature`.
Column = Mapping[str, Any]
Row = Sequence[Any]


class StatementError(Exception):
    def __init__(self, name: str, message: str, position: Position | None = None) -> None:
        super().__init__(message)
        self.name = name
        self.position = position


@dataclass(frozen=True, slots=True)
class Step:
    """News of a statement, which comes at least once a second."""

    state: str
    columns: Sequence[Column] = ()
    rows: Sequence[Row] = ()
    update_type: str | None = None
    update_count: int | None = None
    completed_tasks: int = 0
    total_tasks: int = 0
    rows_read: int = 0


Steps = Generator[Step, None, None]


class Connection(Protocol):
    @property
    def place(self) -> tuple[str | None, str | None]:
        """The session's catalog and schema."""
        ...

    def start(self) -> None:
        """Begins any slow preparation, in the background."""
        ...

    def run(self, sql: str, aside: bool = False) -> Steps:
        """Closing the steps cancels the statement. Raises StatementError, InputError or SetupError.

        A statement run `aside` is no part of the session's transaction, and may run on another thread.
        """
        ...

    def close(self) -> None: ...


def all_rows(steps: Steps) -> list[Row]:
    return [row for step in steps for row in step.rows]
