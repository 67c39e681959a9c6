"""What a protocol can send along with a statement's text. Imports little, as `engine.request` does."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from compat.types import Type

if TYPE_CHECKING:
    import pyarrow as pa

    from engine.request import ResultColumn


@dataclass(frozen=True, slots=True)
class ClientRows:
    """`batches` is read once, and may block or raise TrinoError. The rows may be kept in `folder` meanwhile."""

    schema: "pa.Schema"
    batches: Iterable["pa.RecordBatch"]
    folder: Path


@dataclass(frozen=True, slots=True)
class Arguments:
    """Each row gives a value to every `?`."""

    rows: ClientRows


@dataclass(frozen=True, slots=True)
class Ingestion:
    """Loads the rows into a table, by column name. The statement's text is only what the history shows."""

    rows: ClientRows
    table: tuple[str, ...]
    may_create: bool
    if_exists: Literal["fail", "append", "replace"]


@dataclass(slots=True)
class Description:
    """The statement is not run. The engine fills this in."""

    gives_rows: bool = False
    columns: Sequence["ResultColumn"] = ()  # Empty if they cannot be known without the parameters' types.
    parameters: Sequence[Type] = ()


Binding = Arguments | Ingestion | Description
