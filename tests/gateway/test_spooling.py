"""Segments, through Trino's Python client and on the wire."""

import json
import random
import threading
from base64 import b64decode

import pyarrow as pa
import pytest
from trino.client import InlineSegment, SpooledSegment
from trino.dbapi import connect

from compat import types
from engine.request import Result, ResultColumn
from gateway.trino.spooling.store import BLOCK_BYTES, SegmentStore
from tests.gateway.fakes import NUMBERS, batches, fake_gateway, query_id
from tests.stack.floegate import wait_until

ROWS = 200_000
COUNT = f"count {ROWS}"
EXPECTED = [[number] for number in range(ROWS)]


@pytest.fixture(scope="module")
def module_gateway(tmp_path_factory):
    directory = tmp_path_factory.mktemp("data")
    with fake_gateway(server={"data_dir": directory}) as started:
        started.data_dir = directory
        yield started


def segments_of(pages):
    return [segment for page in pages if "data" in page for segment in page["data"]["segments"]]


def segments(gateway, sql=COUNT):
    return segments_of(gateway.query(sql, query_data_encoding="json").pages)


def rows_in(gateway, segment):
    is_inline = segment["type"] == "inline"
    return json.loads(b64decode(segment["data"]) if is_inline else gateway.http.get(segment["uri"]).content)


@pytest.mark.parametrize("encoding", ["json+zstd", "json+lz4", "json"])
def test_the_python_client_reads_and_acknowledges_every_encoding(gateway, encoding):
    chance = random.Random(5)
    parts = [[chance.getrandbits(60) for _ in range(10_000)] for _ in range(4)]
    gateway.engine.script = lambda request: Result(NUMBERS, batches(*parts))
    connection = connect(gateway.url, user="tester", encoding=encoding)
    assert connection.cursor().execute("noise").fetchall() == [[number] for part in parts for number in part]
    assert connection.cursor().execute("count 0").fetchall() == []
    given = connection.cursor("segment").execute("noise").fetchall()
    assert {each.encoding for each in given} == {encoding}
    assert isinstance(given[0].segment, InlineSegment)
    spooled = next(each.segment for each in given if isinstance(each.segment, SpooledSegment))
    offset = 0
    for each in given:
        assert each.segment.metadata["rowOffset"] == offset
        assert each.segment.metadata["segmentSize"] == len(each.segment.data)
        assert ("uncompressedSize" in each.segment.metadata) == (encoding != "json")
        offset += each.segment.metadata["rowsCount"]
    assert offset == 40_000
    spooled.acknowledge()
    wait_until(lambda: gateway.http.get(spooled.uri).status_code == 410)


def test_the_first_known_offer_is_taken_and_updates_stay_plain(gateway):
    answer = gateway.query("one", query_data_encoding="arrow, json+lz4,json")
    assert answer.pages[-1]["data"]["encoding"] == answer.headers["X-Trino-Query-Data-Encoding"] == "json+lz4"
    assert gateway.rows("one", query_data_encoding="arrow") == [[1]]
    assert gateway.rows("one", query_data_encoding="json", session="spooling_enabled=false") == [[1]]
    gateway.engine.script = lambda request: Result(NUMBERS, batches([7]), "INSERT", 7)
    answer = gateway.query("insert", query_data_encoding="json")
    assert (answer.rows, answer.update_count) == ([[7]], 7)


def test_the_first_rows_arrive_before_the_rest_are_made(gateway):
    release = threading.Event()

    def slow():
        yield from batches([1])
        release.wait(60)
        yield from batches([2])

    gateway.engine.script = lambda request: Result(NUMBERS, slow())
    page = {"nextUri": gateway.submit("slow", query_data_encoding="json")}
    while "data" not in page:
        page = gateway.http.get(page["nextUri"]).json()
    release.set()
    pages = [page, *gateway.follow(page["nextUri"]).pages]
    assert [rows_in(gateway, segment) for segment in segments_of(pages)] == [[[1]], [[2]]]


def test_rows_survive_any_cutting_into_batches(gateway):
    chance = random.Random(8)
    parts = [[chance.choice([None, "", 'é"', "x" * 900]) for _ in range(chance.randrange(600))] for _ in range(60)]
    columns = [ResultColumn("text", types.VARCHAR)]
    gateway.engine.script = lambda request: Result(columns, batches(*(pa.array(part, pa.string()) for part in parts)))
    rows = connect(gateway.url, user="tester").cursor().execute("texts").fetchall()
    assert rows == [[text] for part in parts for text in part]


def test_only_its_own_address_opens_a_segment(gateway):
    first, second = [segment for segment in segments(gateway) if segment["type"] == "spooled"][:2]
    other_query = query_id(gateway.submit("one"))
    for field in ("uri", "ackUri"):
        start, own_query, slug, number = first[field].rsplit("/", 3)
        for parts in [
            (own_query, slug, second["uri"].rpartition("/")[2]),
            (other_query, slug, number),
            (own_query, "é", number),
            (own_query, slug, "x"),
        ]:
            assert gateway.http.get("/".join([start, *parts])).status_code == 404
    assert gateway.http.get(f"/v1/statement/executing/{own_query}/{slug}/{number}").status_code == 404
    assert rows_in(gateway, first) == rows_in(gateway, first) != []
    assert [gateway.http.get(first[field]).status_code for field in ("ackUri", "ackUri", "uri")] == [200, 200, 410]
    # Nothing that a crash could leave behind.
    assert [path for path in gateway.data_dir.iterdir() if not path.name.startswith(("audit", "history"))] == []


def test_a_cancelled_query_loses_its_segments(gateway):
    page = {"nextUri": gateway.submit(f"count {10**9}", query_data_encoding="json")}
    while not (spooled := [segment for segment in segments_of([page]) if "uri" in segment]):
        page = gateway.http.get(page["nextUri"]).json()
    gateway.http.delete(page["nextUri"])
    wait_until(lambda: gateway.http.head(spooled[0]["uri"]).status_code == 410)


def test_past_its_share_a_query_goes_on_inline_and_unread_segments_expire(start_gateway, tmp_path):
    gateway = start_gateway(server={"data_dir": tmp_path}, spooling={"storage": "8MiB"})
    given = segments(gateway)
    spooled = [segment["metadata"]["segmentSize"] for segment in given if "uri" in segment]
    assert 0 < sum(spooled) <= 2**19 and len(spooled) < len(given) - 1
    assert [row for segment in given for row in rows_in(gateway, segment)] == EXPECTED

    gateway = start_gateway(server={"data_dir": tmp_path / "brief"}, spooling={"expiry_seconds": 0.001})
    uri = segments(gateway)[1]["uri"]
    wait_until(lambda: gateway.http.get(uri).status_code == 410)


def test_a_disk_that_cannot_be_written_has_no_room(tmp_path):
    (tmp_path / "file").touch()
    assert not SegmentStore(tmp_path / "file", 2**30, lambda query, idle_seconds: True).put("query", 1, b"[]")


def test_the_store_gives_back_what_it_took_within_its_capacity(tmp_path):
    chance, capacity, kept, refusals = random.Random(3), 64 * BLOCK_BYTES, {}, 0
    store = SegmentStore(tmp_path, capacity, lambda query, idle_seconds: bool(kept))
    for number in range(300):
        name, payload = (
            (f"query {chance.randrange(40)}", number),
            chance.randbytes(chance.randrange(1, 3 * BLOCK_BYTES)),
        )
        kept[name] = payload
        if not store.put(*name, payload):
            del kept[name]
            refusals += 1
        if len(kept) > 1 and chance.random() < 0.3:
            kept.pop(name := chance.choice(sorted(kept)))
            store.remove(*name)
            assert store.get(*name) is None
        assert sum(map(len, kept.values())) <= capacity
    assert refusals and all(store.get(*name) == payload for name, payload in kept.items())
    kept.clear()
