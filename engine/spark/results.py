"""Two ways from Spark's rows to Arrow batches: a quick one for few, and one with bounded memory for any number."""

import socket
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from io import BufferedIOBase

import pyarrow as pa
from py4j.protocol import Py4JJavaError, Py4JNetworkError

from engine.request import Batches
from engine.spark.bridge import Bridge, JavaObject
from engine.spark.configuration import MEBIBYTE

_CONVERTERS = "org.apache.spark.sql.execution.arrow.ArrowConverters"
# The time zone; whether repeated field names are an error; whether to use 64-bit offsets.
_ARROW_OPTIONS = ("UTC", False, False)
_COLLECTED_BATCH_ROWS = 4096
_COLLECTED_BATCH_BYTES = 4 * MEBIBYTE
_MOST_TASKS_PER_CORE = 8
# Below this, opening a socket costs more than it saves.
_MOST_BYTES_AS_TEXT = MEBIBYTE // 4
_LENGTH = struct.Struct(">i")


def collect(bridge: Bridge, plan: JavaObject, rows: JavaObject) -> Batches:
    """`rows` is an array of all the plan's rows."""
    return convert(bridge, plan, bridge.static("scala.collection.mutable.ArraySeq", "make")(rows).iterator())


def convert(bridge: Bridge, plan: JavaObject, rows: JavaObject) -> Batches:
    """`rows` is an iterator over the plan's rows."""
    streams = bridge.scala_object(_CONVERTERS).toBatchWithSchemaIterator(
        rows, plan.schema(), _COLLECTED_BATCH_ROWS, _COLLECTED_BATCH_BYTES, *_ARROW_OPTIONS
    )
    try:
        for stream in _iterate(streams):
            yield from map(_mended_batch, pa.ipc.open_stream(stream))
    except BaseException:
        # Its buffers are outside the heap, and it frees them by itself only at its end.
        streams.close()
        raise


def spool(bridge: Bridge, context: JavaObject, frame: JavaObject, cores: int) -> Batches:
    """Has tasks write a few partitions at a time to Spark's disk store, and reads them from there in order.

    So neither process ever holds a partition in memory, and no task waits for a slow reader.
    """
    empty = bridge.scala_object(_CONVERTERS).createEmptyArrowBatch(frame.schema(), *_ARROW_OPTIONS)
    schema = pa.ipc.open_stream(empty).schema
    spooled = frame.toArrowBatchRdd().persist(bridge.static("org.apache.spark.api.java.StorageLevels", "DISK_ONLY"))
    try:
        # Collecting an empty sample computes and stores partitions without bringing them to the driver.
        trigger = spooled.toJavaRDD().sample(False, 0.0)
        store, identifier, tag = context.env().blockManager(), spooled.id(), spooled.elementClassTag()
        for wave in _waves(spooled.getNumPartitions(), cores):
            trigger.collectPartitions(bridge.integers(wave))
            for partition in wave:
                block = bridge.new("org.apache.spark.storage.RDDBlockId", identifier, partition)
                while (stored := store.get(block, tag)).isEmpty():
                    # It was lost with its executor.
                    trigger.collectPartitions(bridge.integers(range(partition, partition + 1)))
                with closing(_read_block(bridge, stored.get())) as messages:
                    for message in messages:
                        yield _mended_batch(pa.ipc.read_record_batch(pa.py_buffer(message), schema))
                store.master().removeBlock(block)
    finally:
        spooled.unpersist(False)


def _mended_batch(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not any(type_.num_fields for type_ in batch.schema.types):
        return batch
    return pa.RecordBatch.from_arrays(list(map(_mended, batch.columns)), schema=batch.schema)


def _mended(values: pa.Array) -> pa.Array:
    """Java writes no offsets for a nested column without values. Arrow's C++ reads one anyway, and may crash."""
    type_ = values.type
    if not len(values):
        return pa.array([], type_)
    if not type_.num_fields:
        return values
    children = map(values.field, range(type_.num_fields)) if pa.types.is_struct(type_) else [values.values]
    own = values.buffers()[: type_.num_buffers]
    return pa.Array.from_buffers(type_, len(values), own, children=list(map(_mended, children)))


def _waves(partitions: int, cores: int) -> Iterator[range]:
    """The first is small, so that rows arrive soon. Later ones grow, because each costs a job."""
    start, size = 0, cores
    while start < partitions:
        yield range(start, min(start + size, partitions))
        start, size = start + size, min(2 * size, cores * _MOST_TASKS_PER_CORE)


def _read_block(bridge: Bridge, block: JavaObject) -> Generator[bytes, None, None]:
    messages = block.data()
    if block.bytes() > _MOST_BYTES_AS_TEXT:
        yield from _receive(bridge, messages)
    else:
        yield from list(_iterate(messages))


def _iterate(iterator: JavaObject) -> Iterator[bytes]:
    while iterator.hasNext():
        yield iterator.next()


def _receive(bridge: Bridge, messages: JavaObject) -> Generator[bytes, None, None]:
    """The byte arrays of a Scala iterator, through a socket, since py4j sends them as text."""
    served = bridge.scala_object("org.apache.spark.api.python.PythonRDD").serveIterator(messages, "floegate-results")
    port, secret, server = served[0], served[1].encode(), served[2]
    try:
        with socket.create_connection(("127.0.0.1", port)) as connection, connection.makefile("rb") as stream:
            connection.sendall(_LENGTH.pack(len(secret)) + secret)
            _read_message(stream)  # The answer to the secret.
            while message := _read_message(stream):
                yield message
    except GeneratorExit:
        # A block stays locked, and so cannot be removed, until it has been read to its end.
        with suppress(Py4JJavaError):
            server.getResult()
        messages.size()
        raise
    # The stream just ends if the sender fails, and only this tells.
    server.getResult()


def _read_message(stream: BufferedIOBase) -> bytes:
    header = stream.read(_LENGTH.size)
    if not header:
        return b""
    if len(header) == _LENGTH.size:
        (length,) = _LENGTH.unpack(header)
        if len(message := stream.read(length)) == length:
            return message
    raise Py4JNetworkError("The results ended in the middle of a batch")
