"""The calls that list catalogs, tables and types. They query `system.jdbc` as the user, who sees only what they may."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pyarrow as pa

from compat.analysis.type_names import resolve_type
from compat.errors import TrinoError
from compat.syntax.parser import parse_type
from compat.syntax.text import quote_identifier
from gateway.flight import server_facts
from gateway.flight.columns import described_field, result_schema
from gateway.flight.entrance import Call
from gateway.flight.messages import Message, name_of, unexpected
from gateway.flight.statements import Statements

_Row = Sequence[Any]
_TYPES = {"": pa.string(), "int": pa.int32(), "flag": pa.bool_(), "byte": pa.uint8(), "bytes": pa.binary()}
_TYPES["texts"] = pa.list_(pa.field("item", pa.string(), nullable=False))


def _schema(declarations: str) -> pa.Schema:
    """Each field as `name:type`, with a `!` after the name if it cannot be null."""
    parts = (declaration.partition(":") for declaration in declarations.split())
    return pa.schema([pa.field(name.rstrip("!"), _TYPES[kind], not name.endswith("!")) for name, _, kind in parts])


_TABLES = "catalog_name db_schema_name table_name! table_type!"
_FOREIGN_KEYS = _schema(
    "pk_catalog_name pk_db_schema_name pk_table_name! pk_column_name! fk_catalog_name fk_db_schema_name fk_table_name!"
    " fk_column_name! key_sequence!:int fk_key_name pk_key_name update_rule!:byte delete_rule!:byte"
)
_SCHEMAS = {
    "CommandGetSqlInfo": server_facts.SCHEMA,
    "CommandGetCatalogs": _schema("catalog_name!"),
    "CommandGetDbSchemas": _schema("catalog_name db_schema_name!"),
    "CommandGetTables": _schema(_TABLES),
    "CommandGetTableTypes": _schema("table_type!"),
    "CommandGetXdbcTypeInfo": _schema(
        "type_name! data_type!:int column_size:int literal_prefix literal_suffix create_params:texts nullable!:int"
        " case_sensitive!:flag searchable!:int unsigned_attribute:flag fixed_prec_scale!:flag auto_increment:flag"
        " local_type_name minimum_scale:int maximum_scale:int sql_data_type!:int datetime_subcode:int"
        " num_prec_radix:int interval_precision:int"
    ),
    # Iceberg has no keys.
    "CommandGetPrimaryKeys": _schema("catalog_name db_schema_name table_name! column_name! key_sequence!:int key_name"),
    "CommandGetExportedKeys": _FOREIGN_KEYS,
    "CommandGetImportedKeys": _FOREIGN_KEYS,
    "CommandGetCrossReference": _FOREIGN_KEYS,
}
_BATCH_ROWS = 256


def metadata_schema(command: Message) -> pa.Schema:
    if name_of(command) not in _SCHEMAS:
        raise unexpected(command)
    if name_of(command) == "CommandGetTables" and command.include_schema:
        return _schema(f"{_TABLES} table_schema!:bytes")
    return _SCHEMAS[name_of(command)]


class Metadata:
    def __init__(self, statements: Statements, call: Call, command: Message) -> None:
        self._statements = statements
        self._call = call
        self._command = command

    def answer(self) -> pa.Table:
        name, schema = name_of(self._command), metadata_schema(self._command)
        if name == "CommandGetSqlInfo":
            return server_facts.facts(self._command.info)
        listers: dict[str, Callable[[], Iterable[_Row]]] = {
            "CommandGetCatalogs": lambda: sorted(self._select("table_cat", "catalogs")),
            "CommandGetDbSchemas": self._schemas,
            "CommandGetTables": self._tables,
            "CommandGetTableTypes": lambda: sorted(self._select("table_type", "table_types")),
            "CommandGetXdbcTypeInfo": self._types,
        }
        rows = [dict(zip(schema.names, row, strict=True)) for row in listers.get(name, list)()]
        return pa.Table.from_batches(pa.Table.from_pylist(rows, schema).to_batches(_BATCH_ROWS), schema)

    def _select(self, columns: str, table: str, **tests: str) -> list[tuple[Any, ...]]:
        """`tests` gives the condition that goes with each of the command's fields, if the command has it."""
        given = {field: test for field, test in tests.items() if self._command.HasField(field)}
        sql = f"SELECT {columns} FROM system.jdbc.{table}" + (f" WHERE {' AND '.join(given.values())}" if given else "")
        return list(self._statements.rows(self._call, sql, [getattr(self._command, field) for field in given]))

    def _schemas(self) -> list[tuple[Any, ...]]:
        tests = {"catalog": "table_catalog = ?", "db_schema_filter_pattern": _like("table_schem")}
        return sorted(self._select("table_catalog, table_schem", "schemas", **tests))

    def _of_tables(self, columns: str, table: str) -> list[tuple[Any, ...]]:
        return self._select(
            f"table_cat, table_schem, table_name, {columns}",
            table,
            catalog="table_cat = ?",
            db_schema_filter_pattern=_like("table_schem"),
            table_name_filter_pattern=_like("table_name"),
        )

    def _tables(self) -> Sequence[_Row]:
        wanted = self._command.table_types
        tables = sorted(row for row in self._of_tables("table_type", "tables") if not wanted or row[3] in wanted)
        if not self._command.include_schema:
            return tables
        columns: dict[_Row, list[_Row]] = defaultdict(list)
        for row in sorted(self._of_tables("ordinal_position, column_name, type_name, nullable", "columns")):
            columns[row[:3]].append(row[4:])
        return [(*row, self._table_schema(row[:3], columns[row[:3]]).serialize().to_pybytes()) for row in tables]

    def _table_schema(self, name: _Row, columns: Sequence[_Row]) -> pa.Schema:
        try:
            fields = [
                described_field(column, resolve_type(parse_type(type_name)), bool(nullable))
                for column, type_name, nullable in columns
            ]
        except TrinoError:
            # The name of a row's type does not quote its fields' names.
            query = f"TABLE {'.'.join(map(quote_identifier, name))}"
            return result_schema(self._statements.describe(self._call, query).columns)
        return pa.schema(fields)

    def _types(self) -> list[_Row]:
        columns = (
            "type_name, data_type, precision, literal_prefix, literal_suffix, create_params, nullable, case_sensitive,"
            " searchable, unsigned_attribute, fixed_prec_scale, auto_increment, local_type_name, minimum_scale,"
            " maximum_scale, data_type, sql_datetime_sub, num_prec_radix"
        )
        rows = sorted(self._select(columns, "types"), key=lambda row: (row[1], row[0]))
        is_filtered = self._command.HasField("data_type")
        return [(*row, None) for row in rows if not is_filtered or row[1] == self._command.data_type]


def _like(column: str) -> str:
    return f"{column} LIKE ? ESCAPE '\\'"
