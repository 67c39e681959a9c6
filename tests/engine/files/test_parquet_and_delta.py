import json
from datetime import UTC, date, datetime
from decimal import Decimal
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake


def save(reader, name, **columns):
    pq.write_table(pa.table(columns), path := reader.save(name, b""))
    return path


def test_types_that_trino_lacks_are_widened(reader):
    uuid = uuid4()
    path = save(
        reader,
        "a.parquet",
        a=pa.array([2**64 - 1], pa.uint64()),
        b=pa.array([-1], pa.int8()),
        c=pa.array(["x"]).dictionary_encode(),
        d=pa.array([1000], pa.timestamp("ns", "Asia/Tokyo")),
        e=pa.nulls(1),
        f=pa.array([uuid.bytes], pa.uuid()),
        g=pa.array([[1, 2]], pa.list_(pa.uint8(), 2)),
    )
    assert reader.read(path) == (
        "a decimal(20,0), b integer, c varchar, d timestamp(6) with time zone, e varchar, f uuid, g array(integer)",
        [(Decimal(2**64 - 1), -1, "x", datetime(1970, 1, 1, 0, 0, 0, 1, UTC), None, str(uuid), [1, 2])],
    )


def test_nanoseconds_are_dropped_only_on_request(reader):
    path = save(reader, "a.parquet", at=pa.array([-1], pa.timestamp("ns")))
    assert "truncate_nanoseconds => true" in reader.error(path)
    assert reader.rows(path, truncate_nanoseconds=True) == [(datetime(1969, 12, 31, 23, 59, 59, 999999),)]


def test_a_glob_unites_columns_and_takes_partitions_from_folders(reader):
    save(reader, "t/day=2024-01-02/k=a%2Fb/1.parquet", a=pa.array([1], pa.int32()), s=[{"x": 1}])
    save(reader, "t/day=2024-01-03/k=__HIVE_DEFAULT_PARTITION__/2.parquet", b=["y"], a=[2], s=[{"y": "z", "x": 2}])
    reader.save("t/_temporary/3.parquet", "half")
    assert reader.rows("t/**/*.parquet") == [
        (1, {"x": 1, "y": None}, None, date(2024, 1, 2), "a/b"),
        (2, {"x": 2, "y": "z"}, "y", date(2024, 1, 3), None),
    ]
    save(reader, "t/other.parquet", a=["text"])
    assert "other.parquet': its column a is of type string" in reader.error("t/**")
    assert "is a folder" in reader.error("t", "parquet")


def test_a_damaged_file_is_named(reader):
    content = save(reader, "a.parquet", a=[1]).read_bytes()
    assert "use read_parquet" in reader.error("a.parquet", "csv")
    assert "b.parquet': it is not Parquet" in reader.error(reader.save("b.parquet", content[:-9]))


@pytest.mark.filterwarnings("ignore:The pyarrow engine")
def test_every_version_of_a_delta_table_reads_as_its_own_library_has_it(reader):
    path = reader.folder / "sales"

    def rows(*numbers):
        towns = [[None, "a b/%", "Zoë"][n % 3] for n in numbers]
        times = [datetime(2024, 1, 1 + n % 2, tzinfo=UTC) for n in numbers]
        return pa.table({"n": numbers, "town": towns, "at": times, "s": [{"k": [n]} for n in numbers]})

    write_deltalake(path, rows(1, 2, 3), partition_by=["town", "at"])
    write_deltalake(path, rows(4, 5), mode="append")
    DeltaTable(path).delete("n = 2")
    DeltaTable(path).create_checkpoint()
    write_deltalake(path, rows(6).append_column("extra", [[1.5]]), mode="append", schema_mode="merge")
    for version in range(4):
        expected = [
            tuple(row.values()) for row in DeltaTable(path, version).to_pyarrow_table().sort_by("n").to_pylist()
        ]
        assert sorted(reader.rows(path, "delta", version=version)) == expected
    (path / "_delta_log" / f"{0:020}.json").unlink()
    assert [row[0] for row in sorted(reader.rows(path))] == [1, 3, 4, 5, 6]
    assert "no longer has all that version 1 needs" in reader.error(path, "delta", version=1)
    assert "has no version 4: its last is 3" in reader.error(path, "delta", version=4)
    assert "No Delta table" in reader.error("nothing", "delta")


def delta_table(reader, add, features=(), configuration=None):
    def field(name, type_):
        return {"name": name, "type": type_, "metadata": {"delta.columnMapping.physicalName": f"col-{name}"}}

    schema = {"type": "struct", "fields": [field("s", {"type": "struct", "fields": [field("x", "long")]})]}
    actions = [
        {"protocol": {"minReaderVersion": 3, "readerFeatures": features}},
        {"metaData": {"schemaString": json.dumps(schema), "configuration": configuration}},
        {"add": add},
    ]
    reader.save(f"t/_delta_log/{0:020}.json", "\n".join(map(json.dumps, actions)))
    return "t"


def test_columns_that_delta_maps_by_name(reader):
    save(reader, "t/a.parquet", **{"col-s": [{"col-x": 5}]})
    table = delta_table(reader, {"path": "a.parquet"}, ["columnMapping"], {"delta.columnMapping.mode": "name"})
    assert reader.rows(table) == [({"x": 5},)]


def test_what_a_reader_of_delta_must_understand_is_refused(reader):
    assert "deletion vectors" in reader.error(delta_table(reader, {"path": "a", "deletionVector": {"cardinality": 1}}))
    assert "feature v2Checkpoint" in reader.error(delta_table(reader, {"path": "a"}, ["v2Checkpoint"]))


@pytest.mark.parametrize("path", ["../../closed.parquet", "%2E%2E/%2E%2E/closed.parquet", "{}", "file://{}", "file:{}"])
def test_a_delta_log_cannot_name_a_file_outside_the_prefixes(reader, path):
    closed = save(reader, "../closed.parquet", s=[{"x": 1}]).resolve()
    assert reader.error(delta_table(reader, {"path": path.format(closed)})).startswith("PERMISSION_DENIED")
