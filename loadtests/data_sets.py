"""The tables. Trino writes them all, with statistics."""

import json
from pathlib import Path

from loadtests.engines import CATALOG, Engine, Run
from loadtests.sites import GENERATORS, Storage
from loadtests.templates import read_statements
from loadtests.workloads import schema_of
from tests.stack import java

# TPC-DS's record of the generator's own run, which no query reads.
_LEFT_OUT = "dbgen_version"
_MANIFEST = "tables.json"


def load(data_set: str, scale: str, storage: Storage, trino: Engine, floegate: Engine) -> None:
    """Gives both engines the data set's schema. Local files are kept for later runs."""
    schema = schema_of(data_set, scale)
    if storage is Storage.LAKE:
        _write(trino, data_set, scale, schema, None)
        return

    def generate(folder: Path) -> None:
        (folder / _MANIFEST).write_text(json.dumps(_write(trino, data_set, scale, f"new_{schema}", folder)))

    manifest = java.cached(f"{data_set}-{scale}", generate) / _MANIFEST
    for engine in (trino, floegate):
        with engine.python(schema) as run:
            run(f"CREATE SCHEMA {schema}")
            for table, metadata_file in json.loads(manifest.read_text()).items():
                location, _, file_name = metadata_file.rpartition("/metadata/")
                run(f"CALL system.register_table({', '.join(map(_literal, (schema, table, location, file_name)))})")


def _write(trino: Engine, data_set: str, scale: str, schema: str, folder: Path | None) -> dict[str, str]:
    """Gives each table's metadata file."""
    is_standard = data_set in GENERATORS
    metadata_files = {}
    with trino.python(scale, catalog=data_set if is_standard else "tpch") as run:
        run(f"CREATE SCHEMA {CATALOG}.{schema}")
        for table, query in (_copies(run) if is_standard else read_statements("data", data_set)).items():
            place = f"WITH (location = {_literal(f'file://{folder / table}')})" if folder else ""
            run(f"CREATE TABLE {CATALOG}.{schema}.{table} {place} AS {query}")
            newest = f'SELECT max_by(file, timestamp) FROM {CATALOG}.{schema}."{table}$metadata_log_entries"'
            metadata_files[table] = run(newest).rows[0][0]
    return metadata_files


def _copies(run: Run) -> dict[str, str]:
    tables = [table for (table,) in run("SHOW TABLES").rows if table != _LEFT_OUT]
    columns = {table: [_unpadded(*row[:2]) for row in run(f"DESCRIBE {table}").rows] for table in tables}
    return {table: f"SELECT {', '.join(columns[table])} FROM {table}" for table in tables}


def _unpadded(column: str, type_name: str) -> str:
    """Iceberg would keep a char's padding in a varchar, which the queries' literals would then never equal."""
    return f"rtrim(CAST({column} AS varchar)) AS {column}" if type_name.startswith("char") else column


def _literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
