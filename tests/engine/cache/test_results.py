"""The store, and queries that meet in it."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from compat.errors import ErrorCode, TrinoError
from engine.cache.results import ResultCache
from engine.request import Control
from tests.stack.floegate import wait_until

CAPACITY = 2**20
CANCELLED = TrinoError(ErrorCode.USER_CANCELED, "Query was canceled")


class Source:
    """Gives `count` batches of `rows` numbers once it is open, and counts its runs."""

    def __init__(self, count=2, rows=3, is_open=True):
        self.count, self.size, self.runs, self.failure = count, rows, 0, None
        self.expected = list(range(count * rows))
        self.gate = threading.Event()
        if is_open:
            self.gate.set()

    def compute(self, control):
        self.runs += 1
        while not self.gate.wait(0.005):
            control.raise_if_cancelled()
        if self.failure:
            raise self.failure
        for start in range(0, self.count * self.size, self.size):
            yield pa.record_batch([pa.arange(start, start + self.size)], ["n"])

    def batches(self, cache, control, key=b"key"):
        def watched():
            with control.on_this_thread():
                yield from cache.batches(key, lambda: self.compute(control), control)

        return watched()

    def read(self, cache, control=None, key=b"key"):
        return [n for batch in self.batches(cache, control or Control(), key) for n in batch["n"].to_pylist()]


@pytest.fixture
def cache():
    return ResultCache(CAPACITY)


@pytest.fixture
def crowd(cache):
    """Starts one query, then three that wait for it. Gives their controls and futures."""
    with ThreadPoolExecutor(4) as threads:

        def gather(source):
            controls = [Control() for _ in range(4)]
            futures = [threads.submit(source.read, cache, controls[0])]
            wait_until(lambda: source.runs)
            futures += [threads.submit(source.read, cache, control) for control in controls[1:]]
            wait_until(lambda: all(control.has_waited_outside_since(float("inf")) for control in controls[1:]))
            return controls, futures

        yield gather


@pytest.mark.parametrize("count", [0, 2])
def test_identical_queries_in_flight_run_once(crowd, count):
    source = Source(count, is_open=False)
    controls, futures = crowd(source)
    source.gate.set()
    assert [future.result() for future in futures] == [source.expected] * 4
    assert source.runs == 1
    assert [control.progress().is_cache_hit for control in controls] == [False, True, True, True]


@pytest.mark.parametrize(("cancelled", "runs"), [(0, 2), (1, 1)])
def test_a_cancel_fails_only_its_own_query(crowd, cancelled, runs):
    source = Source(is_open=False)
    controls, futures = crowd(source)
    controls[cancelled].cancel(CANCELLED)
    assert futures.pop(cancelled).exception() is CANCELLED
    source.gate.set()
    assert [future.result() for future in futures] == [source.expected] * 3
    assert source.runs == runs


def test_a_failure_is_neither_shared_nor_kept(cache, crowd):
    source = Source(is_open=False)
    source.failure = TrinoError(ErrorCode.DIVISION_BY_ZERO, "Division by zero")
    _, futures = crowd(source)
    source.gate.set()
    assert [future.exception() for future in futures] == [source.failure] * 4
    source.failure = None
    assert (source.read(cache), source.runs) == (source.expected, 5)


def test_a_result_that_outgrows_the_cache_is_whole_for_everyone(cache, crowd):
    source = Source(count=10, rows=2000, is_open=False)
    _, futures = crowd(source)
    source.gate.set()
    assert [future.result() for future in futures] == [source.expected] * 4
    assert (source.read(cache), source.runs) == (source.expected, 5)


def test_a_client_that_stops_reading_stalls_nobody(cache):
    source = Source()
    slow = source.batches(cache, Control())
    next(slow)
    assert source.read(cache) == source.expected
    assert len(list(slow)) == 1
    assert (source.read(cache), source.runs) == (source.expected, 2)


def test_half_a_result_is_not_kept(cache):
    source = Source()
    left = source.batches(cache, Control())
    next(left)
    left.close()
    assert (source.read(cache), source.runs) == (source.expected, 2)


def test_memory_stays_bounded_and_answers_right(cache):
    chance, before = random.Random(1), pa.total_allocated_bytes()
    sources = [Source(chance.randrange(4), chance.randrange(1, 4000)) for _ in range(150)]
    for _ in range(400):
        number = chance.randrange(len(sources))
        assert sources[number].read(cache, key=b"%d" % number) == sources[number].expected
        assert pa.total_allocated_bytes() - before <= CAPACITY
    assert 150 < sum(source.runs for source in sources) < 400
