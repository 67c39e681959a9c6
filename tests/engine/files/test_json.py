import gzip
import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

RECORDS = [{"id": 1, "Name": "Zoë", "tags": ["a"]}, {"tags": [], "id": 2}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
SAVED = {
    "a.jsonl": LINES,
    "a.NDJSON": ("\n" + LINES.replace("\n", "\r\n \r\n")).encode("utf-8-sig"),
    "powershell.json": json.dumps(RECORDS, indent=4).encode("utf-16"),
    "array.json": json.dumps(RECORDS),
    "jq.json": "".join(json.dumps(record, indent=2) for record in RECORDS),
    "a.json.gz": gzip.compress(LINES.strip().encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(reader, name):
    table = "id bigint, name varchar, tags array(varchar)", [(1, "Zoë", ["a"]), (2, None, [])]
    assert reader.read(reader.save(name, SAVED[name])) == table


@pytest.mark.parametrize(
    ("texts", "type_", "values"),
    [
        (["1", "2.5", "null"], "double", [1, 2.5, None]),
        (["-9223372036854775808"], "bigint", [-(2**63)]),
        (["9223372036854775808"], "decimal(38,0)", [Decimal(2**63)]),
        (["9007199254740993", "0.5"], "varchar", ["9007199254740993", "0.5"]),
        (["1", '"a"', '{"b": [true]}'], "varchar", ["1", "a", '{"b":[true]}']),
        (["true", "1"], "varchar", ["true", "1"]),
        (['"007"', '"12"'], "varchar", ["007", "12"]),
        (['"2024-01-02"'], "date", [date(2024, 1, 2)]),
        (['"2024-01-02T03:00:00+01:00"'], "timestamp(6) with time zone", [datetime(2024, 1, 2, 2, tzinfo=UTC)]),
        (["{}", "null"], "varchar", ["{}", None]),
        (['[1, "a", null]'], "array(varchar)", [["1", "a", None]]),
        (['{"A": 1}', '{"a": 2}'], "row(a bigint, a_2 bigint)", [{"a": 1, "a_2": None}, {"a": None, "a_2": 2}]),
    ],
)
def test_a_key_has_the_type_that_all_its_values_fit(reader, texts, type_, values):
    path = reader.save("a.jsonl", "".join(f'{{"v": {text}}}\n' for text in texts))
    columns, rows = reader.read(path)
    assert (columns.replace('"', ""), rows) == (f"v {type_}", [(value,) for value in values])


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('{"a": 1}\n\n{"a": 2\n{"a": 3}\n', "line 3: the object is not valid JSON"),
        ('{"a": 1}\n{"a": "cut', "line 2: the object is not valid JSON"),
        ('{"a": 1}\n5\n', "line 2: expected a JSON object"),
        ('[{"a": 1},\n{"a": 2}', "line 2: the array is never closed"),
        ('{"a": 1}\n{"a": "ë"}'.encode("cp1252"), "line 2: it is not valid UTF-8"),
        pytest.param('{"a": ' + "1" * 5000 + "}", "line 1: the object is nested too deeply, or", id="digits"),
        ('{"a": "\\ud83d"}', "half of a character"),
        ('{"s": {"a.b": 1, "a": {"b": 2}}}', "is not supported"),
        ("[]", "it is empty"),
    ],
)
def test_a_malformed_file_is_an_error_that_places_the_fault(reader, content, words):
    message = reader.error(path := reader.save("a.json", content))
    assert str(path) in message and words in message


def test_a_dictionary_and_deep_nesting_stay_text(reader):
    wide, deep = {f"k{n}": n for n in range(300)}, json.loads("[" * 40 + "]" * 40)
    columns, [(text, _)] = reader.read(reader.save("a.json", json.dumps({"wide": wide, "deep": deep})))
    assert (columns.count("array"), json.loads(text)) == (13, wide)


@pytest.mark.parametrize("seed", range(10))
def test_records_survive_any_cut_between_buffers_and_batches(reader, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr("engine.files.formats.json_records._CHUNK_CHARACTERS", chance.randint(1, 40))
    monkeypatch.setattr("engine.files.formats.json_files.BATCH_CHARACTERS", 300)
    records = [
        {
            "n": chance.choice([None, -1.5e-7, 3, float("-inf")]),
            "s": "".join(chance.choices('a"\\\n😀{]', k=5)),
            "o": {"flags": chance.choices([True, False, None], k=2)},
        }
        for _ in range(40)
    ]
    text = chance.choice([json.dumps(records, indent=chance.choice([None, 1])), "\n".join(map(json.dumps, records))])
    assert reader.rows(reader.save("a.json", text)) == [tuple(record.values()) for record in records]
    assert f"line {text.count(chr(10)) + 2}:" in reader.error(reader.save("a.json", text + "\n{oops}"))
