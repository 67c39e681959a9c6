import pyarrow.parquet as pq
import pytest

from compat.errors import TrinoError
from compat.files import FileOptions, FileRead
from engine.files.service import Files
from engine.files.settings import FileSettings
from engine.request import Control


class Reader:
    """The engine's file service without Spark. It shows what Spark would be given."""

    def __init__(self, folder, data_dir, settings, secrets=None, is_spark_local=True):
        self.folder = folder
        self.files = Files(settings, data_dir, is_spark_local, lambda: secrets or {})

    def save(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def stage(self, path, format=None, **options):
        address = path if "://" in str(path) else str(self.folder / path)
        return self.files.read(FileRead(format, (address,), FileOptions(**options)), Control())

    def read(self, path, format=None, **options):
        """The columns, as `name type`, and the rows."""
        staged = self.stage(path, format, **options)
        columns = [column for column in staged.columns if not column.hidden]
        tables = [pq.read_table(part) for part in self.parts(staged)]
        rows = [tuple(row[each.stored_name] for each in columns) for table in tables for row in table.to_pylist()]
        return ", ".join(f"{column.name} {column.type}" for column in columns), rows

    def parts(self, staged):
        folder = self.folder / staged.table.metadata.location.removeprefix("file://")
        return sorted(folder.glob("*.parquet"))

    def rows(self, path, format=None, **options):
        return self.read(path, format, **options)[1]

    def error(self, path, format=None, **options):
        """As `CODE: message`."""
        with pytest.raises(TrinoError) as caught:
            self.stage(path, format, **options)
        return f"{caught.value.code.name}: {caught.value}"

    def write(self, path, content):
        with self.files.create(path if "://" in str(path) else str(self.folder / path), Control()) as file:
            file.write(content)


@pytest.fixture
def reader_with(tmp_path):
    """Makes readers that work in the folder `open`, which by default is all that they may read and write."""
    folder = tmp_path / "open"
    folder.mkdir()
    readers = []

    def make(kind=FileSettings, secrets=None, is_spark_local=True, **settings):
        settings = kind(**{"read": [str(folder)], "write": [str(folder)], **settings})
        readers.append(Reader(folder, tmp_path / "data", settings, secrets, is_spark_local))
        return readers[-1]

    yield make
    for each in readers:
        each.files.close()


@pytest.fixture
def reader(reader_with):
    return reader_with()
