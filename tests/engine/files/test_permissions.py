import gc
import gzip
import os

import pytest

from compat.errors import ErrorCode, TrinoError
from engine.files.settings import OwnFileSettings
from engine.request import Control
from engine.settings import SetupError
from gateway.configuration import load_settings

DENIED = "PERMISSION_DENIED"


@pytest.fixture
def closed(reader):
    """A file in a folder whose name only begins like that of the open one."""
    return reader.save("../open-not/secret.csv", "a\nhidden\n").resolve()


def test_nothing_is_open_by_default(reader_with):
    reader = reader_with(read=[], write=[])
    assert reader.error(reader.save("a.csv", "a\n1\n")).startswith(DENIED)


def test_prefixes_match_whole_segments_and_hide_what_exists(reader, closed):
    for path in (
        closed,
        "../open-not/secret.csv",
        "../open-not/none.csv",
        f"file://{closed}",
        "../*/*.csv",
        closed.parent,
    ):
        assert reader.error(path).startswith(DENIED)
    assert reader.error("none.csv").startswith("NOT_FOUND")


def test_links_are_resolved_for_each_file(reader, closed):
    (reader.folder / "inside.csv").symlink_to(reader.save("sub/a.csv", "a\n1\n"))
    (reader.folder / "sub" / "circle").symlink_to(reader.folder / "sub")
    assert reader.rows("inside.csv") == reader.rows("sub/**/*.csv") == [(1,)]
    (reader.folder / "link.csv").symlink_to(closed)
    (reader.folder / "sub" / "out").symlink_to(closed.parent)
    for path in ("link.csv", "*.csv", "sub/out/secret.csv", "sub/*/*.csv", "sub/**/none.csv", "sub/out/../open-not/*"):
        assert reader.error(path).startswith(DENIED)
    assert "secret" not in reader.error("sub/*/*.csv")


def test_a_wide_prefix_does_not_open_the_data_directory(reader_with, tmp_path):
    reader = reader_with(read=[str(tmp_path)], write=[str(tmp_path)])
    path = reader.save("../data/inbox/a.csv", "a\n1\n")
    assert reader.error(path).startswith(DENIED) and reader.error("../**/*.csv").startswith(DENIED)
    with pytest.raises(TrinoError, match="Access Denied"):
        reader.write(path, b"")
    assert reader_with(read=[str(tmp_path / "data" / "inbox")]).rows(path) == [(1,)]


def test_the_embedded_engine_is_free_and_no_key_makes_a_server_so(reader_with, closed, tmp_path):
    assert reader_with(OwnFileSettings, read=[]).rows(closed) == [("hidden",)]
    for line in ("is_free = true", 'read = ["relative"]', 'read = ["/data/*"]', 'read = ["https://"]'):
        (file := tmp_path / "floegate.toml").write_text(f"[files]\n{line}")
        with pytest.raises(SetupError, match=r"files\."):
            load_settings(file)


def test_writing_has_prefixes_of_its_own(reader_with, closed):
    reader = reader_with(write=[str(closed.parent.with_name("open") / "out")])
    reader.write("out/new/a.csv", b"a\n1\n")
    assert reader.rows("out/new/a.csv") == [(1,)]
    (reader.folder / "out" / "link.csv").symlink_to(closed)
    for path in ("a.csv", "out/../a.csv", "out/link.csv"):
        with pytest.raises(TrinoError, match="Access Denied"):
            reader.write(path, b"")
    assert closed.read_text() == "a\nhidden\n"


def test_a_cancelled_write_keeps_the_old_file_and_a_finished_one_its_mode(reader):
    (path := reader.save("a.csv", "old")).chmod(0o600)
    control = Control()
    with pytest.raises(TrinoError), reader.files.create(str(path), control) as file:
        file.write(b"new")
        control.cancel(TrinoError(ErrorCode.USER_CANCELED, "Query was canceled"))
    assert (path.read_text(), os.listdir(reader.folder)) == ("old", ["a.csv"])
    reader.write(path, b"new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_file_that_changes_while_it_is_read_is_an_error(reader, monkeypatch):
    path = reader.save("a.jsonl", '{"a": 1}')

    def change_between_passes(names):
        path.write_text('{"b": "text"}')
        return list(names)

    monkeypatch.setattr("engine.files.formats.json_files.column_names", change_between_passes)
    assert "changed while it was being read" in reader.error(path)


def test_a_pipe_is_refused_and_not_waited_for(reader):
    os.mkfifo(reader.folder / "a.csv")
    assert "not a regular file" in reader.error("a.csv")


def test_limits_hold_for_what_a_small_file_unpacks_to(reader_with):
    reader = reader_with(max_bytes="100KiB")
    assert "files.max_bytes" in reader.error(reader.save("a.csv.gz", gzip.compress(b"a\n" * 10**6)))
    assert "a line may have" in reader_with().error(reader.save("a.csv.gz", gzip.compress(b"a" * 2**24, 1)))


def test_a_cluster_needs_a_folder_that_its_executors_see(reader_with, tmp_path):
    reader = reader_with(is_spark_local=False)
    message = reader.error(path := reader.save("a.csv", "a\n1\n"))
    assert message.startswith("NOT_SUPPORTED") and "files.staging_dir" in message
    staged = reader_with(is_spark_local=False, staging_dir=tmp_path / "shared").stage(path)
    assert staged.table.metadata.location.startswith(f"file://{tmp_path}/shared/")


def test_only_an_unchanged_file_is_not_converted_again(reader_with, monkeypatch):
    reader = reader_with(cache_bytes="6MiB")
    path = reader.save("a.csv", "a\n1\n")
    assert reader.stage(path) is not reader.stage(path), "it may change again within one tick of the clock"
    monkeypatch.setattr("engine.files.stores.local._SETTLING_NANOSECONDS", -(10**9))
    first, before = reader.stage(path), path.stat()
    assert reader.stage(path) is first
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("a\n2\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reader.rows(path) == [(2,)]
    [part] = reader.parts(first)
    del first
    gc.collect()
    assert not part.exists()
