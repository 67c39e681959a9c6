"""One query's rows as segments."""

from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator, Sequence

import orjson
import pyarrow as pa

from compat.types import Type
from gateway.trino.encoding.rows import encode_rows, slices

# In Arrow's bytes. Each spooled segment costs its client two requests, and the Python client a connection.
_SEGMENT_BYTES = 2 * 2**20
_MIN_COMPRESSED_BYTES = 4096
_MIN_SPOOLED_BYTES = 2**16

# Stores the segment that starts at a row, and gives the fields that lead to it. None if there is no room.
Spool = Callable[[int, bytes], dict[str, object] | None]


def regroup(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Joins batches into larger ones. It holds back no more than it has given, so the first rows leave at once."""
    held: list[pa.RecordBatch] = []
    held_bytes = given_bytes = 0
    for batch in batches:
        if held and batch.schema != held[0].schema:
            yield pa.concat_batches(held)
            held, held_bytes = [], 0
        held.append(batch)
        held_bytes += batch.get_total_buffer_size()
        if held_bytes > min(given_bytes, _SEGMENT_BYTES):
            yield batch if len(held) == 1 else pa.concat_batches(held)
            held, held_bytes, given_bytes = [], 0, given_bytes + held_bytes
    if held:
        yield pa.concat_batches(held)


class SegmentWriter:
    """`codec` is Arrow's name for the compression, if there is any."""

    def __init__(self, codec: str | None, with_precision: bool, spool: Spool) -> None:
        self._codec = codec
        self._with_precision = with_precision
        self._spool = spool
        self._offset = 0

    def write(self, types: Sequence[Type], batch: pa.RecordBatch) -> Iterator[bytes]:
        """Each piece is the JSON of one segment."""
        for part in slices(types, batch, 2 * _SEGMENT_BYTES):
            payload = b"[%b]" % b",".join(encode_rows(types, part, self._with_precision))
            metadata = {"rowOffset": self._offset, "rowsCount": part.num_rows}
            if self._codec and len(payload) >= _MIN_COMPRESSED_BYTES:
                metadata["uncompressedSize"] = len(payload)
                payload = pa.compress(payload, self._codec, asbytes=True)
            metadata["segmentSize"] = len(payload)
            is_worth_spooling = self._offset > 0 and len(payload) >= _MIN_SPOOLED_BYTES
            spooled = self._spool(self._offset, payload) if is_worth_spooling else None
            self._offset += part.num_rows
            segment = spooled or {"type": "inline", "data": b64encode(payload).decode()}
            yield orjson.dumps({**segment, "metadata": metadata})
