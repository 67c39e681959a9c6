"""Batches as runs of JSON rows."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from compat.types import Char, Type
from gateway.trino.encoding.text import layout
from gateway.trino.encoding.values import ValueEncoder, bracketed

# Large enough to spread the cost of each kernel call, and small enough that its text takes little memory.
_SLICE_BYTES = 2**20
_LEAST_ROW_BYTES = 32
_PIECE_BYTES = 2**18


def encode_rows(types: Sequence[Type], batch: pa.RecordBatch, with_precision: bool) -> Iterator[bytes]:
    """Each piece is some whole rows with commas between them: `[1,"a"],[2,"b"]`."""
    encoder = ValueEncoder(with_precision)
    for part in slices(types, batch, _SLICE_BYTES):
        columns = zip(types, part.columns, strict=True)
        yield from _pieces(bracketed((encoder.json(*column) for column in columns), ",", "],"))


def slices(types: Sequence[Type], batch: pa.RecordBatch, size: int) -> Iterator[pa.RecordBatch]:
    """Each has about `size` bytes of values at most, and none is empty."""
    if not batch.num_rows or not types:
        return
    padding = sum(part.length for type_ in types for part in type_.walk() if isinstance(part, Char))
    row_bytes = 1 + padding + (batch.nbytes // batch.num_rows if batch.num_rows > 1 else 0)
    step = 1 + size // max(row_bytes, _LEAST_ROW_BYTES)
    for start in range(0, batch.num_rows, step):
        yield batch.slice(start, step)


def _pieces(rows: pa.Array) -> Iterator[bytes]:
    offsets, data = layout(rows)
    start = 0
    while start < len(data):
        end = int(offsets[np.searchsorted(offsets, min(start + _PIECE_BYTES, len(data)))])
        piece = bytes(data[start : end - 1])
        # A file may hold text that is not UTF-8, and clients would refuse the whole page for it.
        yield piece if piece.isascii() else piece.decode(errors="replace").encode()
        start = end
