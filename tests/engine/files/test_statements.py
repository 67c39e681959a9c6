"""File functions and COPY through a client, on Spark."""

import csv
import gzip
import json
import os
import threading
from datetime import time

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

CSV_MEGABYTES = int(os.environ.get("FLOEGATE_TEST_CSV_MEGABYTES", "4"))
EVERY_TYPE = """
    SELECT * FROM (VALUES
        (1, true, 1.5e0, REAL '2', 12.30, 'a "b", c' || chr(10) || 'é', X'00ff', DATE '2024-02-29',
         TIMESTAMP '2024-01-02 03:04:05.678', TIMESTAMP '2024-01-02 03:04:05 +02:00', ARRAY[1, NULL],
         MAP(ARRAY[1], ARRAY['x']), CAST(ROW(1, ARRAY['y']) AS row("A b" integer, c array(varchar))), TIME '01:02:03'),
        (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
    ) t(i, b, d, r, n, s, v, day, ts, tz, a, m, o, t)
"""


@pytest.fixture
def folder(server, tmp_path_factory):
    """One that the server may read and write."""
    path = server.files_dir / tmp_path_factory.mktemp("files").name
    path.mkdir()
    return path


def test_every_spelling_reads_a_file_and_joins_it_with_tables(server, folder):
    (path := folder / "it's $a #1.CSV").write_text("Key;Price `€`\n1;1,5\n2;2,5\n")
    quoted = "'" + str(path).replace("'", "''") + "'"
    sources = [
        quoted,
        f"read_csv({quoted})",
        f"READ_CSV(ARRAY[{quoted}], delimiter => ';', types => MAP(ARRAY['key'], ARRAY['bigint']))",
        f"TABLE(read_csv(header => true, path => {quoted}))",
    ]
    sql = " UNION ALL ".join(
        f'SELECT name, f."price `€`", f."$path" FROM {source} f JOIN tpch.tiny.region ON key = regionkey AND key = 2'
        for source in sources
    )
    assert server.rows(sql) == [["ASIA", 2.5, str(path)]] * 4
    for source in sources[:-1]:
        assert server.rows(f"DESCRIBE {source}") == [["key", "bigint", "", ""], ["price `€`", "double", "", ""]]
    assert server.rows(f"EXECUTE IMMEDIATE 'SELECT count(*) FROM read_csv(?)' USING {quoted}") == [[2]]


def test_a_file_is_never_answered_from_the_result_cache(server, folder):
    server.query(f"COPY (VALUES 0) TO '{folder}/a.csv'")
    server.query(f"CREATE VIEW iceberg.default.over_file AS SELECT * FROM '{folder}/a.csv'")
    for number in (1, 2):
        (folder / "a.csv").write_text(f"_col0\n{number}\n")
        assert server.rows("TABLE iceberg.default.over_file") == [[number]]
    server.query("DROP VIEW iceberg.default.over_file")


def test_json_becomes_an_iceberg_table(server, folder):
    (folder / "a.jsonl").write_text('{"User": {"Zip Code": "007", "tags": [{"n": 1}]}, "on": "2024-01-02"}\n{}\n')
    created = server.query(f"CREATE TABLE iceberg.default.from_json AS SELECT * FROM read_json('{folder}/*.jsonl')")
    answer = server.query('SELECT "user"."zip code", "user".tags[1].n, "on" FROM iceberg.default.from_json ORDER BY 1')
    assert (created.update_count, answer.rows) == (2, [["007", 1, "2024-01-02"], [None, None, None]])
    server.query("DROP TABLE iceberg.default.from_json")


def test_parquet_keeps_every_type_through_copy(server, folder):
    assert server.query(f"COPY ({EVERY_TYPE}) TO '{folder}/a.parquet'").update_count == 2
    assert server.rows(f"SELECT * FROM '{folder}/a.parquet'") == [
        [
            *(1, True, 1.5, 2.0, "12.30", 'a "b", c\né', "AP8=", "2024-02-29", "2024-01-02 03:04:05.678000"),
            *("2024-01-02 01:04:05.000000 UTC", [1, None], {"1": "x"}, [1, ["y"]], "01:02:03"),
        ],
        [None] * 14,
    ]
    pq.write_table(pa.table({"t": [time(1, 2, 3)], "s": [{"Up": 1, "up": 2}]}), folder / "b.parquet")
    assert server.rows(f"SELECT * FROM read_parquet('{folder}/b.parquet')") == [["01:02:03.000000", [1, 2]]]
    server.query(f"COPY (SELECT 1 AS a WHERE false) TO '{folder}/c.parquet'")
    assert server.rows(f"SELECT count(a) FROM '{folder}/c.parquet'") == [[0]]


def test_copy_writes_text_that_other_programs_read(server, folder):
    server.query(f"COPY ({EVERY_TYPE}) TO '{folder}/new/a.csv.gz'")
    with gzip.open(folder / "new" / "a.csv.gz", "rt", newline="") as file:
        assert list(csv.reader(file))[1:] == [
            [
                *(
                    "1",
                    "true",
                    "1.5",
                    "2.0",
                    "12.30",
                    'a "b", c\né',
                    "AP8=",
                    "2024-02-29",
                    "2024-01-02 03:04:05.678000",
                ),
                *("2024-01-02 01:04:05Z", "[1,null]", '{"1":"x"}', '{"a b":1,"c":["y"]}', "01:02:03"),
            ],
            [""] * 14,
        ]
    assert server.rows(f"SELECT count(*), max(tz) FROM '{folder}/new/*'") == [[2, "2024-01-02 01:04:05.000000 UTC"]]
    values = """SELECT nan() d, 0.10 n, NULL u, JSON '{"a":1}' j, INTERVAL '1' DAY i, ROW(DATE '2024-01-02') r"""
    server.query(f"COPY ({values}) TO '{folder}/a' (FORMAT json)")
    assert json.loads((folder / "a").read_text()) == [
        {"d": "NaN", "n": 0.1, "u": None, "j": '{"a":1}', "i": "1 00:00:00.000", "r": {"f0": "2024-01-02"}}
    ]


def test_what_a_spreadsheet_would_run_stays_text(server, folder):
    query = """SELECT * FROM (VALUES ('=1+1', -1), (' @x', -2), ('-5', -3), ('a;=b', -4)) t("+h", n)"""
    server.query(f"COPY ({query}) TO '{folder}/a.csv'")
    assert (folder / "a.csv").read_text() == "'+h,n\n'=1+1,-1\n' @x,-2\n-5,-3\n\"a;=b\",-4\n"
    assert server.error(f"SELECT * FROM '{folder}/a.csv'")["errorName"] == "AMBIGUOUS_FILE"
    exact = f"""SELECT "+h", n FROM read_csv('{folder}/a.csv', escape_formulas => true) ORDER BY n DESC"""
    assert server.rows(exact) == [["=1+1", -1], [" @x", -2], ["-5", -3], ["a;=b", -4]]
    server.query(f"COPY ({query} LIMIT 1) TO '{folder}/a.tsv' WITH (escape_formulas = false, header = false)")
    assert (folder / "a.tsv").read_text() == "=1+1\t-1\n"


def test_a_failed_copy_leaves_the_file_as_it_was(server, folder):
    (path := folder / "a.csv").write_text("n\n1\n0\n")
    assert server.error(f"COPY (SELECT 1 / n FROM '{path}') TO '{path}'")["errorName"] == "DIVISION_BY_ZERO"
    server.query(f"EXPLAIN COPY (VALUES 1) TO '{path}'")
    assert (path.read_text(), os.listdir(folder)) == ("n\n1\n0\n", ["a.csv"])
    server.query(f"COPY (SELECT n + 1 AS n FROM '{path}' ORDER BY 1) TO '{path}'")
    assert path.read_text() == "n\n1\n2\n"


@pytest.mark.parametrize(
    ("sql", "name"),
    [
        ("SELECT * FROM '{closed}'", "PERMISSION_DENIED"),
        ("SELECT * FROM TABLE(read_json('{closed}'))", "PERMISSION_DENIED"),
        ("SELECT * FROM read_parquet('{data}/**/*.parquet')", "PERMISSION_DENIED"),
        ("SELECT * FROM read_delta('{data}', version => 0)", "PERMISSION_DENIED"),
        ("SELECT * FROM read_csv('{url}/v1/info')", "PERMISSION_DENIED"),
        ("DESCRIBE '{closed}'", "PERMISSION_DENIED"),
        ("EXPLAIN SELECT * FROM '{closed}'", "PERMISSION_DENIED"),
        ("CREATE VIEW iceberg.default.closed AS SELECT * FROM '{closed}'", "PERMISSION_DENIED"),
        ("COPY (VALUES 1) TO '{closed}'", "PERMISSION_DENIED"),
        ("SELECT * FROM read_parquet('{folder}/a.parquet', endpoint => '{url}')", "INVALID_FUNCTION_ARGUMENT"),
        ("SELECT * FROM csv.`{closed}`", "SYNTAX_ERROR"),
        ('SELECT * FROM iceberg.csv."{closed}"', "SCHEMA_NOT_FOUND"),
        ("SELECT * FROM read_csv('{folder}/a.csv', delimiter => 'ab')", "INVALID_FUNCTION_ARGUMENT"),
        ("SELECT * FROM read_csv(NULL)", "INVALID_FUNCTION_ARGUMENT"),
        ("SELECT * FROM read_csv()", "MISSING_ARGUMENT"),
        ("SELECT * FROM '{folder}/none.csv'", "NOT_FOUND"),
        ("COPY (VALUES 1) TO '{folder}/a.xlsx'", "INVALID_FUNCTION_ARGUMENT"),
        ("COPY (SELECT 1 a, 2 a) TO '{folder}/a.csv'", "DUPLICATE_COLUMN_NAME"),
    ],
)
def test_refusals_hold_for_administrators_too(server, folder, tmp_path, sql, name):
    (closed := tmp_path / "closed.csv").write_text("a\n1\n")
    error = server.error(sql.format(closed=closed, data=server.data_dir, url=server.url, folder=folder))
    assert (error["errorName"], closed.read_text()) == (name, "a\n1\n")


def test_a_large_csv_loads_in_bounded_memory(server, folder):
    """FLOEGATE_TEST_CSV_MEGABYTES sets its size."""
    lines = [f'{n},{n}.25,2024-01-{n % 28 + 1:02},0{n},"{n:x} said, at some length, {n}"\n' for n in range(10_000)]
    block = "".join(lines)
    blocks = 1 + CSV_MEGABYTES * 10**6 // len(block)
    with (path := folder / "large.csv").open("w") as file:
        file.writelines(["n,price,day,code,remark\n", *[block] * blocks, "0.5,0,2024-01-01,1,last\n"])
    process, loaded = psutil.Process(server.process.pid), threading.Event()
    sizes = [process.memory_info().rss]

    def watch():
        while not loaded.wait(0.05):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch).start()
    try:
        server.query(f"CREATE TABLE iceberg.default.large_csv AS SELECT * FROM '{path}'")
    finally:
        loaded.set()
        path.unlink()
    totals = server.rows("SELECT count(*), sum(n), min(code) FROM iceberg.default.large_csv")
    server.query("DROP TABLE iceberg.default.large_csv")
    assert totals == [[blocks * 10_000 + 1, blocks * sum(range(10_000)) + 0.5, "00"]]
    print(f"The gateway's memory grew by {(max(sizes) - sizes[0]) / 2**20:.0f} MiB")
    assert max(sizes) - sizes[0] < 400 * 2**20
